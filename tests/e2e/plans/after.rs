//! `after` on a delegation.

use super::*;
use crate::support::calc::{changed, edit};

impl Scene {
    fn start(&self, name: &str, after: &[&Value]) -> Value {
        let arguments = json!({"task": format!("Write <{name}>."), "verify": VERIFY, "after": after, "wait_seconds": 0});
        self.client.call("glm_delegate", arguments).json()["job_id"].clone()
    }
}

#[test]
fn a_job_is_queued_until_those_before_it_end_and_work_that_they_share_is_no_conflict() {
    let scene = Scene::new();
    let gate = Gate::default();
    let held = gate.clone();
    scene.except(move |request| {
        match (
            team::name_in(request)?.as_str(),
            request.tool_results().len(),
        ) {
            ("a", _) => Some(team::answer(request).after(&held)),
            ("b", 2) => Some(edit("a.py", "def value", "# Thrice.\ndef value")),
            _ => None,
        }
    });
    let a = scene.start("a", &[]);
    let (b, c) = (scene.start("b", &[&a]), scene.start("c", &[&a]));
    let d = scene.start("d", &[&b, &c, &a]);
    eventually("the wait", || {
        scene.client.job("status", &b).json()["progress"] == "waiting for task-1"
    });
    assert_eq!(scene.client.job("status", &b).json()["status"], "queued");
    gate.open();

    let receipt = scene.wait(&d);
    assert_eq!(
        (&receipt["evidence"]["grade"], changed(&receipt).len()),
        (&json!("strong"), 8),
        "{receipt}"
    );
    assert_lacks(scene.requests_for("d")[0].text(), "Conflicts to resolve");
    scene.client.call("glm_apply", json!({"job_id": d})).json();
    assert_contains(scene.project.read("a.py"), "# Thrice.");
    let list = scene
        .client
        .call("glm_job", json!({"action": "list"}))
        .json();
    assert!(
        list["jobs"]
            .as_array()
            .unwrap()
            .iter()
            .all(|job| job["applied"] == true),
        "{list}"
    );
}

#[test]
fn after_a_job_that_fell_short_nothing_is_paid_until_that_is_resumed() {
    let scene = Scene::new();
    scene.except(|request| match team::name_in(request)?.as_str() {
        "weak" => Some(blocker()),
        "stopped" => Some(fail(429, "1113")),
        _ => None,
    });
    let (weak, stopped) = (scene.start("weak", &[]), scene.start("stopped", &[]));
    let (first, second) = (scene.start("x", &[&weak]), scene.start("y", &[&stopped]));
    assert_contains(
        scene.wait(&first)["error"].to_string(),
        "NOT_STARTED: it was to follow task-1, which is weak",
    );
    assert_contains(
        scene.wait(&second)["error"].to_string(),
        "task-2, which stopped early",
    );
    assert!(scene.requests_for("x").is_empty() && scene.requests_for("y").is_empty());

    scene.except(|_| None);
    for id in [&stopped, &second] {
        scene.client.job("resume", id).json();
    }
    assert_eq!(changed(&scene.wait(&second)).len(), 4);
    let unknown = json!({"task": "x", "after": ["task-99"]});
    assert_contains(
        scene
            .client
            .call("glm_delegate", unknown)
            .fails("INVALID_ARGUMENT"),
        "task-99",
    );
}
