//! What a dispatch runs, and the records that it writes.

use super::fixture::*;
use crate::support::calc::{changed, write};
use crate::support::*;

#[test]
fn a_glm_team_leaves_one_verified_diff_and_its_records() {
    let project = Project::new();
    project.commit_all();
    project.configure(
        "[teams.pair]\nmembers = ['backend', 'tester']\ndone_dir = '../done'\n[roles.tester]\n\
         model = 'glm-5.3'",
    );
    project.mock.script(
        |request| match (request.offers_tools(), request.tool_results().len()) {
            (false, _) => say("APPROVED"),
            (true, 0) => write(&format!("{}.txt", request.model()), "made\n"),
            (true, _) => say(format!("Wrote for {}.", request.model())),
        },
    );
    let client = project.serve();
    let arguments = json!({
        "team": "pair",
        "task": "파일을 만들어라",
        "verify": "cat glm-5.3-flash.txt glm-5.3.txt",
        "level": "security",
    });
    let id = &client.call("glm_dispatch", arguments).json()["job_id"];
    let [event] = &events(&client, json!({"wait_seconds": WAIT_SECONDS}))[..] else {
        panic!("expected one event")
    };
    assert_eq!(&event["job_id"], id);
    assert_eq!(event["verdict"], "passed");

    let done: Value = serde_json::from_str(&project.read("../done/task-1.done")).unwrap();
    assert_eq!(done["team"], "pair");
    assert_eq!(done["status"], "done");
    assert_eq!(done["report_path"], event["report_path"]);
    assert_contains(record(&project, "tasks", id, "md"), "파일을 만들어라");
    for part in [
        "Verdict: passed",
        "backend",
        "Wrote for glm-5.3.",
        "Security",
        "glm-5.3-flash.txt +1 -0",
    ] {
        assert_contains(record(&project, "reports", id, "md"), part);
    }
    let daily = project.root.join(RECORDS).join("daily").read_dir().unwrap();
    let mut lines = 0;
    for day in daily {
        lines += project.read(day.unwrap().path()).lines().count();
    }
    assert_eq!(lines, 2);
    let to_tester = project
        .mock
        .requests()
        .into_iter()
        .find(|request| request.model() == "glm-5.3")
        .unwrap();
    assert_contains(to_tester.text(), "Wrote for glm-5.");
    assert_eq!(
        changed(&client.job("status", id).json()),
        ["glm-5.3-flash.txt", "glm-5.3.txt"]
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn unknown_names_list_the_valid_ones() {
    let project = Project::new();
    project.configure("[teams.odd]\nmembers = ['nobody']");
    let client = project.serve();
    for (arguments, code, valid) in [
        (
            json!({"task": "x", "team": "crow"}),
            "INVALID_ARGUMENT",
            "crew, odd",
        ),
        (
            json!({"task": "x", "role": "backend"}),
            "INVALID_ARGUMENT",
            "team, task, steps",
        ),
        (
            json!({"task": "x", "level": "urgent"}),
            "INVALID_ARGUMENT",
            "normal, critical, security",
        ),
        (
            json!({"task": "x", "team": "odd"}),
            "ROLE_NOT_FOUND",
            "backend, examiner, frontend",
        ),
    ] {
        assert_contains(client.call("glm_dispatch", arguments).fails(code), valid);
    }
}

#[test]
fn a_task_stays_text_whatever_it_holds() {
    let project = with_direct_team(
        r#"command = ['sh', '-c', 'printf %s "$0"; env', '{prompt}']"#,
        "",
    );
    let client = project.serve();
    let odd = "\"따옴표\" $(touch made) `touch made` {status} {env:ZAI_API_KEY}";
    for task in [odd.to_owned(), odd.repeat(20_000)] {
        let id = &dispatch(&client, &task);
        assert_eq!(client.job("wait", id).json()["status"], "done");
        assert!(record(&project, "tasks", id, "md").contains(&task));
        let report = record(&project, "reports", id, "md");
        for part in [
            "glm_backend, model glm-5",
            "tasks/task-",
            "GLM_CREW_AGENT=dev1\n",
        ] {
            assert_contains(&report, part);
        }
        assert_lacks(report, "ZAI_API_KEY=");
    }
    assert_contains(
        project.read(format!("{RECORDS}/reports/task-1.md")),
        format!("\n{odd}\n"),
    );
    assert!(!project.exists("made"));
}

#[test]
fn a_direct_team_gets_a_verdict_only_from_the_hosts_own_run() {
    let project = with_direct_team("command = ['touch', 'made.txt']", "");
    for (verify, verdict) in [
        ("test -f made.txt", "passed"),
        ("test -f other.txt", "failed"),
        ("", "unverified"),
    ] {
        let done = project.cli(&[
            "dispatch",
            "dev1",
            "Make it",
            "--verify",
            verify,
            "--wait-seconds",
            &WAIT_SECONDS.to_string(),
            "--json",
        ]);
        assert_eq!(done.json()["verdict"], verdict);
    }
}

#[test]
fn a_direct_teams_work_is_graded_as_a_check_would_and_can_be_mended() {
    let project = team::project();
    project.write(project.user.join("work/a.py"), team::source(3));
    project.write(
        project.user.join("work/test_a.py"),
        team::test_of(&["a"], 2, 6),
    );
    project.write("mine.py", "def uncommitted():\n    return 1\n");
    let command = json!(["cp", "-r", project.user.join("work/."), "."]);
    let dispatch = |more: &str| {
        project.configure(format!(
            "{EXAMINER_SETTINGS}[teams.dev1]\ntype = 'direct'\ncommand = {command}\n{more}"
        ));
        let arguments = json!({"team": "dev1", "task": "Write <a>.", "wait_seconds": WAIT_SECONDS});
        project.serve().call("glm_dispatch", arguments).json()
    };
    let receipt = dispatch("offline = true");
    assert_eq!(
        (&receipt["evidence"]["grade"], project.mock.count()),
        (&json!("fair"), 0),
        "{receipt}"
    );
    assert_eq!(changed(&receipt), ["a.py", "test_a.py"]);
    assert_contains(receipt["warnings"][0].to_string(), "while the team ran");

    project.git(&["clean", "-qf", "a.py", "test_a.py"]);
    let receipt = dispatch("");
    assert_eq!(
        (&receipt["evidence"]["grade"], &receipt["applied"]),
        (&json!("strong"), &json!(true)),
        "{receipt}"
    );
    project.mock.work([write("a.md", "Thrice.\n")]);
    let arguments = json!({"task": "Describe it", "continue_job": receipt["job_id"]});
    assert_eq!(
        changed(&project.serve().call("glm_delegate", arguments).json()),
        ["a.md"]
    );
}

#[test]
fn a_team_climbs_its_ladder_and_a_member_keeps_a_model_of_its_own() {
    let project = Project::new();
    project.commit_all();
    project.configure(
        "[teams.pair]\nmembers = ['backend', 'tester']\n[roles.tester]\nmodel = 'glm-5.1'",
    );
    project.mock.script(
        |request| match (request.offers_tools(), request.tool_results().len()) {
            (false, _) => say("APPROVED"),
            (true, 0) => write(&format!("{}.txt", request.model()), "made\n"),
            (true, _) => say("Done."),
        },
    );
    let arguments = json!({"team": "pair", "task": "x", "verify": "cat glm-5.3.txt", "wait_seconds": WAIT_SECONDS});
    let receipt = project.serve().call("glm_dispatch", arguments).json();
    assert_eq!(changed(&receipt), ["glm-5.1.txt", "glm-5.3.txt"]);
    assert_eq!(project.mock.requests()[0].model(), "glm-5.3-flash");
}

#[test]
fn dispatch_has_a_bounded_depth_and_only_the_top_is_notified() {
    let wait = WAIT_SECONDS.to_string();
    let command = json!([BINARY, "dispatch", "dev1", "Again", "--wait-seconds", wait]);
    let project = with_direct_team(&format!("command = {command}"), "[jobs]\nworkers = 1");
    let client = project.serve();
    let receipt = client.job("wait", &dispatch(&client, "Again")).json();
    assert_eq!(receipt["status"], "failed");
    assert_contains(
        project.read(format!("{RECORDS}/reports/task-3.md")),
        "3 teams deep",
    );
    eventually("the workers leaving", || project.processes().len() == 1);
    assert_eq!(notices(&project), ["task-1 failed"]);
    assert_eq!(events(&client, json!({})).len(), 1);
}

#[test]
fn a_cloned_projects_symlink_cannot_lead_the_records_out() {
    let project = with_direct_team("command = ['true']", "");
    std::os::unix::fs::symlink(&project.user, project.root.join(".glm-crew")).unwrap();
    assert_contains(
        project.cli(&["dispatch", "dev1", "Do it"]).exits(1).stderr,
        "cannot write",
    );
    assert!(!project.user.join("memory").exists());
}

#[test]
fn records_go_where_the_settings_said_at_dispatch_even_if_those_break_meanwhile() {
    let project = Project::new();
    let command = json!([
        "sh",
        "-c",
        "touch begun; until [ -e go ]; do sleep 0.05; done; exit 3"
    ]);
    project.configure(format!(
        "[teams.dev1]\ntype = 'direct'\ncommand = {command}\n[projects.{:?}]\n\
         records_dir = 'memory'",
        project.root
    ));
    let waiting = project.serve();
    let call = waiting.start(
        "glm_dispatch",
        json!({"team": "dev1", "task": "Do it", "wait_seconds": WAIT_SECONDS}),
    );
    eventually("the command running", || project.exists("begun"));
    project.configure("typo = 1");
    project.write("go", "");
    let receipt = call.finish().json();
    assert_contains(receipt["error"].to_string(), "TEAM_FAILED");
    assert_eq!(
        receipt["report_path"],
        json!(project.root.join("memory/reports/task-1.md"))
    );
    assert!(project.exists("memory/events/task-1.done"));
}
