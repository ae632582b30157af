//! A worker mends what a check has found.

use super::*;
use crate::evidence::shop::{TASK, exam, script, tax_test};
use crate::support::calc::{edit, write};

fn check_with_task(shop: &Shop) -> Value {
    let arguments = json!({"task": TASK, "verify": VERIFY});
    shop.client.call("glm_check", arguments).json()
}

fn follow_up(earlier: &Value) -> Value {
    json!({"task": "Mend the doubts", "continue_job": earlier["job_id"], "model": "glm-5"})
}

#[test]
fn the_diff_has_the_mends_and_the_grade_is_of_the_whole() {
    let shop = Shop::new();
    let project = &shop.project;
    add_tax(project, "total / 5", None);
    script(project, [], []);
    let found = check_with_task(&shop);
    assert_eq!(outcome(&found), "passed weak no_effect");

    let mended = shop.delegate([tax_test()], [exam()], follow_up(&found));
    assert_eq!(outcome(&mended), "passed strong");
    assert_eq!(mended["files"].as_array().unwrap().len(), 1);
    assert_contains(shop.sent(false), "no test fails without the change");
    assert_contains(shop.sent(true), TASK);

    project.write("README.md", "Later.\n");
    let verified = shop.client.job("verify", &mended["job_id"]).json();
    assert_eq!(outcome(&verified), "passed strong");
    let (checked_id, mended_id) = (
        found["job_id"].as_str().unwrap(),
        mended["job_id"].as_str().unwrap(),
    );
    assert_contains(
        project.cli(&["job", "forget", checked_id]).exits(1).stderr,
        mended_id,
    );
    project.cli(&["job", "apply", mended_id]).success();
    assert!(project.exists("test_tax.py"));
    project.cli(&["job", "undo", mended_id]).success();
    assert_eq!(project.read("shop.py").matches("def tax").count(), 1);
}

#[test]
fn an_exam_that_the_check_failed_binds_the_chain() {
    let shop = Shop::new();
    add_tax(&shop.project, "total - 8", Some(GOOD_TEST));
    script(&shop.project, [], [exam()]);
    let found = check_with_task(&shop);
    assert_eq!(outcome(&found), "passed weak independent_failed");

    let lenient = || write("test_lenient.py", &suite(GOOD_TEST));
    let first = shop.delegate(
        [edit("shop.py", "- 8", "- 8.0")],
        [lenient()],
        follow_up(&found),
    );
    assert_eq!(outcome(&first), "passed weak independent_failed");
    assert!(!shop.sent(false).contains("tax(35)"));
    let second = shop.delegate(
        [edit("shop.py", "- 8.0", "/ 5")],
        [lenient()],
        follow_up(&first),
    );
    assert_eq!(outcome(&second), "passed strong");
}

#[test]
fn a_change_that_is_not_in_the_project_cannot_be_mended() {
    let Shop { project, client } = Shop::new();
    project.git(&["switch", "--quiet", "--create", "topic"]);
    add_tax(&project, "total / 5", None);
    commit(&project, "Add tax");
    project.git(&["switch", "--quiet", "-"]);
    let found = check(&project, &["topic", "--json"]).json();
    assert_contains(
        client.call("glm_delegate", follow_up(&found)).text(),
        "Check that out",
    );
}
