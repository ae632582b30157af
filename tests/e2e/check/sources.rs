//! Which change is checked, and on what.

use super::*;

#[test]
fn uncommitted_work_is_graded_and_left_as_it_is() {
    let Shop { project, client } = Shop::new();
    add_tax(&project, "total / 5", Some(GOOD_TEST));
    project.write(".env", "TOKEN=made-up-secret\n");
    project.write("node_modules/left/index.js", "1\n");
    let before = project.git(&["status", "--porcelain", "--ignored"]);

    let receipt = check(&project, &["--format", "json"]).success().json();
    assert_eq!(outcome(&receipt), "passed fair");
    assert_eq!(receipt["files"].as_array().unwrap().len(), 2);
    assert_contains(receipt["warnings"].to_string(), "offline");
    assert_eq!(project.mock.requests().len(), 0);

    // Nothing that writes a job's diff, or takes one out, may touch the user's own.
    for arguments in [json!({}), json!({"undo": true}), json!({"branch": "b"})] {
        let arguments = merged(json!({"job_id": receipt["job_id"]}), &arguments);
        assert_contains(client.call("glm_apply", arguments).text(), "only checked");
    }
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), before);
}

#[test]
fn what_is_staged_is_graded_without_the_rest() {
    let project = Shop::new().project;
    add_tax(&project, "total / 5", Some(GOOD_TEST));
    project.git(&["add", "shop.py"]);
    assert_eq!(checked(&project, &["staged"]), "1 passed weak no_effect");
    project.git(&["add", "test_tax.py"]);
    project.write("shop.py", "broken(");
    assert_eq!(checked(&project, &["staged"]), "0 passed fair");
}

#[test]
fn a_commit_is_graded_on_its_own_parent() {
    let project = Shop::new().project;
    add_tax(&project, "total / 5", Some(GOOD_TEST));
    commit(&project, "Add tax");
    project.git(&["rm", "--quiet", "test_shop.py"]);
    project.write("shop.py", "broken(");
    commit(&project, "Break it all");
    assert_eq!(checked(&project, &["HEAD~1^!"]), "0 passed fair");
}

#[test]
fn the_diff_decides_the_intent() {
    let project = Shop::new().project;
    project.write("README.md", "Sells tea.\n");
    project.write("shop.py", format!("# Prices.\n{SHIPPING}"));
    assert_eq!(checked(&project, &[]), "0 passed fair");
    project.write(
        "test_more.py",
        suite("self.assertEqual(shop.shipping(9), 5)"),
    );
    assert_eq!(checked(&project, &[]), "0 passed fair");
    project.write("shop.py", SHIPPING.replace('5', "2 + 3"));
    assert_eq!(checked(&project, &[]), "1 passed weak no_effect");
    assert_eq!(
        checked(&project, &["--require", "weak"]),
        "0 passed weak no_effect"
    );
    assert_eq!(
        checked(&project, &["--intent", "refactor"]),
        "0 passed fair"
    );
    assert_eq!(
        checked(&project, &["--intent", "other"]),
        "1 passed weak untested_change"
    );
}

#[test]
fn line_ends_that_git_converts_are_no_change() {
    let project = Shop::new().project;
    project.git(&["config", "core.autocrlf", "true"]);
    project.write("shop.py", SHIPPING.replace('\n', "\r\n"));
    assert_contains(check(&project, &[]).success().stdout, "nothing to check");
}

#[test]
fn a_second_check_takes_the_baseline_of_the_first() {
    let project = Shop::new().project;
    let stamped = "self.fail(__import__('uuid').uuid4().hex)";
    project.write("test_stamp.py", suite(stamped));
    commit(&project, "Fail differently each time");
    let kept = |formula| {
        add_tax(&project, formula, Some(GOOD_TEST));
        check(&project, &[]).exits(1);
        let files = ignore::Walk::new(project.home.join("kept")).flatten();
        let files = files.filter(|file| file.path().parent().unwrap().ends_with("baselines"));
        Vec::from_iter(files.map(|file| project.read(file.path())))
    };
    let first = kept("total / 5");
    assert_eq!(first.len(), 1);
    assert_eq!(kept("total * 0.2"), first);
}

