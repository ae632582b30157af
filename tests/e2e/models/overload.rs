//! A busy endpoint: background jobs wait it out, and make room for each other.

use std::time::Duration;

use super::*;
use crate::support::calc::*;

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_job_backs_off_until_its_deadline() {
    let calc = Calc::new();
    let busy = [
        fail(429, "1305"),
        fail(503, "none"),
        fail(402, "none").header("retry-after", "0"),
        fail(429, "none"),
        fail(529, "none"),
    ];
    assert_eq!(
        calc.receipt(busy.into_iter().chain([fix()]))["verdict"],
        "passed"
    );

    calc.project.configure("deadline = 2");
    calc.project.mock.play([fail(429, "1305")]);
    let arguments = json!({"task": "x", "verify": VERIFY, "model": "glm-5"});
    assert_contains(
        calc.client.call("glm_delegate", arguments).text(),
        "RATE_LIMITED",
    );
}

#[test]
fn a_job_goes_back_to_a_busy_model_when_its_fallback_is_spent() {
    let (calc, other) = calc_with_other("retries = 0\nfallback = ['m@other']", "compatible");
    other.play([fail(402, "none")]);
    let receipt = calc.receipt([fail(429, "1305"), fail(429, "1305"), fix()]);
    assert_eq!((&receipt["verdict"], other.count()), (&json!("passed"), 1));
    assert_lacks(receipt.to_string(), "fallback");
}

#[test]
fn retry_after_is_waited_for_or_else_told() {
    let project = Project::new();
    let client = project.serve();
    let later = |seconds| fail(429, "none").header("retry-after", seconds);
    project.mock.play([later("1"), say("ok")]);
    ask(&client, "glm-5").answer();
    let [first, second] = project.mock.requests().try_into().unwrap();
    assert!(second.at - first.at >= Duration::from_secs(1));

    project.mock.play([later("900")]);
    assert_contains(ask(&client, "glm-5").fails("RATE_LIMITED"), "900 s");
    assert_eq!(project.mock.count(), 1);
}

#[test]
fn a_refusal_in_one_process_narrows_the_jobs_of_all() {
    let project = Project::new();
    // With this delay no place grows back while the test runs.
    let settings = "[model]\nretries = 0\nretry_delay = 3600";
    project.write(project.home.join("config.toml"), settings);
    let client = project.serve();
    project.mock.play([fail(429, "1305")]);
    ask(&client, "glm-5").fails("RATE_LIMITED");

    let gate = Gate::default();
    project.mock.play([say("Done.").after(&gate)]);
    let arguments = json!({"task": "x", "verify": "true", "model": "glm-5", "wait_seconds": 0});
    let jobs = [(); 3].map(|()| client.call("glm_delegate", arguments.clone()).json());
    eventually("one job asking and two waiting", || {
        let waiting = jobs.iter().filter(|job| {
            let status = client.job("status", &job["job_id"]).text();
            status.contains("is busy")
        });
        waiting.count() == 2 && project.mock.count() > 0
    });
    assert_eq!(project.mock.count(), 1);
    gate.open();
    for job in &jobs {
        assert_eq!(client.job("wait", &job["job_id"]).json()["status"], "done");
    }
}
