//! A job with attempts is stopped, killed and resumed as any other.

use super::scene::*;
use crate::support::calc::{self, changed, fix};
use crate::support::*;

/// Gives the id of a job whose first rung has failed, and whose second has made the fix and now
/// waits for a reply.
fn stall_on_second_rung(scene: &Scene) -> Value {
    scene.project.mock.script(|request| {
        match (request.model(), request.tool_results().is_empty()) {
            (CHEAP, true) => wrong_fix(),
            (DEAR, true) => fix(),
            (DEAR, false) => stall(),
            _ => say("Done."),
        }
    });
    let id = scene.delegate(json!({"wait_seconds": 0})).json()["job_id"].take();
    eventually("the second rung's second request", || {
        let requests = scene.project.mock.requests();
        requests.iter().filter(|each| each.model() == DEAR).count() == 2
    });
    id
}

#[test]
fn a_killed_job_goes_on_where_it_was() {
    let scene = Scene::new();
    let id = stall_on_second_rung(&scene);
    let status = scene.client.job("status", &id).json();
    assert_eq!(status["status"], "running");
    assert_contains(status["progress"].to_string(), "attempt 2: ");
    assert_contains(scene.client.job("diff", &id).text(), "+    return a + b");
    scene.project.kill_all();

    scene.moves(stall(), stall());
    let receipt = scene.project.serve().job("wait", &id).json();
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
    assert_eq!(scene.models(), [""; 0], "no attempt began again");
}

#[test]
fn a_cancelled_job_keeps_its_best_work_and_can_be_resumed() {
    let scene = Scene::new();
    let id = stall_on_second_rung(&scene);
    let receipt = scene.client.job("cancel", &id).json();
    assert_eq!(receipt["status"], "cancelled");
    assert_eq!(changed(&receipt), ["calc.py"]);
    assert_eq!(
        scene.attempts(&id),
        ["done failed weak", "cancelled unverified kept"]
    );
    eventually("the worker leaving", || {
        scene.project.processes().len() == 1
    });

    scene.moves(stall(), stall());
    scene.client.job("resume", &id).json();
    scene.client.job("wait", &id).json();
    assert_eq!(
        scene.attempts(&id),
        ["done failed weak", "done passed fair kept"]
    );
    scene.client.call("glm_apply", json!({"job_id": id})).json();
    assert_eq!(scene.project.read("calc.py"), calc::fixed());
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_later_rung_gets_only_what_is_left_of_the_budget() {
    let scene = Scene::new();
    scene.configure("[budget]\njob_usd = 0.005");
    let costly = json!({"prompt_tokens": 1_000_000, "completion_tokens": 1});
    scene
        .project
        .mock
        .script(move |request| match request.model() {
            CHEAP => fail(400, "1211"),
            _ => fix().usage(costly.clone()),
        });
    let receipt = scene.delegate(json!({"model": format!("{CHEAP},glm-5,{DEAR}")}));
    let receipt = receipt.json();
    assert_contains(receipt["error"].to_string(), "job_usd");
    assert_eq!(scene.models(), [CHEAP, "glm-5"]);

    scene.configure("");
    scene.moves(stall(), stall());
    scene.client.job("resume", &receipt["job_id"]).json();
    let receipt = scene.client.job("wait", &receipt["job_id"]).json();
    assert_eq!(receipt["status"], "done", "{receipt}");
    assert_eq!(receipt["usage"]["model"], "glm-5");
}

#[test]
fn all_rungs_share_one_deadline() {
    with_enough_time("the first rung ending", |seconds| {
        let scene = Scene::new();
        let limit = f64::from(seconds + 2);
        scene.configure(&format!("[budget]\njob_seconds = {limit}"));
        // Either rung alone would be in time.
        let slow = || say("Done.").delayed(limit * 0.6);
        scene.moves(slow(), slow());
        let receipt = scene.delegate(json!({})).json();
        assert_contains(receipt["error"].to_string(), "job_seconds");
        (scene.models() == [CHEAP, DEAR]).then_some(())
    });
}
