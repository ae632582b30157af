//! `[model] fallback`.

use super::*;
use crate::support::calc::*;

const FALLBACK: &str = "fallback = ['glm-5.3-flash@other']";

#[test]
fn a_fallback_answers_when_the_endpoint_is_down_or_spent_and_is_named_and_priced() {
    let (calc, other) = calc_with_other(FALLBACK, "compatible");
    let long_wait = fail(429, "none").header("retry-after", "600");
    for (fault, code, tries) in [
        (fail(429, "1113"), "INSUFFICIENT_BALANCE", 1),
        (fail(429, "1308"), "QUOTA_EXHAUSTED", 1),
        (fail(429, "1305"), "RATE_LIMITED", 3),
        (long_wait, "RATE_LIMITED", 1),
        (stream([chunk("Hel"), Piece::Cut]), "SERVER_ERROR", 3),
    ] {
        calc.project.mock.play([fault]);
        other.play([say("from the other")]);
        let outcome = ask(&calc.client, "glm-5");
        assert_eq!(outcome.answer(), "from the other");
        let line = &outcome.items[1];
        // The stream that was cut may have been paid for.
        let bound = if code == "SERVER_ERROR" {
            "at least "
        } else {
            ""
        };
        assert_contains(
            line,
            format!("glm-5.3-flash@other · 1000 in, 100 out · {bound}$0.0002"),
        );
        let warning = format!("fallback glm-5.3-flash@other answered, since glm-5 gave {code}");
        assert_contains(line, warning);
        assert_eq!(
            (calc.project.mock.count(), other.count()),
            (tries, 1),
            "{code}"
        );
    }
}

#[test]
fn a_fault_of_the_request_or_the_key_goes_to_no_fallback() {
    let (calc, other) = calc_with_other(FALLBACK, "compatible");
    for code in ["1000", "1210", "1211", "1261", "1301"] {
        calc.project.mock.play([fail(400, code)]);
        assert!(ask(&calc.client, "glm-5").is_error);
    }
    assert_eq!(other.count(), 0);
}

#[test]
fn fallbacks_go_in_order_and_each_failure_is_told() {
    let (calc, other) = calc_with_other("fallback = ['a@other', 'glm-5', 'b@other']", "openai");
    calc.project.mock.play([fail(429, "1113")]);
    other.play([fail(404, "model_not_found"), fail(402, "none")]);
    let failure = ask(&calc.client, "glm-5").fails("INSUFFICIENT_BALANCE");
    assert_contains(&failure, "code 1113");
    assert_contains(&failure, "a@other failed too: UNSUPPORTED_MODEL");
    assert_contains(&failure, "b@other failed too: INSUFFICIENT_BALANCE");
    let requests = other.requests();
    assert_eq!(
        requests.iter().map(Request::model).collect::<Vec<_>>(),
        ["a", "b"]
    );
    assert_eq!(calc.project.mock.count(), 1);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_job_stays_with_its_fallback_and_still_says_so_after_a_resume() {
    let (calc, other) = calc_with_other(FALLBACK, "compatible");
    let mock = &calc.project.mock;
    mock.play([fail(429, "1113")]);
    other.work([run("true"), fix(), fail(402, "none")]);
    let arguments = json!({"task": "Fix add", "verify": VERIFY, "model": "glm-5"});
    assert!(
        calc.client
            .call("glm_delegate", arguments)
            .text()
            .contains("failed too")
    );
    assert_eq!((mock.count(), other.count()), (2, 3));

    mock.work([]);
    calc.client.job("resume", &json!("task-1"));
    let receipt = calc.client.job("wait", &json!("task-1")).json();
    assert_eq!(receipt["verdict"], "passed");
    assert_contains(
        receipt["warnings"].to_string(),
        "the fallback glm-5.3-flash@other answered",
    );
    assert_eq!(other.count(), 3);
}

#[test]
fn a_fallback_that_answers_only_the_examiner_is_in_the_receipt() {
    let settings = format!("{FALLBACK}\n{EXAMINER_SETTINGS}");
    let (calc, other) = calc_with_other(&settings, "compatible");
    let mut work = vec![fix()];
    calc.project
        .mock
        .script(move |request| match request.model() {
            EXAMINER => fail(429, "1113"),
            _ if request.offers_tools() => work.pop().unwrap_or_else(|| say("Done.")),
            _ => say("APPROVED"),
        });
    other.work([]);
    let arguments = json!({"task": "Fix add", "verify": VERIFY, "model": "glm-5"});
    let receipt = calc.client.call("glm_delegate", arguments).json();
    assert_contains(receipt["warnings"].to_string(), "since glm-5.2 gave");
}

#[test]
fn a_spent_budget_lets_a_free_model_answer_but_not_its_paid_fallback() {
    let (calc, other) =
        calc_with_other(&format!("{FALLBACK}\n[budget]\nday_usd = 0"), "compatible");
    calc.project.mock.play([say("free"), fail(429, "1305")]);
    assert_eq!(ask(&calc.client, "glm-4.7-flash").answer(), "free");
    ask(&calc.client, "glm-4.7-flash").fails("RATE_LIMITED");
    assert_eq!(other.count(), 0);
}

#[test]
fn a_fallback_that_answers_an_attempt_that_is_not_kept_is_in_the_receipt() {
    let (calc, other) = calc_with_other(FALLBACK, "compatible");
    other.play([say("Done.")]);
    let mut replies = vec![fix()];
    calc.project
        .mock
        .script(move |request| match request.model() {
            "a" => fail(429, "1113"),
            _ => replies.pop().unwrap_or_else(|| say("APPROVED")),
        });
    let arguments = json!({"task": "Fix add", "verify": VERIFY, "model": "a,b", "intent": "other"});
    let receipt = calc.client.call("glm_delegate", arguments).json();
    assert_eq!(receipt["usage"]["model"], "b");
    assert_contains(receipt["warnings"].to_string(), "fallback");
}
