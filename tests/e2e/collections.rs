//! Collections of subagents work as they lie in their repositories.

use crate::support::*;

const LONG: &str = "database-cloud-optimization-backend-architect";

fn agent(prompt: &str) -> String {
    format!("---\nname: any\ndescription: Does things\nmodel: fable\n---\n{prompt}\n")
}

fn add(project: &Project, path: &str, content: &str) {
    project.write(project.home.join("roles").join(path), content);
}

fn added_tools(project: &Project, usual: &[String]) -> Vec<String> {
    let mut names = project.serve().tool_names();
    names.retain(|name| !usual.contains(name));
    names
}

#[test]
fn every_agent_becomes_a_role_and_no_other_file_does() {
    let project = Project::new();
    let usual = project.serve().tool_names();
    let agents = [
        (
            "c/plugins/api/agents/backend-architect.md",
            "backend-architect",
        ),
        (
            "c/plugins/database-cloud-optimization/agents/backend-architect.md",
            LONG,
        ),
        ("c/plugins/api/agents/backend.md", "api-backend"),
        ("c/plugins/api/agents/job.md", "api-job"),
        ("c/languages/dotnet-4.8.md", "dotnet-4.8"),
        ("powershell-5.1.md", "powershell-5.1"),
    ];
    for (path, _) in agents {
        add(&project, path, &agent(&format!("From {path}.")));
    }
    add(
        &project,
        "c/marketing/poet.md",
        "# Poet\r\n\r\nWrites.\r\n\r\n## System Prompt\r\nRhyme.",
    );
    for path in [
        "c/plugins/api/skills/a/more.md",
        "c/commands/go.md",
        "c/a/SKILL.md",
        "c/.git/a.md",
    ] {
        add(&project, path, &agent("Not an agent."));
    }
    for path in ["CONTRIBUTING.md", "c/README.md", "c/stories/notes.md"] {
        add(&project, path, "# Notes\n\nRun make.");
    }
    let collection = project.home.join("roles/c");
    std::os::unix::fs::symlink(&collection, collection.join("loop")).unwrap();

    let client = project.serve();
    assert_eq!(
        client.call("glm_roles", json!({})).json()["errors"],
        json!([])
    );
    let tools = added_tools(&project, &usual);
    assert_eq!(tools.len(), agents.len() + 1, "{tools:?}");
    let system_prompt = |tool: &str, arguments: Value| {
        project.mock.play([say("ok")]);
        let arguments = merged(json!({"task": "x", "review_cycles": 0}), &arguments);
        client.call(tool, arguments).answer();
        let request = project.mock.only_request();
        assert!(request.model().starts_with("glm-"));
        request.text_of("system")
    };
    for (path, role) in agents {
        assert_contains(system_prompt("glm_code", json!({"role": role})), path);
    }
    let by_folder = json!({"role": "api-backend-architect"});
    assert_contains(system_prompt("glm_code", by_folder), agents[0].0);
    assert_contains(system_prompt("glm_backend", json!({})), "backend engineer");
    assert_contains(system_prompt("glm_poet", json!({})), "Rhyme.");
    assert_contains(system_prompt("glm_dotnet_4_8", json!({})), "dotnet-4.8.md");
    let longest = tools.iter().max_by_key(|name| name.len()).unwrap();
    assert_eq!(longest.len(), 40);
    assert_contains(system_prompt(longest, json!({})), agents[1].0);

    project.write("net-4.8.md", agent("Added."));
    project.cli(&["role", "add", "net-4.8.md"]).success();
    assert!(project.exists(project.home.join("roles/net-4.8.md")));
}

#[test]
fn a_setting_chooses_the_tools_and_doctor_warns_of_a_long_list() {
    let project = Project::new();
    let usual = project.serve().tool_names();
    for number in 0..300 {
        add(&project, &format!("c/expert-{number}.md"), &agent("Help."));
    }
    let doctor = || project.cli(&["doctor"]).stdout;
    let size = json!(project.serve().tools()).to_string().len();
    assert_contains(doctor(), format!("in {size} bytes. Your agent"));
    let listing = project.serve().call("glm_roles", json!({})).text();
    assert!(listing.len() < 40_000);
    assert!((0..300).all(|number| listing.contains(&format!("\"expert-{number}\""))));

    project.configure("[tools]\nroles = ['Expert_7', '*-299', 'backend', 'bakend']");
    assert_eq!(
        added_tools(&project, &usual),
        ["glm_expert_299", "glm_expert_7"]
    );
    assert!(
        !project
            .serve()
            .tool_names()
            .contains(&"glm_tester".to_owned())
    );
    assert_lacks(doctor(), "every turn");
    assert_contains(doctor(), "`bakend` in `[tools] roles` names no role");
    project.mock.play([say("ok")]);
    project
        .cli(&["run", "expert-8", "Help", "--review-cycles", "0"])
        .success();
}

#[test]
fn a_client_hears_of_an_agent_that_comes_in_a_subfolder() {
    let project = Project::new();
    let client = project.serve();
    client.tools();
    let heard = || {
        client
            .notifications("notifications/tools/list_changed")
            .len()
    };
    add(&project, "c/a/agents/first.md", &agent("Help."));
    eventually("the first notice", || heard() == 1);
    add(&project, "c/a/agents/second.md", &agent("Help."));
    eventually("the second notice", || heard() == 2);
    assert!(client.tool_names().contains(&"glm_second".to_owned()));
}
