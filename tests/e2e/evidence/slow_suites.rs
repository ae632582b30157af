//! What keeps a slow suite from holding a job up.

use super::shop::{Shop, add_tax, exam, honest, outcome, suite, tax_test};
use crate::support::calc::{VERIFY, edit};
use crate::support::*;

/// Only a run of the whole suite takes that long.
fn with_a_test_of(seconds: u32) -> Shop {
    let shop = Shop::new();
    let sleep = format!("__import__('time').sleep({seconds})");
    shop.project.write("test_slow.py", suite(&sleep));
    shop.project.commit_all();
    shop
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_worker_starts_before_the_baseline_ends_and_a_failing_test_runs_first() {
    let shop = with_a_test_of(11);
    let mend = |old, new| [say("Done."), edit("shop.py", old, new)];
    let work = [add_tax("total / 3"), tax_test()].into_iter();
    let work = work.chain(mend("/ 3", "/ 4")).chain(mend("/ 4", "/ 5"));
    let receipt = shop.delegate(work, [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed strong");
    assert_eq!(receipt["verify"]["baseline_exit_code"], 0);
    let sent = shop.sent(false);
    assert_contains(&sent, "which is still running");
    assert_contains(&sent, "Ran 1 test");

    let id = receipt["job_id"].as_str().unwrap();
    let shown = shop.project.cli(&["job", "show", id]).success().stdout;
    assert_contains(&shown, "Where the time went:");
    assert_contains(&shown, " s  Running the checks with the change");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_baseline_that_proves_unusable_stops_the_job() {
    let shop = Shop::new();
    shop.project.mock.play([stall()]);
    let arguments = json!({"task": "Add tax", "verify": "sleep 8; no-such-runner"});
    let receipt = shop.client.call("glm_delegate", arguments).text();
    assert_contains(receipt, "VERIFY_UNAVAILABLE");
}

#[test]
fn a_job_takes_the_baseline_that_doctor_made() {
    let shop = Shop::new();
    let stamp = "print('stamp', __import__('uuid').uuid4().hex); self.fail()";
    shop.project.write("test_stamp.py", suite(stamp));
    shop.project.cli(&["doctor", "--verify", VERIFY]);
    let files = ignore::Walk::new(shop.project.home.join("kept")).flatten();
    let mut files = files.filter(|file| file.path().parent().unwrap().ends_with("baselines"));
    let kept = shop.project.read(files.next().unwrap().path());
    let stamp = regex::Regex::new("stamp [0-9a-f]{32}").unwrap();
    let stamp = stamp.find(&kept).unwrap().as_str();

    shop.delegate(honest(), [], json!({"max_attempts": 1}));
    assert_contains(shop.sent(false), stamp);
}
