//! The lead makes the steps.

use super::*;
use crate::support::team::last_message;

fn add(name: &str, after: &[&str]) -> (&'static str, Value) {
    (
        "add_step",
        merged(team::step(name, after), &json!({"role": "Backend"})),
    )
}

#[test]
fn the_lead_reads_shows_its_plan_and_changes_it_as_told() {
    let scene = Scene::new();
    scene.except(|request| {
        request
            .offers("add_step")
            .then(|| match request.tool_results().len() {
                0 => call("read_file", json!({"path": "calc.py"})),
                1 => calls([
                    ("fix_interfaces", json!({"text": "value(n) is thrice n."})),
                    add("b", &["a"]),
                ]),
                3 => calls([add("a", &[]), add("b", &["a"]), add("c", &[])]),
                _ if last_message(request).contains("Leave c out") => {
                    call("remove_step", json!({"id": "c"}))
                }
                _ => say("That is the plan."),
            })
    });
    let asking = scene.plan(json!({"split": true, "may_ask": true, "model": "glm-5,glm-5.1"}));
    assert_contains(
        asking["question"].to_string(),
        "- b (backend, after a): Write <b>.",
    );
    let requests = scene.project.mock.requests();
    assert!(
        requests
            .iter()
            .all(|it| it.model() == "glm-5.1" && !it.offers("write_file"))
    );
    assert_contains(
        &requests[2].tool_results()[2],
        "No step `a` comes before this one",
    );

    scene.tell(&asking["job_id"], "Leave c out").json();
    assert_eq!(
        outline(&scene.wait(&asking["job_id"])),
        "done strong a:landed b:landed"
    );
    let worker = &scene.requests_for("b")[0];
    assert_contains(worker.text(), "value(n) is thrice n.");
    assert_lacks(worker.text(), "Leave c out");
    assert_eq!(worker.model(), "glm-5");
    let of_lead = scene
        .project
        .mock
        .requests()
        .into_iter()
        .filter(|it| it.offers("add_step"));
    assert_eq!(of_lead.count(), 6);
}

#[test]
fn a_lead_that_makes_no_step_is_named() {
    let scene = Scene::new();
    let receipt = scene.plan(json!({"split": true}));
    assert_contains(receipt["error"].to_string(), "without a step");
}

#[test]
fn a_lead_cannot_spare_code_the_exam() {
    let scene = Scene::new();
    scene.except(|request| match request.tool_results().len() {
        0 if request.offers("add_step") => {
            let (name, step) = add("a", &[]);
            Some(call(name, merged(step, &json!({"intent": "other"}))))
        }
        0 if request.offers("note_requirement") => {
            Some(calc::write("test_exam.py", &team::test_of(&["a"], 5, 16)))
        }
        _ => None,
    });
    let receipt = scene.plan(json!({"split": true, "apply": true}));
    assert_eq!(
        receipt["evidence"]["doubts"][0]["code"], "independent_failed",
        "{receipt}"
    );
    assert!(!scene.project.exists("a.py"));
}
