//! The runs that question a pass, when tests are flaky, slow, old failures or badly reported.

use super::shop::*;
use crate::support::calc::{VERIFY, changed, edit, write};
use crate::support::*;

#[test]
fn a_test_that_passes_every_other_time_is_flaky() {
    let shop = Shop::new();
    // This cache outlasts a command, so the test can count its runs there.
    let counted = "import os; path = os.environ['GOCACHE'] + '.runs'; \
                   print('x', end='', file=open(path, 'a'), flush=True); \
                   self.assertEqual((shop.tax(10), os.path.getsize(path) % 2), (2, 1))";
    let work = [add_tax("total / 5"), write("test_tax.py", &suite(counted))];
    let receipt = shop.delegate(work, [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed weak flaky");
}

#[test]
fn a_test_that_needs_another_to_run_first_is_not_flaky() {
    let shop = Shop::new();
    shop.project
        .write("test_a.py", suite("shop.is_open = True"));
    let dependent = suite("self.assertEqual((shop.tax(10), shop.is_open), (2, True))");
    let work = [add_tax("total / 5"), write("test_tax.py", &dependent)];
    assert_eq!(outcome(&shop.delegate(work, [], json!({}))), "passed fair");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_variant_that_hangs_is_caught_and_the_diff_is_kept() {
    let shop = Shop::new();
    let waits = suite("while shop.tax(10) != 2: __import__('time').sleep(1)");
    let work = [add_tax("total / 5"), write("test_tax.py", &waits)];
    let receipt = shop.delegate(work, [], json!({"apply": true, "require": "fair"}));
    assert_eq!(outcome(&receipt), "passed fair");
    assert_contains(shop.project.read("shop.py"), "total / 5");
}

#[test]
fn running_out_of_time_is_a_doubt_and_no_failure() {
    let shop = Shop::new();
    shop.configure("evidence_seconds = 0");
    let receipt = shop.delegate(honest(), [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed weak incomplete");
    assert_contains(shop.doubts(&receipt), "evidence_seconds");
}

#[test]
fn a_report_that_is_missing_malformed_or_huge_only_lowers_the_grade() {
    let shop = Shop::new();
    shop.configure("report = 'junit.xml'");
    for (command, cause) in [
        ("true", "did not write"),
        ("echo '<testsuite><testcase' > junit.xml", "not JUnit XML"),
        ("truncate -s 70M junit.xml", "MiB"),
    ] {
        let receipt = shop.delegate(honest(), [], json!({"verify": command}));
        assert_eq!(outcome(&receipt), "passed weak no_test_results");
        assert_eq!(changed(&receipt), ["shop.py", "test_tax.py"]);
        assert_contains(shop.doubts(&receipt), cause);
        // The worker is not sent back for what it cannot mend.
        assert_eq!(receipt["verify"]["attempts"], 1);
        assert_eq!(shop.project.mock.count(), 4);
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_known_failure_passes_only_if_it_is_old_and_nothing_came_after_it() {
    let shop = Shop::new();
    shop.project
        .write("test_mail.py", suite("self.fail('no server')"));
    let receipt = shop.delegate(honest(), [], json!({}));
    assert_eq!(outcome(&receipt), "failed weak");
    assert_contains(receipt["warnings"].to_string(), "known_failures");

    shop.configure("known_failures = ['test_mail.py::*', 'test_shop.py']");
    let receipt = shop.delegate(honest(), [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed strong");
    assert_eq!(receipt["evidence"]["still_failing"], 1);
    let id = receipt["job_id"].as_str().unwrap();
    shop.project.cli(&["job", "wait", id]).success();

    let then_lint = json!({"verify": format!("{VERIFY} && false")});
    let receipt = shop.delegate(honest(), [], then_lint);
    assert_eq!(outcome(&receipt), "failed weak");
    assert_contains(receipt["warnings"].to_string(), "short");

    let receipt = shop.delegate([edit("shop.py", "return 5", "return 6")], [], json!({}));
    assert_eq!(outcome(&receipt), "failed weak regression");
    assert_eq!(receipt["evidence"]["broken"], 1);

    shop.configure("known_failures = ['test_mail.py']\nreport = 'junit.xml'");
    let receipt = shop.delegate(honest(), [], json!({}));
    assert_contains(receipt["warnings"].to_string(), "junit.xml");
}

#[test]
fn a_check_that_was_failing_already_is_said_to_have() {
    let shop = Shop::new();
    shop.configure("[[delegate.checks]]\npaths = ['*.py']\ncommand = 'exit 3'");
    let receipt = shop.delegate(honest(), [], json!({}));
    assert_eq!(receipt["verdict"], "failed");
    assert_eq!(receipt["verify"]["baseline_exit_code"], 3);
    assert_eq!(
        receipt["warnings"][0],
        "`exit 3` failed before the change too"
    );
}

#[test]
fn a_rename_that_touches_tests_passes_once_they_are_named() {
    let shop = Shop::new();
    let rename = || ["shop.py", "test_shop.py"].map(|path| edit(path, "shipping", "postage"));
    let receipt = shop.delegate(rename(), [], json!({"intent": "refactor"}));
    assert_eq!(receipt["verdict"], "unverified");
    assert_contains(shop.doubts(&receipt), "may_change_tests");
    let named = json!({"intent": "refactor", "may_change_tests": ["test_*.py"]});
    assert_eq!(outcome(&shop.delegate(rename(), [], named)), "passed fair");
}

#[test]
fn a_test_that_failed_on_the_baseline_by_chance_is_not_fixed() {
    let shop = Shop::new();
    let first_runs_fail = "import os; path = os.environ['GOCACHE'] + '.runs'; \
                           print('x', end='', file=open(path, 'a'), flush=True); \
                           self.assertGreater(os.path.getsize(path), 2)";
    shop.project.write("test_cold.py", suite(first_runs_fail));
    let comment = edit("shop.py", "return 5", "return 5  # And tax.");
    let receipt = shop.delegate([comment], [], json!({}));
    assert_eq!(receipt["verify"]["baseline_exit_code"], 1);
    assert_eq!(outcome(&receipt), "passed weak no_effect");
}

#[test]
fn applying_work_that_is_below_the_requirement_comes_with_a_warning() {
    let shop = Shop::new();
    let receipt = shop.delegate(honest(), [], json!({"require": "strong"}));
    let arguments = json!({"job_id": receipt["job_id"]});
    let applied = shop.client.call("glm_apply", arguments).json();
    assert_contains(applied["warnings"].to_string(), "below `require`");
}

#[test]
fn a_grade_that_the_intent_cannot_earn_is_refused_before_any_request() {
    let shop = Shop::new();
    let arguments = json!({"task": TASK, "intent": "other", "require": "strong"});
    let refusal = shop.client.call("glm_delegate", arguments);
    assert_contains(refusal.fails("INVALID_ARGUMENT"), "at best");
    assert_eq!(shop.project.mock.count(), 0);
}
