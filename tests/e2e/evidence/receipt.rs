//! Where the grade shows, and what it holds back.

use super::shop::*;
use crate::support::calc::{VERIFY, edit, run};
use crate::support::*;

fn delegate_in_terminal(shop: &Shop, more: &[&str]) -> Run {
    let arguments = [&["delegate", TASK, "--verify", VERIFY], more].concat();
    shop.project.cli(&arguments)
}

#[test]
fn the_terminal_exits_1_below_the_required_grade_and_says_what_to_do_next() {
    let shop = Shop::new();
    script(&shop.project, honest(), []);
    let fair = delegate_in_terminal(&shop, &["--require", "Strong", "--apply"]).exits(1);
    assert_contains(fair.text(), "grade fair");
    assert_lacks(shop.project.read("shop.py"), "tax");

    shop.configure("require = 'fair'");
    script(&shop.project, [add_tax("total * 20")], []);
    let weak = delegate_in_terminal(&shop, &[]).exits(1);
    assert_contains(weak.text(), "no_effect at shop.py");
    assert_contains(weak.text(), "glm-crew job doubts task-2");
    let doubts = shop.project.cli(&["job", "doubts", "task-2"]).success();
    assert_contains(doubts.text(), "2 +    return total * 20");

    script(&shop.project, [edit("shop.py", "return 5", "return 6")], []);
    let failed = delegate_in_terminal(&shop, &[]).exits(1);
    assert_contains(failed.text(), "--continue-job task-3");
    assert_lacks(failed.text(), "job apply");
}

#[test]
fn a_blocker_after_finished_work_keeps_the_summary_and_withholds_apply() {
    let shop = Shop::new();
    let blocker = call("report_blocker", json!({"needs": "the tax tables"}));
    let work = [add_tax("total / 5"), say("Adds tax."), blocker];
    let receipt = shop.delegate(work, [], json!({"apply": true}));
    assert_eq!(outcome(&receipt), "passed weak gave_up no_effect");
    assert_eq!(receipt["applied"], false);
    assert_contains(receipt["summary"].to_string(), "Adds tax.");
    assert_contains(shop.doubts(&receipt), "the tax tables");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn open_findings_stay_through_a_follow_up_until_a_review_closes_them() {
    let shop = Shop::new();
    shop.configure("exam = false");
    let text = "Negative totals get a negative tax.";
    let finding = json!({"path": "shop.py", "line": 2, "severity": "high", "text": text});
    let [code, test] = honest();
    let replies = [
        code,
        test,
        say("Done."),
        call("report_finding", finding),
        say("Done."),
    ];
    shop.project.mock.play(replies);
    let arguments = json!({"task": TASK, "verify": VERIFY, "apply": true});
    let first = shop.client.call("glm_delegate", arguments).json();
    assert_eq!(outcome(&first), "passed weak review_open");
    assert_eq!(first["applied"], false);
    assert_contains(shop.doubts(&first), "negative tax");

    shop.project.mock.play([say("Done.")]);
    let unreviewed = json!({"task": "Go on", "continue_job": first["job_id"], "review_cycles": 0});
    let second = shop.client.call("glm_delegate", unreviewed).json();
    assert_eq!(outcome(&second), "passed weak review_open");
    let third = shop.delegate([], [], json!({"continue_job": second["job_id"]}));
    assert_eq!(outcome(&third), "passed fair");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_large_change_lists_its_source_file_and_stays_within_2_kb() {
    let shop = Shop::new();
    let examples = "mkdir examples; for n in $(seq 60); do \
                    echo \"print($n)\" > examples/a_long_name_for_example_$n.py; done";
    let [code, test] = honest();
    let receipt = shop.delegate([code, test, run(examples)], [], json!({"max_attempts": 1}));
    assert!(receipt.to_string().len() <= 2000, "{receipt}");
    assert!(receipt["more_files"].as_u64() > Some(0));
    assert_contains(receipt["files"].to_string(), "shop.py");
}

#[test]
fn a_team_gets_a_grade_in_its_receipt_report_and_completion() {
    let shop = Shop::new();
    let plan = json!([{"member": "backend", "task": TASK}]);
    let mut work = vec![say(plan.to_string()), add_tax("2"), tax_test()].into_iter();
    let mut exams = vec![exam()].into_iter();
    shop.project.mock.script(move |request| {
        let reply = match request.model() {
            EXAMINER => exams.next(),
            _ => work.next(),
        };
        reply.unwrap_or_else(|| say("APPROVED"))
    });
    let arguments = json!({"task": TASK, "verify": VERIFY, "require": "fair", "apply": true});
    let id = &shop.client.call("glm_dispatch", arguments).json()["job_id"];
    let receipt = shop.client.job("wait", id).json();
    assert_eq!(outcome(&receipt), "passed weak independent_failed");
    assert_eq!(receipt["applied"], false);
    let report = shop.project.read(receipt["report_path"].as_str().unwrap());
    assert_contains(report, "independent_failed at test_exam.py::Shop::test_it");
    let inbox = shop.client.call("glm_inbox", json!({})).json();
    assert_eq!(inbox["events"][0]["grade"], "weak");
}

#[test]
fn arguments_that_cannot_be_met_are_refused_before_any_request() {
    let shop = Shop::new();
    shop.project
        .configure("[teams.own]\ntype = 'direct'\ncommand = ['true']");
    for (tool, arguments, cause) in [
        ("glm_delegate", json!({"intent": "tests"}), "`files`"),
        ("glm_delegate", json!({"intent": "fix"}), "refactor"),
        ("glm_delegate", json!({"require": "good"}), "strong"),
        (
            "glm_delegate",
            json!({"may_change_tests": ["!a"]}),
            "may_change_tests",
        ),
        (
            "glm_dispatch",
            json!({"team": "own", "hidden": ["test_shop.py"]}),
            "sees all tests",
        ),
    ] {
        let refusal = shop
            .client
            .call(tool, merged(json!({"task": TASK}), &arguments));
        assert_contains(refusal.fails("INVALID_ARGUMENT"), cause);
    }
    assert_eq!(shop.project.mock.count(), 0);
}
