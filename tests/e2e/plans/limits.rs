//! Bad plans, budgets and quotas.

use super::*;
use crate::support::team::step;

#[test]
fn what_is_no_plan_is_refused_by_name_before_any_request() {
    let scene = Scene::new();
    let with = |name: &str, value: Value| json!({"steps": [merged(step("a", &[]), &json!({name: value}))]});
    for (arguments, code, expected) in [
        (
            json!({"steps": [step("a", &["b"]), step("b", &["a"])]}),
            "INVALID_ARGUMENT",
            "`a` after `b` after `a`",
        ),
        (with("after", json!(["z"])), "INVALID_ARGUMENT", "`z`"),
        (with("task", json!(" ")), "INVALID_ARGUMENT", "`a` is empty"),
        (
            with("depends_on", json!(["z"])),
            "INVALID_ARGUMENT",
            "depends_on",
        ),
        (with("role", json!("bakend")), "ROLE_NOT_FOUND", "step `a`"),
        (
            with("files", json!(["gone.py"])),
            "INVALID_ARGUMENT",
            "step `a`",
        ),
        (
            json!({"steps": [step("a", &[])], "split": true}),
            "INVALID_ARGUMENT",
            "Leave one out",
        ),
    ] {
        assert_contains(scene.dispatch(arguments).fails(code), expected);
    }
    assert_eq!(scene.project.mock.count(), 0);
    assert_eq!(
        scene
            .client
            .call("glm_job", json!({"action": "list"}))
            .json()["jobs"],
        json!([])
    );
}

#[test]
fn one_budget_binds_all_steps_and_a_raised_one_pays_for_nothing_twice() {
    let scene = Scene::new();
    let budget = |calls: u32| {
        scene
            .project
            .configure(format!("{EXAMINER_SETTINGS}[budget]\njob_calls = {calls}"))
    };
    budget(7);
    let receipt =
        scene.plan(json!({"steps": (["a", "b", "c", "d", "e", "f"].map(|it| step(it, &[])))}));
    assert_contains(receipt["error"].to_string(), "BUDGET_EXCEEDED: ");
    assert!(scene.project.mock.count() <= 7);

    budget(100);
    // The others were stopped for the same reason, and so go on with it.
    scene
        .client
        .job("resume", &receipt["steps"][5]["job_id"])
        .json();
    let receipt = scene.wait(&receipt["job_id"]);
    assert_eq!(
        (&receipt["status"], &receipt["evidence"]["grade"]),
        (&json!("done"), &json!("strong")),
        "{receipt}"
    );
    // A step has two turns of work, two of its exam and a review. The whole has the last three.
    assert_eq!(scene.project.mock.count(), 6 * 5 + 3);
}

#[test]
fn a_plan_sleeps_until_its_quota_is_reset() {
    let scene = Scene::new();
    let mut reset = None;
    scene.except(move |_| {
        let now = jiff::Timestamp::now();
        let reset = *reset.get_or_insert(now + std::time::Duration::from_secs(3));
        let in_beijing = reset + std::time::Duration::from_secs(8 * 3600);
        let words = format!(
            "Usage limit reached. Your limit will reset at {}",
            in_beijing.strftime("%F %T")
        );
        (now < reset).then(|| fail_saying(429, "1308", &words))
    });
    assert_eq!(
        outline(&scene.plan(json!({"steps": [step("a", &[])]}))),
        "done strong a:landed"
    );
    assert_eq!(scene.requests_for("a").len(), 1 + 2);

    scene.project.mock.play([fail(429, "1308")]);
    let receipt = scene.plan(json!({"steps": [step("b", &[]), step("c", &["b"])]}));
    assert_contains(
        receipt["error"].to_string(),
        "QUOTA_EXHAUSTED: 2 of 2 steps did not land",
    );
}

#[test]
fn the_receipt_of_a_hundred_steps_fits_and_counts_the_rest() {
    let scene = Scene::new();
    scene.project.mock.play([fail(401, "1000")]);
    let steps: Vec<Value> = (0..100)
        .map(|n| step(&format!("module_{n}"), &[]))
        .collect();
    let started = scene.dispatch(json!({"steps": steps}));
    let ended = scene.client.job("wait", &started.json()["job_id"]);
    for outcome in [started, ended] {
        let receipt = outcome.json();
        assert!(receipt.to_string().len() <= 2048);
        let shown = receipt["steps"].as_array().unwrap().len();
        assert!(
            shown > 10 && receipt["more_steps"] == 100 - shown,
            "{receipt}"
        );
    }
    // Only those that had begun have met the refusal.
    assert!(scene.project.mock.count() <= 4);
}
