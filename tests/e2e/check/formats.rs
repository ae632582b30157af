//! How a check shows its doubts.

use super::*;

fn with_an_idle_test() -> Project {
    let project = Shop::new().project;
    add_tax(&project, "total / 5", Some(IDLE_TEST));
    project
}

#[test]
fn a_person_sees_each_doubt_at_its_lines() {
    let mut project = with_an_idle_test();
    let expected = "\
error[untested_change]: no test fails when `tax` does nothing and returns a default
 --> shop.py:5
3 | +
4 | +
5 | +def tax(total):
6 | +    return total / 5
  = help: add a test that fails without these lines
";
    let page = check(&project, &[]).exits(1).stdout;
    assert!(page.starts_with(expected), "{page}");
    assert_contains(
        page,
        "weak: 1 problem\n  Checked what is uncommitted. It has 2 files",
    );
    project.set("CLICOLOR_FORCE", "1");
    assert_contains(check(&project, &[]).stdout, "\u{1b}[32m+def tax");
}

#[test]
fn a_pull_request_gets_paths_from_the_top_of_the_repository() {
    let mut project = Project::new();
    project.write("api/shop.py", SHIPPING);
    project.write("api/test_shop.py", suite("shop.shipping(1)"));
    project.commit_all();
    project.root.push("api");
    let root = project.root.clone();
    project.set("PROJECT_ROOT", root);
    add_tax(&project, "total / 5", Some(IDLE_TEST));

    let lines = check(&project, &["--format", "github"]).exits(1).stdout;
    assert_contains(&lines, "::error file=api/shop.py,line=5,endLine=6,title=");
    assert!(lines.lines().all(|line| line.starts_with("::")), "{lines}");
    let comment = check(&project, &["--format", "markdown"]).exits(1).stdout;
    assert_contains(&comment, "### `untested_change` at `api/shop.py:5`");
    assert_contains(&comment, "```diff\n+\n+\n+def tax(total):");
}

#[test]
fn the_page_marks_the_doubt_and_offers_only_a_follow_up() {
    let project = with_an_idle_test();
    check(&project, &[]).exits(1);
    let job = Page::start(&project).get("jobs/task-1");
    assert_eq!(job["details"]["marks"][0]["lines"], json!([5, 6]));
    assert_eq!(job["details"]["actions"], json!(["follow_up"]));
    assert_eq!(job["applied"], false);
}
