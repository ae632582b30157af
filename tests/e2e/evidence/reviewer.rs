//! A reviewer that reads the project, and shows a regression with a test.

use super::shop::*;
use crate::support::calc::{VERIFY, changed, edit};
use crate::support::*;

fn review() -> Vec<Reply> {
    let test = suite("self.assertEqual(shop.shipping(-1), 5)");
    let finding = json!({"path": "shop.py", "line": 2, "severity": "low", "text": "Refunds ship free.", "test": "test_review.py"});
    vec![
        call(
            "try_test",
            json!({"path": "test_review.py", "content": test}),
        ),
        call("report_finding", finding),
        say("DONE"),
    ]
}

const FREE: &str = "return 0 if abs(total) != total or total == 50 else 5";

#[test]
fn a_regression_that_is_shown_stays_open_until_its_test_passes() {
    let shop = Shop::new();
    shop.project.write(
        "test_free.py",
        suite("self.assertEqual(shop.shipping(50), 0)"),
    );
    shop.configure("exam = false");
    let mended = edit("shop.py", "abs(total) != total or ", "");
    for (answer, expected) in [
        (vec![], "passed weak review_open"),
        (vec![mended], "passed fair"),
    ] {
        let mut replies = vec![edit("shop.py", "return 5", FREE), say("Done.")];
        replies.extend(review().into_iter().chain(answer));
        replies.extend([say("Disputed: it is fine."), say("APPROVED")]);
        shop.project.mock.play(replies);
        let arguments = json!({"task": "50 ships free", "verify": VERIFY, "max_attempts": 1});
        let receipt = shop.client.call("glm_delegate", arguments).json();
        assert_eq!(outcome(&receipt), expected);
        assert_eq!(changed(&receipt), ["shop.py"]);
    }
    assert_contains(shop.sent(false), "test_review.py::Shop::test_it: Failed");
}

#[test]
fn the_review_of_a_check_can_try_a_test_too() {
    let shop = Shop::new();
    shop.project
        .write("shop.py", format!("def shipping(total):\n    {FREE}\n"));
    shop.project.write(
        "test_free.py",
        suite("self.assertEqual(shop.shipping(50), 0)"),
    );
    shop.project.mock.play(review());
    let receipt = shop
        .client
        .call("glm_check", json!({"verify": VERIFY}))
        .json();
    assert_eq!(outcome(&receipt), "passed weak review_open");
    assert_contains(shop.doubts(&receipt), "shop.shipping(-1)");
    assert!(!shop.project.exists("test_review.py"));
}