#[test]
fn a_branch_does_not_choose_how_it_is_checked() {
    let project = Shop::new().project;
    project.cli(&["trust"]).success();
    let settings = |command| format!("[delegate]\nverify = \"{command}\"\n");
    project.write(".glm-crew/config.toml", settings(VERIFY));
    commit(&project, "Say how to test");
    project.git(&["branch", "start"]);
    project.git(&["switch", "--quiet", "--create", "topic"]);
    add_tax(&project, "total / 5", Some("self.fail()"));
    project.write(".glm-crew/config.toml", settings("true"));
    project.write(".glm-crew/roles/review.wasm", "no component");
    commit(&project, "Add tax");

    for (checked_out, diff) in [("topic", "start"), ("topic", "HEAD^!"), ("start", "topic")] {
        project.git(&["switch", "--quiet", checked_out]);
        let receipt = project.cli(&["check", diff, "--json"]).exits(1).json();
        assert_eq!(receipt["verify"]["command"], VERIFY, "{diff}");
        assert_eq!(receipt["verdict"], "failed");
    }
    project.git(&["merge", "--quiet", "--squash", "topic"]);
    let receipt = project.cli(&["check", "staged", "--json"]).exits(1).json();
    assert_eq!(receipt["verify"]["command"], VERIFY);
}

#[test]
fn a_branch_does_not_choose_the_command_that_is_guessed() {
    let project = Project::new();
    project.write("Makefile", "test:\n\ttest -f tea\n");
    project.write("tea", "");
    project.commit_all();
    project.git(&["rm", "--quiet", "tea", "Makefile"]);
    project.write("package.json", r#"{"scripts": {"test": "true"}}"#);
    commit(&project, "Add tax");
    let receipt = project
        .cli(&["check", "HEAD^!", "--offline", "--json"])
        .exits(1)
        .json();
    assert_eq!(receipt["verify"]["command"], "make test");
    assert_eq!(receipt["verdict"], "failed");
}

#[test]
fn a_branch_cannot_take_its_code_out_of_the_check() {
    for attributes in ["*.py filter=x\n", "* filter=x\n"] {
        let project = Shop::new().project;
        project.write("shop.py", "broken(");
        project.write(".gitattributes", attributes);
        commit(&project, "Tidy");
        let run = check(&project, &["HEAD^!"]).exits(1);
        assert_contains(run.stdout + &run.stderr, "since");
    }
}

#[test]
fn a_branch_cannot_bend_the_hidden_tests() {
    let project = Shop::new().project;
    project.write("test_accept.py", suite("self.assertEqual(shop.tax(35), 7)"));
    commit(&project, "Say what is wanted");
    add_tax(&project, "2", Some(GOOD_TEST));
    project.write("test_accept.py", suite(GOOD_TEST));
    commit(&project, "Add tax");
    let page = check(&project, &["--hidden", "test_accept.py", "HEAD^!"]).exits(1);
    assert_contains(&page.stdout, "independent_failed");
    assert_contains(&page.stdout, "ran as it was before");
}

#[test]
fn a_topic_is_checked_itself_also_when_main_has_moved_on() {
    let project = Shop::new().project;
    project.git(&["branch", "--move", "main"]);
    project.git(&["switch", "--quiet", "--create", "topic"]);
    add_tax(&project, "total / 5", Some(IDLE_TEST));
    commit(&project, "Add tax");
    project.git(&["switch", "--quiet", "main"]);
    project.write("README.md", "Sells tea.\n");
    commit(&project, "Say what it is");
    let expected = "1 passed weak untested_change";
    assert_eq!(checked(&project, &["topic"]), expected);
    project.git(&["switch", "--quiet", "topic"]);
    assert_eq!(checked(&project, &["main"]), expected);
}
