//! What the project's own linter newly reports.

use super::shop::*;
use crate::support::calc::write;
use crate::support::*;

const LINT: &str = r#"lint = ["! grep -Hn TODO *.py | sed 's/:# / /' | grep ."]"#;

#[test]
fn only_a_new_finding_is_a_doubt() {
    let shop = Shop::new();
    shop.project.write("old.py", "# TODO one\n");
    shop.configure(LINT);
    let moved = write("old.py", "\n\n# TODO one\n");
    let receipt = shop.delegate(honest().into_iter().chain([moved]), [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed strong");

    let more = write("old.py", "# TODO one\n# TODO two\n");
    let receipt = shop.delegate(honest().into_iter().chain([more]), [exam()], json!({}));
    assert_eq!(
        receipt["evidence"]["doubts"],
        json!([{"code": "lint", "at": "old.py:2"}])
    );
    assert_contains(shop.sent(false), "now reports: TODO two");
}

#[test]
fn a_linter_that_is_set_up_and_missing_is_a_note_unless_it_is_turned_off() {
    let shop = Shop::new();
    shop.project.write(".golangci.yml", "");
    let work = || honest().into_iter().chain([write("doc.go", "// Shop.\n")]);
    let receipt = shop.delegate(work(), [exam()], json!({}));
    assert_eq!(outcome(&receipt), "passed strong");
    assert_contains(shop.doubts(&receipt), "`golangci-lint` could not be used");

    shop.configure("lint = []");
    let receipt = shop.delegate(work(), [exam()], json!({}));
    assert_lacks(shop.doubts(&receipt), "golangci");
}
