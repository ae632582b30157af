//! What gets its answer before anything is paid for.

use super::*;

#[track_caller]
fn assert_refused(project: &Project, arguments: &[&str], cause: &str) {
    let run = project.cli(&[&["check", "--task", "Add tax"], arguments].concat());
    assert_contains(run.exits(1).stderr, cause);
    assert_eq!(project.mock.requests().len(), 0);
}

#[test]
fn no_git_no_command_and_no_such_commit() {
    let project = Project::new();
    project.write("notes.txt", "one\n");
    assert_refused(&project, &[], "git init");
    project.commit_all();
    assert_contains(project.cli(&["check"]).success().stdout, "nothing to check");
    project.write("notes.txt", "two\n");
    assert_refused(&project, &[], "no test command");
    assert_refused(&project, &["mian..HEAD"], "git knows no commit `mian`");
    assert_refused(&project, &["--diff=--output=x"], "git knows no commit");
    assert_refused(&project, &["task-1"], "job verify task-1");
}

#[test]
fn unresolved_conflicts() {
    let project = Shop::new().project;
    project.git(&["switch", "--quiet", "--create", "topic"]);
    project.write("shop.py", SHIPPING.replace('5', "6"));
    commit(&project, "Six");
    project.git(&["switch", "--quiet", "-"]);
    project.write("shop.py", SHIPPING.replace('5', "7"));
    commit(&project, "Seven");
    Run::of(project.program("git").args(["merge", "topic"]), "").exits(1);
    assert_refused(&project, &[], "unresolved conflicts in shop.py");
    project.git(&["add", "shop.py"]);
    assert_refused(&project, &["staged"], "shop.py:2 has the markers");
}

#[test]
fn a_suite_that_was_failing_already() {
    let shop = Shop::new();
    let project = &shop.project;
    project.write("test_old.py", suite("self.fail()"));
    commit(project, "Fail");
    add_tax(project, "total / 5", Some(GOOD_TEST));
    let page = project
        .cli(&["check", "--task", "Add tax", "--verify", VERIFY])
        .exits(1)
        .stdout;
    assert_contains(&page, "was failing already");
    assert_contains(&page, "known_failures");
    assert_eq!(project.mock.requests().len(), 0);

    shop.configure("known_failures = ['test_old.py']");
    assert_eq!(checked(project, &[]), "0 passed fair");
}
