//! What becomes of a job's evidence when it is verified again.

use super::shop::*;
use crate::support::calc::edit;
use crate::support::*;

/// The job's tax depends on a rate in another file, which its own test does not notice.
fn shop_with_rate(exam: Vec<Reply>, arguments: Value) -> (Shop, Value) {
    let shop = Shop::new();
    shop.project.write("rates.py", "LIMIT = 100\n");
    if exam.is_empty() {
        shop.project.write("test_exam.py", exam_source());
    }
    let work = [
        add_tax("min(total, rates.LIMIT) / 5"),
        edit("shop.py", "def tax", "import rates\n\n\ndef tax"),
        tax_test(),
    ];
    let receipt = shop.delegate(work, exam, arguments);
    assert_eq!(outcome(&receipt), "passed strong");
    script(&shop.project, [], []);
    (shop, receipt["job_id"].clone())
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_kept_exam_is_sat_again() {
    let (shop, id) = shop_with_rate(vec![exam()], json!({}));
    let verify = || outcome(&shop.client.job("verify", &id).json());
    assert_eq!(verify(), "passed strong");

    shop.project.write("rates.py", "LIMIT = 20\n");
    assert_eq!(verify(), "passed weak independent_failed");
    let landing = shop.project.cli(&["job", "apply", "task-1", "--verify"]);
    assert_contains(landing.exits(1).stdout, "independent_failed at test_exam");
    assert_lacks(shop.project.read("shop.py"), "tax");

    shop.project.write("rates.py", "LIMIT = 200\n");
    assert_eq!(verify(), "passed strong");
    shop.project.cli(&["job", "apply", "task-1"]).success();
    assert_eq!(verify(), "passed strong");
    assert_eq!(shop.project.mock.count(), 0);
    assert!(!shop.project.exists("test_exam.py"));
}

#[test]
fn hidden_tests_run_again() {
    let (shop, id) = shop_with_rate(Vec::new(), json!({"hidden": ["test_exam.py"]}));
    let verify = || outcome(&shop.client.job("verify", &id).json());
    assert_eq!(verify(), "passed strong");
    shop.project.write("rates.py", "LIMIT = 20\n");
    assert_eq!(verify(), "failed weak independent_failed");
}
