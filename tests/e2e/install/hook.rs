//! The Claude Code hook.

use super::config::read_config;
use crate::support::*;

#[test]
fn the_hook_wakes_the_lead_for_a_job_that_was_still_running() {
    let mut project = Project::new();
    let theirs = json!({
        "hooks": {
            "PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}],
        },
    });
    let path = project.write(
        project.user.join(".claude/settings.json"),
        format!("{theirs:#}\n"),
    );
    for _ in 0..2 {
        project.cli(&["install", "claude-code", "--hook"]).success();
    }
    let groups = read_config(&project, &path)["hooks"]["PostToolUse"].clone();
    assert_eq!(groups.as_array().unwrap().len(), 2);

    let gate = Gate::default();
    project.mock.play([say("late").after(&gate)]);
    let client = project.set("GLM_CREW_WAIT", "0").serve();
    let pending = client.call("glm_generate", json!({"prompt": "x"}));
    let hook = |text: &str| {
        let event = json!({"tool_response": [{"type": "text", "text": text}]});
        let line = groups[1]["hooks"][0]["command"].as_str().unwrap();
        Run::of(project.program("sh").args(["-c", line]), &event.to_string())
    };
    assert_eq!(hook("an answer").success().text(), "");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| hook(pending.answer()));
        eventually("the hook starting", || project.processes().len() > 1);
        gate.open();
        let told = waiting.join().unwrap().exits(2).stderr;
        assert_contains(
            told,
            format!("{} has ended", pending.json()["job_id"].as_str().unwrap()),
        );
    });

    client
        .call(
            "glm_job",
            json!({"action": "result", "job_id": pending.json()["job_id"]}),
        )
        .answer();
    assert_eq!(
        hook(pending.answer()).success().text(),
        "",
        "a lead that has the result is not woken"
    );

    project.cli(&["uninstall", "claude-code"]).success();
    assert_eq!(project.read(&path), format!("{theirs:#}\n"));
}
