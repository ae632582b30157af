//! Failing steps, and `tell`, `cancel` and `resume`.

use super::*;
use crate::support::team::{last_message, step};

fn three_steps() -> Value {
    json!({"steps": [step("tax", &[]), step("gross", &["tax"]), step("half", &[])]})
}

#[test]
fn a_blocker_holds_back_what_needs_it_pays_no_dearer_model_and_is_mended_by_a_message() {
    let scene = Scene::new();
    scene.except(|request| {
        let lacks_tables = !request.text().contains("They are in tables.md");
        (is_for("tax", request) && lacks_tables)
            .then(blocker)
            .or_else(|| {
                // The usual worker writes in its first turn only.
                let mut fresh = request.clone();
                let is_news = is_for("tax", request) && request.tool_results().len() == 1;
                fresh.body["messages"].as_array_mut()?.truncate(2);
                is_news.then(|| team::answer(&fresh))
            })
    });
    let receipt = scene.plan(merged(
        three_steps(),
        &json!({"model": "glm-5,glm-5.1", "apply": true}),
    ));
    assert_eq!(
        outline(&receipt),
        "failed strong tax:failed gross:held_back half:landed"
    );
    assert_contains(
        receipt["error"].to_string(),
        "`tax`: Stopped, and needs: the tables",
    );
    assert_eq!(
        (
            scene.requests_for("tax").len(),
            scene.requests_for("gross").len()
        ),
        (1, 0)
    );
    assert!(!scene.project.exists("half.py"));

    scene.project.write("tables.md", "A fifth.\n");
    scene
        .tell(&receipt["steps"][0]["job_id"], "They are in tables.md")
        .json();
    let receipt = scene.wait(&receipt["job_id"]);
    assert_eq!(
        outline(&receipt),
        "done strong tax:landed gross:landed half:landed"
    );
    assert_eq!(
        (scene.requests_for("half").len(), &receipt["applied"]),
        (2, &json!(true))
    );
    assert_contains(scene.requests_for("gross")[0].text(), "tables.md");
    assert_lacks(scene.requests_for("gross")[0].text(), "They are in");
}

#[test]
fn a_cancelled_plan_keeps_what_has_landed_and_resumes_the_rest_despite_the_users_conflict() {
    let scene = Scene::new();
    scene.except(|request| {
        (is_for("gross", request) && !request.tool_results().is_empty()).then(stall)
    });
    let steps = [
        team::listed_step("tax"),
        step("gross", &["tax"]),
        step("net", &["gross"]),
    ];
    let id = scene.dispatch(json!({"steps": steps})).json()["job_id"].clone();
    eventually("the second request of gross", || {
        scene.requests_for("gross").len() == 2
    });
    let receipt = scene.client.job("cancel", &id).json();
    assert_eq!(
        outline(&receipt),
        "cancelled - tax:landed gross:failed net:held_back"
    );
    assert_contains(scene.client.job("diff", &id).text(), "+++ b/tax.py");
    eventually("the worker's end", || scene.project.processes().len() == 1);

    scene.project.write("NAMES.md", "Names:\nmine\n");
    scene.except(|_| None);
    scene.client.job("resume", &id).json();
    assert_eq!(
        outline(&scene.wait(&id)),
        "done strong tax:landed gross:landed net:landed"
    );
    assert_contains(
        scene.wait(&id)["warnings"][0].to_string(),
        "does not merge with the project",
    );
    assert_eq!(scene.requests_for("tax").len(), 0);
    assert_eq!(scene.requests_for("gross").len(), 1);
    scene
        .client
        .call("glm_apply", json!({"job_id": id}))
        .fails("CONFLICT");
}

#[test]
fn a_step_can_be_cancelled_before_it_begins_and_all_others_hear_the_plans_message() {
    let scene = Scene::new();
    let gate = Gate::default();
    let held = gate.clone();
    scene.except(move |request| Some(team::answer(request).after(&held)));
    let steps = [
        step("tax", &[]),
        step("gross", &["tax"]),
        step("net", &["tax"]),
    ];
    let started = scene.dispatch(json!({"steps": steps})).json();
    let (id, net) = (&started["job_id"], &started["steps"][2]["job_id"]);
    assert_eq!(
        scene.client.job("cancel", net).json()["status"],
        "cancelled"
    );
    scene.tell(id, "Use cents").json();
    gate.open();
    assert_eq!(
        outline(&scene.wait(id)),
        "failed strong tax:landed gross:landed net:failed"
    );
    for name in ["tax", "gross"] {
        assert_contains(scene.requests_for(name).last().unwrap().text(), "Use cents");
    }
    assert_contains(
        scene.project.mock.requests().last().unwrap().text(),
        "Use cents",
    );
    assert!(scene.requests_for("net").is_empty());

    scene.client.job("resume", net).json();
    assert_eq!(
        outline(&scene.wait(id)),
        "done strong tax:landed gross:landed net:landed"
    );
    assert_contains(
        scene.tell(net, "More").fails("INVALID_ARGUMENT"),
        "has landed",
    );
}

#[test]
fn a_question_waits_until_the_other_steps_have_landed() {
    let scene = Scene::new();
    scene.except(|request| {
        let has_written =
            request.tool_results().len() == 2 && !last_message(request).contains("Down");
        (is_for("tax", request) && has_written)
            .then(|| call("ask_lead", json!({"question": "Round?"})))
    });
    let receipt = scene.plan(merged(three_steps(), &json!({"may_ask": true})));
    assert_eq!(
        outline(&receipt),
        "waiting - tax:asking gross:pending half:landed"
    );
    assert_eq!(receipt["question"], "Step `tax` asks: Round?");
    scene.tell(&receipt["job_id"], "Down").json();
    assert_eq!(
        outline(&scene.wait(&receipt["job_id"])),
        "done strong tax:landed gross:landed half:landed"
    );
    assert_contains(
        scene.requests_for("tax").last().unwrap().text(),
        "Asked: Round?\nAnswer: Down",
    );
    assert_lacks(scene.requests_for("gross")[0].text(), "Down");
}

#[test]
fn a_step_whose_merge_is_being_tested_can_still_be_told_and_cancelled() {
    for (action, expected) in [
        ("tell", "done strong a:landed b:landed"),
        ("cancel", "failed strong a:landed b:failed"),
    ] {
        let scene = Scene::new();
        let gate = Gate::default();
        let held = gate.clone();
        scene.except(move |request| {
            is_for("b", request).then(|| team::answer(request).after(&held))
        });
        let verify = format!("if [ -f a.py ] && [ -f b.py ]; then sleep 3; fi; {VERIFY}");
        let started = scene
            .dispatch(json!({"steps": [step("a", &[]), step("b", &[])], "verify": verify}))
            .json();
        let (id, b) = (&started["job_id"], &started["steps"][1]["job_id"]);
        let reaches = |state: &str| {
            eventually(state, || {
                outline(&scene.client.job("status", id).json()).contains(state)
            })
        };
        reaches("a:landed");
        gate.open();
        reaches("b:landing");
        let arguments =
            json!({"action": action, "job_id": b, "message": "Use cents", "wait_seconds": 0});
        scene.client.call("glm_job", arguments).json();
        assert_eq!(outline(&scene.wait(id)), expected);
        let has_heard = scene
            .requests_for("b")
            .iter()
            .any(|it| it.text().contains("Use cents"));
        assert_eq!(has_heard, action == "tell");
    }
}
