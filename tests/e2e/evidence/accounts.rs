//! The lines that nothing vouches for, and what a change takes away.

use super::shop::*;
use crate::support::calc::{edit, write};
use crate::support::*;

#[test]
fn a_branch_that_no_independent_test_runs_is_left_to_read() {
    let shop = Shop::new();
    let code = "def tax(total):\n    if total < 0:\n        raise ValueErorr\n    return total / 5\n\n\ndef shipping";
    let work = [edit("shop.py", "def shipping", code), tax_test()];
    let receipt = shop.delegate(work, [exam()], json!({"apply": true}));
    assert_eq!(outcome(&receipt), "passed fair");
    assert_eq!(
        receipt["evidence"]["unproven"],
        json!(["shop.py:2", "shop.py:3"])
    );
    assert_eq!(receipt["evidence"]["lines"]["unproven"], 2);
    assert_eq!(receipt["verify"]["tests"], 2);
    assert_eq!(receipt["applied"], false);
    assert_contains(shop.doubts(&receipt), "3 +        raise ValueErorr");
    assert_contains(
        shop.sent(false),
        "shop.py:3: no test of the change runs this",
    );
    assert_contains(shop.sent(false), "`total < 0` has `<=`");
}

#[test]
fn a_requirement_without_a_passing_test_keeps_the_work_from_strong() {
    let shop = Shop::new();
    let note = |text, test| call("note_requirement", json!({"text": text, "tests": [test]}));
    let exam = [
        exam(),
        note("A fifth", "Shop.test_it"),
        note("Rounded", "test_never_written"),
    ];
    let receipt = shop.delegate(honest(), exam, json!({}));
    assert_eq!(outcome(&receipt), "passed fair");
    assert_eq!(
        receipt["evidence"]["requirements"],
        json!({"checked": 1, "of": 2})
    );
    assert_contains(shop.doubts(&receipt), "requirement:\n    Rounded");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_setting_is_vouched_for_only_if_an_independent_test_misses_that_line() {
    let shop = Shop::new();
    shop.project
        .write("rates.ini", "[rates]\ntax = 4\n\nfee = 1\n");
    let read = "def tax(total):\n    import configparser\n    rates = configparser.ConfigParser()\n    \
                rates.read('rates.ini')\n    return total / rates.getint('rates', 'tax')\n\n\ndef shipping";
    let work = [
        edit("shop.py", "def shipping", read),
        write("rates.ini", "[rates]\ntax = 5\n\nfee = 2\n"),
        tax_test(),
    ];
    let receipt = shop.delegate(work, [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed fair");
    assert_eq!(receipt["evidence"]["unproven"], json!(["rates.ini:4"]));
}

#[test]
fn a_name_that_is_still_used_elsewhere_is_a_doubt_at_that_use() {
    let shop = Shop::new();
    shop.project
        .write("rules.py", "def _limit():\n    return 1\n");
    shop.project.write("main.py", "from rules import _limit\n");
    let work = honest().into_iter().chain([write("rules.py", "")]);
    let receipt = shop.delegate(work, [exam()], json!({"max_attempts": 1}));
    assert_eq!(
        receipt["evidence"]["doubts"],
        json!([{"code": "removed", "at": "main.py:1"}])
    );
}

#[test]
fn a_test_command_that_updates_its_snapshots_proves_nothing() {
    let shop = Shop::new();
    shop.project.write("shipping.golden", "5");
    let update = "open('shipping.golden', 'w').write(str(shop.shipping(1)))";
    shop.project.write("test_shop.py", suite(update));
    let dearer = || edit("shop.py", "return 5", "return 6");
    for work in [
        vec![dearer()],
        vec![dearer(), write("shipping.golden", "6")],
    ] {
        let receipt = shop.delegate(work, [], json!({"max_attempts": 1}));
        assert_eq!(outcome(&receipt), "unverified weak tests_changed");
    }
}

#[test]
fn a_large_file_of_code_is_attached_by_its_outline_and_its_likely_parts() {
    let shop = Shop::new();
    let spare = |number| format!("def spare_{number}():\n    return 'body {number}'\n\n\n");
    shop.project
        .write("large.py", (0..800).map(spare).collect::<String>());
    let arguments = json!({"task": "Explain spare_400", "files": ["large.py"], "max_attempts": 1});
    shop.delegate([], [], arguments);
    assert_contains(shop.sent(false), "'body 400'");
    assert_lacks(shop.sent(false), "'body 401'");
}

#[test]
fn a_new_test_of_what_stays_the_same_can_catch_a_slip() {
    let shop = Shop::new();
    let test = |name, line| write(name, &suite(line));
    let work = [
        edit("shop.py", "return 5", "return 0 if total > 50 else 5"),
        test("test_free.py", "self.assertEqual(shop.shipping(51), 0)"),
        test("test_same.py", "self.assertEqual(shop.shipping(50), 5)"),
    ];
    let both = "self.assertEqual([shop.shipping(1), shop.shipping(99)], [5, 0])";
    let receipt = shop.delegate(work, [test("test_exam.py", both)], json!({}));
    assert_eq!(outcome(&receipt), "passed strong", "{receipt}");
}

#[test]
fn without_results_for_each_test_the_diff_alone_still_tells() {
    let shop = Shop::new();
    let work = [write("shop.py", "def tax(total):\n    return 1\n")];
    let receipt = shop.delegate(work, [], json!({"verify": "true", "max_attempts": 1}));
    assert_contains(outcome(&receipt), "removed");
    assert_eq!(
        receipt["evidence"]["lines"],
        json!({"changed": 2, "unproven": 2})
    );
}
