//! A failure that the host has seen stays until that test passes.

use std::collections::VecDeque;

use super::shop::*;
use crate::support::calc::{VERIFY, edit, write};
use crate::support::*;

/// It gives 2 for 10, as its own test asks, and is wrong from 20 on.
const CAPPED: &str = "min(total, 20) / 5";

/// It has the name of the exam that `CAPPED` fails, and lets that pass.
fn lenient_exam() -> Reply {
    write("test_exam.py", &suite("self.assertEqual(shop.tax(15), 3)"))
}

fn shop_with_a_failed_exam() -> Shop {
    let shop = Shop::new();
    let first = shop.delegate([add_tax(CAPPED), tax_test()], [exam()], json!({}));
    assert_eq!(outcome(&first), "passed weak independent_failed");
    shop
}

fn following(id: &str, more: Value) -> Value {
    merged(json!({"task": "Go on.", "continue_job": id}), &more)
}

#[test]
fn a_failed_exam_outlasts_follow_ups_until_it_passes() {
    let shop = shop_with_a_failed_exam();
    let second = shop.delegate([], [lenient_exam()], following("task-1", json!({})));
    assert_eq!(outcome(&second), "passed weak independent_failed");
    assert_contains(shop.doubts(&second), "shop.tax(35)");
    assert_lacks(shop.sent(false), "tax(35)");

    // Neither the first job nor an examiner is needed for that.
    shop.project.cli(&["job", "forget", "task-1"]).success();
    shop.configure("exam = false");
    let readme = [write("README.md", "Tax.\n")];
    let arguments = following("task-2", json!({"intent": "other", "apply": true}));
    let third = shop.delegate(readme, [], arguments);
    assert_eq!(outcome(&third), "passed weak independent_failed");
    assert_eq!(third["applied"], false);

    shop.configure("");
    let mend = [edit("shop.py", CAPPED, "total / 5")];
    let arguments = following("task-3", json!({"intent": "change"}));
    let fourth = shop.delegate(mend, [lenient_exam()], arguments);
    assert_eq!(outcome(&fourth), "passed strong");
    assert_contains(shop.sent(true), TASK);

    // Once it has passed, a later task may change what it tested.
    let cap = [edit("shop.py", "total / 5", CAPPED)];
    let fifth = shop.delegate(cap, [lenient_exam()], following("task-4", json!({})));
    assert_eq!(outcome(&fifth), "passed strong");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_failed_exam_stays_when_the_work_is_applied_or_verified_again() {
    let shop = shop_with_a_failed_exam();
    let second = shop.delegate([], [lenient_exam()], following("task-1", json!({})));
    let again = shop.client.job("verify", &second["job_id"]).json();
    assert_eq!(outcome(&again), "passed weak independent_failed");

    shop.project.cli(&["job", "apply", "task-2"]).success();
    let readme = [write("README.md", "Tax.\n")];
    let later = shop.delegate(readme, [], following("task-2", json!({"intent": "other"})));
    assert_eq!(outcome(&later), "passed weak independent_failed");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_failed_test_that_no_longer_loads_has_not_passed() {
    let shop = Shop::new();
    let by_name = format!(
        "from shop import levy\n{}",
        suite("self.assertEqual(levy(35), 7)")
    );
    let own_test = |name| {
        write(
            "test_tax.py",
            &suite(&format!("self.assertEqual(shop.{name}(10), 2)")),
        )
    };
    let work = [
        add_tax(CAPPED),
        edit("shop.py", "def tax", "def levy"),
        own_test("levy"),
        say("Done."),
        edit("shop.py", "def levy", "def tax"),
        own_test("tax"),
    ];
    let exams = [
        write("test_exam.py", &by_name),
        say("Done."),
        lenient_exam(),
    ];
    let receipt = shop.delegate(work, exams, json!({}));
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
    assert_contains(shop.doubts(&receipt), "now it does not run");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_failed_exam_outlasts_a_message() {
    let shop = Shop::new();
    let told = Gate::default();
    let work = [
        add_tax(CAPPED),
        tax_test(),
        say("Done."),
        say("It is right.").after(&told),
    ];
    let exams = [exam(), say("Done."), lenient_exam()];
    let id = &shop.delegate(work, exams, json!({"wait_seconds": 0}))["job_id"];
    eventually("the worker hearing of the failure", || {
        shop.sent(false).contains("test_exam")
    });
    let message =
        json!({"action": "tell", "job_id": id, "message": "Be brief.", "wait_seconds": 0});
    shop.client.call("glm_job", message).json();
    told.open();
    let receipt = shop.client.job("wait", id).json();
    assert_contains(shop.sent(true), "Be brief.");
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
}

/// Two rungs, whose signatures differ, so that each gets an exam of its own.
fn climb(first_exam: Reply, second_tax: &str) -> (Shop, Value) {
    let shop = Shop::new();
    let with_helper = "levy(total)\n\n\ndef levy(total):\n    return min(total, 20) / 5";
    let mut cheap = VecDeque::from([add_tax(with_helper), tax_test()]);
    let mut dear = VecDeque::from([add_tax(second_tax), tax_test()]);
    let mut exams = VecDeque::from([first_exam, say("Done."), lenient_exam()]);
    shop.project.mock.script(move |request| {
        let reply = match request.model() {
            _ if !request.offers_tools() => return say("APPROVED"),
            EXAMINER => exams.pop_front(),
            "glm-5.3-flash" => cheap.pop_front(),
            _ => dear.pop_front(),
        };
        reply.unwrap_or_else(|| say("Done."))
    });
    let arguments = json!({"task": TASK, "verify": VERIFY, "model": "glm-5.3-flash,glm-5.3"});
    let receipt = shop.client.call("glm_delegate", arguments).json();
    (shop, receipt)
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_next_rung_has_to_pass_what_the_last_one_failed() {
    let (shop, receipt) = climb(exam(), CAPPED);
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
    assert_contains(shop.sent(false), "so keep their form");
    assert_eq!(outcome(&climb(exam(), "total / 5").1), "passed strong");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_next_rung_need_not_have_a_name_that_the_last_one_made_up() {
    let of_helper = write("test_exam.py", &suite("self.assertEqual(shop.levy(35), 7)"));
    let (_shop, receipt) = climb(of_helper, "total / 5");
    assert_eq!(outcome(&receipt), "passed fair");
    assert_contains(receipt["warnings"].to_string(), "only the other attempt");

    let only_mentions = suite("self.assertEqual(shop.tax(35), 7, 'as levy')");
    let (_shop, receipt) = climb(write("test_exam.py", &only_mentions), CAPPED);
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
}

#[test]
fn a_test_that_passes_only_without_the_change_is_a_regression() {
    let shop = Shop::new();
    let work = [
        edit("shop.py", "return 5", "return 5 if total < 50 else 0"),
        write(
            "test_free.py",
            &suite("self.assertEqual(shop.shipping(90), 0)"),
        ),
    ];
    let pinned = write(
        "test_exam.py",
        &suite("self.assertEqual(shop.shipping(60), 5)"),
    );
    let receipt = shop.delegate(
        work,
        [pinned],
        json!({"task": "From 80 on, orders ship free."}),
    );
    assert_eq!(outcome(&receipt), "passed weak regression");
    assert_contains(shop.doubts(&receipt), "shop.shipping(60)");
    assert_contains(shop.sent(false), "passes without your change");
    assert_lacks(shop.sent(false), "shipping(60)");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_narrower_command_does_not_clear_a_broken_test() {
    let shop = Shop::new();
    let work = [
        edit("shop.py", "return 5", "return 6"),
        write(
            "test_new.py",
            &suite("self.assertEqual(shop.shipping(9), 6)"),
        ),
    ];
    let first = shop.delegate(work, [], json!({}));
    assert_eq!(outcome(&first), "failed weak regression");
    let narrow = json!({"verify": "python3 -m unittest discover -p 'test_n*.py'"});
    shop.project.write("test_nothing.py", suite("pass"));
    let second = shop.delegate([], [], following("task-1", narrow));
    assert_eq!(outcome(&second), "passed weak incomplete");
    assert_contains(shop.doubts(&second), "test_shop.py::Shop::test_it");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_follow_up_on_documents_leaves_the_code_before_it_as_it_was_graded() {
    let shop = Shop::new();
    let document = |id: &Value, file: &str| {
        let arguments = json!({"task": "Describe it.", "continue_job": id, "intent": "other"});
        shop.delegate([write(file, "Tax.\n")], [], arguments)
    };
    let untested = shop.delegate([add_tax("total * 20")], [], json!({}));
    let second = document(&untested["job_id"], "README.md");
    assert_eq!(outcome(&second), "passed weak no_effect");

    let right = shop.delegate(honest(), [exam()], json!({}));
    assert_eq!(
        outcome(&document(&right["job_id"], "README.md")),
        "passed strong"
    );
    assert_eq!(shop.sent(true), "");
    let with_settings = document(&right["job_id"], "rates.ini");
    assert_eq!(outcome(&with_settings), "passed fair");
    assert_contains(
        with_settings["evidence"]["unproven"].to_string(),
        "rates.ini",
    );

    let tidying = following("task-1", json!({"intent": "refactor"}));
    let tidied = shop.delegate([tax_test(), edit("shop.py", "* 20", "/ 5")], [], tidying);
    assert_eq!(outcome(&tidied), "passed fair");
    assert_contains(shop.sent(true), "The task changes behaviour");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn code_that_git_took_out_comes_back_with_its_own_intent() {
    let shop = Shop::new();
    let document = |id: &str, text: &str| {
        let arguments = following(id, json!({"intent": "other"}));
        outcome(&shop.delegate([write("README.md", text)], [], arguments))
    };
    shop.delegate([add_tax("total * 20")], [], json!({}));
    shop.project.cli(&["job", "apply", "task-1"]).success();
    assert_eq!(document("task-1", "Tax.\n"), "passed fair");
    shop.project.git(&["checkout", "-q", "shop.py"]);
    assert_eq!(document("task-2", "Tax!\n"), "passed weak no_effect");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_narrower_command_does_not_clear_the_test_that_the_task_was_to_mend() {
    let shop = Shop::new();
    shop.project.write("test_asked.py", exam_source());
    let first = shop.delegate([add_tax(CAPPED), tax_test()], [], json!({}));
    assert_eq!(outcome(&first), "failed weak");
    let narrow = || {
        following(
            "task-1",
            json!({"verify": format!("{VERIFY} test_shop test_tax")}),
        )
    };
    let second = shop.delegate([], [lenient_exam()], narrow());
    assert_eq!(outcome(&second), "passed weak incomplete");

    shop.configure("known_failures = ['test_asked.py']");
    assert_eq!(
        outcome(&shop.delegate([], [lenient_exam()], narrow())),
        "passed strong"
    );
}
