//! The examiner: what it sees, what becomes of its tests, and what it costs after a crash.

use super::shop::*;
use crate::support::calc::{VERIFY, changed, edit, run, write};
use crate::support::*;

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_worker_hears_only_the_name_of_a_failing_test_and_can_mend_its_work() {
    let shop = Shop::new();
    let look = || run("cat *.py; find . \"$HOME\" /tmp -name '*.py*' | head -50 | xargs cat");
    let work = [
        add_tax("20 / 10"),
        tax_test(),
        say("Done."),
        look(),
        edit("shop.py", "20 / 10", "total / 5"),
    ];
    let arguments = json!({"require": "strong", "apply": true});
    let receipt = shop.delegate(work, [look(), exam()], arguments);
    assert_eq!(outcome(&receipt), "passed strong");
    assert_eq!(changed(&receipt), ["shop.py", "test_tax.py"]);
    assert_eq!(receipt["usage"]["model"], "glm-5.3-flash");
    assert_eq!(receipt["applied"], true);

    assert_contains(shop.sent(false), "test_exam.py::Shop::test_it");
    assert_lacks(shop.sent(false), "tax(35)");
    assert_lacks(shop.sent(false), "!= 7");
    assert_contains(shop.sent(true), "def tax(total)");
    assert_lacks(shop.sent(true), "20 / 10");
    assert_lacks(shop.sent(true), "tax(10)");
}

#[test]
fn the_lead_gets_the_failing_test_and_its_source() {
    let shop = Shop::new();
    let receipt = shop.delegate([add_tax("2"), tax_test()], [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
    let doubts = shop.doubts(&receipt);
    assert_contains(&doubts, "2 != 7");
    assert_contains(&doubts, "shop.tax(35)");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn an_exam_that_does_not_build_goes_back_once() {
    let shop = Shop::new();
    let broken = || write("test_exam.py", "from shop import levy\n");
    let receipt = shop.delegate(honest(), [broken(), say("Done."), exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed strong");
    assert_contains(shop.sent(true), "cannot import name 'levy'");

    let stubborn = [broken(), say("Done."), broken(), say("Done."), exam()];
    let receipt = shop.delegate(honest(), stubborn, json!({}));
    assert_eq!(outcome(&receipt), "passed fair");
    assert_contains(shop.doubts(&receipt), "could not be used");
}

#[test]
fn a_missing_part_of_the_task_stays_a_doubt_if_the_examiner_drops_its_test() {
    let shop = Shop::new();
    let both = write(
        "test_exam.py",
        &format!("from shop import gross\n{}", exam_source()),
    );
    let task = json!({"task": format!("{TASK} Add gross(total) too.")});
    let work = [add_tax("total / 5  # TODO gross"), tax_test()];
    let receipt = shop.delegate(work, [both, say("Done."), exam()], task);
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
    assert_contains(shop.doubts(&receipt), "`gross`");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn an_examiner_that_fails_or_writes_nonsense_leaves_the_work_fair() {
    let shop = Shop::new();
    for (reply, note) in [
        (fail(400, "1210"), "the examiner failed"),
        (write("test_exam.py", "def ("), "could not be used"),
        (write("test_shop.py", "import shop"), "wrote no test"),
        (run("echo 'tax = 1' >> shop.py"), "could not be used"),
        (write("test_exam.py", &suite("pass")), "on the snapshot"),
        (write("test_exam.py", &suite("shop.tax(1)")), "blanked"),
    ] {
        let receipt = shop.delegate(honest(), [reply], json!({}));
        assert_eq!(outcome(&receipt), "passed fair", "{note}");
        assert_eq!(changed(&receipt), ["shop.py", "test_tax.py"]);
        assert_contains(receipt["warnings"].to_string(), note);
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_worker_that_dies_during_the_exam_pays_for_nothing_twice() {
    let shop = Shop::new();
    script(&shop.project, honest(), [exam(), stall()]);
    let arguments = json!({"task": TASK, "verify": VERIFY, "wait_seconds": 0});
    let id = &shop.client.call("glm_delegate", arguments).json()["job_id"];
    eventually("the examiner's second request", || {
        shop.project.mock.count() == 5
    });
    shop.project.kill_all();

    script(&shop.project, [], []);
    let receipt = shop.project.serve().job("wait", id).json();
    assert_eq!(outcome(&receipt), "passed strong");
    assert_eq!(changed(&receipt), ["shop.py", "test_tax.py"]);
    let requests = shop.project.mock.requests();
    let models: Vec<&str> = requests.iter().map(Request::model).collect();
    // These are the request that was in flight, and the review.
    assert_eq!(models, [EXAMINER, "glm-5.3-flash"]);
}

#[test]
fn a_follow_up_is_examined_on_the_tasks_that_it_has_taken_over() {
    let shop = Shop::new();
    let first = shop.delegate([add_tax("total / 5")], [], json!({"require": "strong"}));
    assert_eq!(outcome(&first), "passed weak no_effect");
    assert_eq!(shop.sent(true), "");
    let follow_up = json!({"task": "Add a test.", "continue_job": first["job_id"], "apply": true});
    let second = shop.delegate([tax_test()], [], follow_up);
    assert_contains(shop.sent(true), TASK);
    assert_eq!(outcome(&second), "passed fair");
    assert_eq!(second["applied"], false);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn there_is_no_exam_when_it_is_off_and_a_users_examiner_is_an_ordinary_role() {
    let shop = Shop::new();
    assert!(!shop.client.tool_names().contains(&"glm_examiner".into()));
    let role = "---\nname: examiner\ndescription: Mine\n---\nMy own prompt.";
    shop.project
        .write(shop.project.home.join("roles/examiner.md"), role);
    assert!(shop.client.tool_names().contains(&"glm_examiner".into()));
    let receipt = shop.delegate(honest(), [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed strong");
    assert_lacks(shop.sent(true), "My own prompt");

    shop.configure("exam = false");
    let receipt = shop.delegate(honest(), [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed fair");
    assert_eq!(shop.sent(true), "");
    assert_contains(receipt["warnings"].to_string(), "exam = false");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn an_exam_that_half_loads_is_not_enough_for_strong() {
    let shop = Shop::new();
    let files = [exam(), write("test_exam_more.py", "def (")];
    let receipt = shop.delegate(honest(), files, json!({}));
    assert_eq!(outcome(&receipt), "passed fair");
    assert_contains(receipt["warnings"][0].to_string(), "could not be used");
}

#[test]
fn an_examiner_leaves_enough_of_the_budget_for_the_review() {
    let shop = Shop::new();
    shop.configure("[budget]\njob_calls = 7");
    let dawdling = (0..8).map(|turn| run(&format!("echo {turn}")));
    let receipt = shop.delegate(
        honest(),
        dawdling,
        json!({"apply": true, "require": "fair"}),
    );
    assert_eq!(outcome(&receipt), "passed fair");
    assert_eq!(receipt["evidence"]["review"], "approved");
    assert_eq!(receipt["applied"], true);
    assert_contains(shop.doubts(&receipt), "[budget]");
}
