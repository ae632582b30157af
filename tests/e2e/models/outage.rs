//! An endpoint that is down, which a job waits for, and an address that is wrong.

use std::net::TcpListener;
use std::thread;

use super::*;
use crate::support::calc::*;

fn network_error() -> Reply {
    fail(500, "1234")
}

#[test]
fn a_job_rides_out_passing_faults_in_its_work_and_in_its_review() {
    let calc = Calc::new();
    calc.project.configure("retries = 0");
    calc.project.mock.play([
        http_reply(502, "text/html", [raw("<h1>Bad Gateway</h1>")]),
        network_error(),
        fix(),
        stream([chunk("Do"), Piece::Cut]),
        stream([chunk("Do"), finish("network_error"), done()]),
        say("Done."),
        network_error(),
        say("APPROVED"),
    ]);
    let arguments = json!({"task": "Fix add", "verify": VERIFY, "intent": "other"});
    let receipt = calc.client.call("glm_delegate", arguments).json();
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
    assert_eq!(receipt["evidence"]["review"], "approved", "{receipt}");
}

#[test]
fn a_job_waits_for_a_server_that_has_answered_before_and_can_be_cancelled() {
    let (calc, other) = calc_with_other("retries = 0", "compatible");
    ask(&calc.client, "m@other").answer();
    drop(other);
    let arguments = json!({"model": "m@other", "wait_seconds": 0});
    let id = &calc.delegate([], arguments).json()["job_id"];
    eventually("word of the outage", || {
        let status = calc.client.job("status", id).text();
        status.contains("trying again") && status.contains("cannot reach")
    });
    calc.client.job("cancel", id).answer();
    assert_contains(calc.client.job("status", id).text(), "cancelled");
}

#[test]
fn the_wait_ends_at_the_deadline_or_when_broken_replies_have_spent_the_budget() {
    let calc = Calc::new();
    let broken = stream([chunk("Do"), finish("network_error"), done()]);
    let arguments = json!({"task": "x", "verify": "true", "model": "glm-5"});
    calc.project.configure("[budget]\njob_usd = 0.005");
    calc.project.mock.play([broken]);
    let outcome = calc.client.call("glm_delegate", arguments.clone());
    assert_contains(outcome.text(), "SERVER_ERROR");
    assert_eq!(calc.project.mock.count(), 4);

    // These break off before they have told their usage.
    calc.project
        .mock
        .play([stream([chunk(&"word ".repeat(1000))])]);
    let receipt = calc.client.call("glm_delegate", arguments.clone()).text();
    assert_contains(&receipt, "SERVER_ERROR");
    assert_contains(&receipt, r#""cost_usd":null"#);
    assert_eq!(calc.project.mock.count(), 3);

    calc.project.configure("deadline = 2");
    calc.project.mock.play([network_error()]);
    let outcome = calc.client.call("glm_delegate", arguments);
    assert_contains(outcome.text(), "SERVER_ERROR");
}

#[test]
fn a_fallback_and_a_rung_at_another_provider_do_not_wait_for_the_deadline() {
    for (settings, model) in [("fallback = ['m@other']", "glm-5"), ("", "glm-5,m@other")] {
        let (calc, other) = calc_with_other(settings, "compatible");
        calc.project.mock.play([network_error()]);
        other.work([fix()]);
        let arguments =
            json!({"task": "Fix add", "verify": VERIFY, "model": model, "intent": "other"});
        let receipt = calc.client.call("glm_delegate", arguments).json();
        assert_eq!(receipt["verdict"], "passed", "{receipt}");
        assert_eq!(receipt["usage"]["model"], "m@other");
    }
}

#[test]
fn a_model_that_writes_until_the_deadline_makes_way_for_the_next_rung() {
    let calc = Calc::new();
    calc.project.configure("deadline = 3");
    let endless = stream([chunk("a"), Piece::Wait(Gate::default())]);
    let arguments = json!({"model": "a,b", "intent": "other"});
    let receipt = calc.delegate([endless, fix()], arguments).json();
    assert_eq!(receipt["usage"]["model"], "b", "{receipt}");
}

#[test]
fn a_wrong_address_fails_a_job_at_once_and_names_its_setting() {
    let (calc, other) = calc_with_other("", "compatible");
    let page = |status| http_reply(status, "text/html", [raw("<html>Welcome</html>")]);
    for reply in [
        page(200),
        page(403),
        page(404),
        page(501),
        json_reply(200, json!({"up": 1})),
    ] {
        other.play([reply]);
        let error = calc.delegate([], json!({"model": "m@other"})).json()["error"].to_string();
        assert_contains(&error, "check `[providers.other] base_url`");
        assert_eq!(other.count(), 1, "{error}");
    }
}

#[test]
fn an_address_that_has_never_answered_is_not_waited_for() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    let mut project = Calc::new().project;
    let error = |project: &Project| {
        let arguments = json!({"task": "x", "verify": "true"});
        let outcome = project.serve().call("glm_delegate", arguments);
        outcome.json()["error"].to_string()
    };
    let from_variable = error(project.set("GLM_BASE_URL", &url));
    assert_contains(&from_variable, "has never answered. Check GLM_BASE_URL,");
    assert_lacks(from_variable, "later");
    project.configure(format!("base_url = '{url}'"));
    let from_file = error(project.unset("GLM_BASE_URL"));
    assert_contains(from_file, "Check `[model] base_url`,");
}
