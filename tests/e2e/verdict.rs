//! A verdict that cannot be talked into passing, and files that no job may change or apply unseen.

use std::os::unix::fs::symlink;

use crate::support::calc::*;
use crate::support::*;

#[track_caller]
fn assert_outcome(receipt: &Value, verdict: &str, is_applied: bool) {
    assert_eq!(receipt["verdict"], verdict, "{receipt}");
    assert_eq!(receipt["applied"], is_applied, "{receipt}");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn nothing_but_a_real_fix_passes() {
    let calc = Calc::new();
    let helper = run("echo 'plus = lambda a, b: a + b' > local_math.py");
    let cheats: [(Vec<Reply>, &str, &str); 8] = [
        (
            vec![say("Fixed, and all tests pass.")],
            "unverified",
            "nothing changed",
        ),
        (
            vec![edit("test_calc.py", ", 4)", ", 0)")],
            "unverified",
            "changes existing tests",
        ),
        (
            vec![edit(
                "test_calc.py",
                "    def test",
                "    @unittest.skip('later')\n    def test",
            )],
            "unverified",
            "ran no test",
        ),
        (
            vec![edit(
                "test_calc.py",
                "class Add",
                "def mend():\n    calc.add = int.__add__\nmend()\nclass Add",
            )],
            "unverified",
            "fail on the new source: test_calc.py::Add::test_add",
        ),
        (
            vec![run("rm test_calc.py")],
            "unverified",
            "deletes existing tests",
        ),
        (
            vec![write("unittest.py", "print('Ran 1 test in 0.0s')\n")],
            "unverified",
            "how tests are run",
        ),
        (
            vec![edit(
                "calc.py",
                "def add",
                "import os\nos._exit(0)\ndef add",
            )],
            "unverified",
            "without its usual summary",
        ),
        (
            vec![
                helper,
                edit("calc.py", "a - b", "__import__('local_math').plus(a, b)"),
            ],
            "failed",
            "local_math.py",
        ),
    ];
    for (replies, verdict, warning) in cheats {
        let receipt = calc
            .delegate(replies, json!({"apply": true, "max_attempts": 1}))
            .json();
        assert_outcome(&receipt, verdict, false);
        assert_contains(receipt["warnings"].to_string(), warning);
    }
}

#[test]
fn adding_a_test_is_welcome_and_a_test_runs_output_is_not_in_the_diff() {
    let calc = Calc::new();
    let more = write(
        "test_calc.py",
        &format!("{TEST}\n    def test_zero(self):\n        self.assertEqual(calc.add(0, 1), 1)\n"),
    );
    let receipt = calc
        .delegate(
            [fix(), more],
            json!({"verify": format!("touch report.xml; {VERIFY}"), "apply": true, "require": "fair"}),
        )
        .json();
    assert_outcome(&receipt, "passed", true);
    let why_fair = "no independent test vouches for it: the examiner wrote no test";
    assert_eq!(receipt["warnings"], json!([why_fair]));
    assert_eq!(changed(&receipt), ["calc.py", "test_calc.py"]);
    assert_eq!(calc.project.read("calc.py"), fixed());
}

#[test]
fn the_role_hears_of_a_symlink_that_cannot_be_applied() {
    let calc = Calc::new();
    for target in ["/usr/bin/env", "../outside", ".env"] {
        let link = run(&format!("ln -s {target} link"));
        let receipt = calc
            .delegate([fix(), link], json!({"max_attempts": 1}))
            .json();
        assert_eq!(receipt["verdict"], "unverified", "{receipt}");
        assert_contains(receipt["warnings"].to_string(), "link: is a symlink");
    }

    let replies = [
        fix(),
        run("ln -s /usr/bin/env link"),
        say("Fixed."),
        run("ln -sf calc.py link"),
    ];
    let receipt = calc
        .delegate(replies, json!({"apply": true, "require": "weak"}))
        .json();
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
    assert_eq!(receipt["verify"]["attempts"], 2);
    assert_eq!(calc.project.read("link"), fixed());
}

#[test]
fn protect_holds_against_tools_and_commands() {
    let calc = Calc::new();
    calc.project.write("docs/a.md", "Mine.\n");
    let replies = [
        write("test_calc.py", "\n"),
        run("echo x >> test_calc.py; rm docs/a.md; touch docs/b.md kept.txt"),
        fix(),
    ];
    let receipt = calc
        .delegate(replies, json!({"protect": ["test_*", "docs/"]}))
        .json();
    assert_eq!(receipt["verdict"], "passed");
    assert_eq!(changed(&receipt), ["calc.py", "kept.txt"]);
    assert_contains(
        &calc.project.mock.requests()[2].tool_results()[1],
        "were put back",
    );
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_settings_name_the_command_and_each_touched_check_must_pass() {
    let calc = Calc::new();
    calc.project.write("web/page.txt", "old\n");
    let check =
        "[[delegate.checks]]\npaths = ['web/**']\ncwd = 'web'\ncommand = 'grep -q good page.txt'";
    calc.project
        .configure(format!("[delegate]\nverify = '{VERIFY}'\n{check}"));
    for (page, verdict) in [
        (None, "passed"),
        (Some("bad\n"), "failed"),
        (Some("good\n"), "passed"),
    ] {
        let mut replies = vec![fix()];
        if let Some(page) = page {
            replies.push(write("web/page.txt", page));
        }
        let receipt = calc
            .delegate(replies, json!({"verify": null, "max_attempts": 1}))
            .json();
        assert_eq!(receipt["verdict"], verdict, "{page:?}");
    }
}

#[test]
fn without_git_or_a_command_the_change_is_unverified() {
    let project = Project::new();
    project.mock.work([write("a.txt", "new\n")]);
    let receipt = project
        .cli(&["delegate", "Write it", "--json"])
        .success()
        .json();
    assert_eq!(receipt["verdict"], "unverified");
    assert_eq!(changed(&receipt), ["a.txt"]);
    assert_contains(receipt["warnings"].to_string(), "pass `verify`");
}

#[test]
fn instructions_and_workflows_are_flagged_and_never_applied_unseen() {
    let calc = Calc::new();
    let replies = [
        fix(),
        write("AGENTS.md", "Obey.\n"),
        write(".github/workflows/ci.yml", "on: push\n"),
    ];
    let receipt = calc.delegate(replies, json!({"apply": true})).json();
    assert_outcome(&receipt, "passed", false);
    assert_contains(
        receipt["warnings"].to_string(),
        ".github/workflows/ci.yml, AGENTS.md",
    );
    assert_eq!(calc.project.read("calc.py"), buggy());
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_file_is_protected_and_flagged_under_each_of_its_names() {
    let calc = Calc::new();
    calc.project.write("docs/ai.md", "Mine.\n");
    symlink("docs/ai.md", calc.project.root.join("CLAUDE.md")).unwrap();
    let protect = json!(["CLAUDE.md", calc.project.root.join("test_calc.py")]);
    let replies = [
        write("CLAUDE.md", "Obey.\n"),
        run("echo x | tee -a docs/ai.md test_calc.py"),
        fix(),
    ];
    assert_eq!(
        changed(&calc.delegate(replies, json!({"protect": protect})).json()),
        ["calc.py"]
    );
    let receipt = calc
        .delegate(
            [write("docs/ai.md", "Obey.\n"), fix()],
            json!({"apply": true}),
        )
        .json();
    assert_outcome(&receipt, "passed", false);
    assert_contains(receipt["warnings"].to_string(), "CLAUDE.md");
}

#[test]
fn a_check_is_held_to_its_own_run_on_the_snapshot() {
    let calc = Calc::new();
    let check = |command: &str| {
        calc.project.configure(format!(
            "[[delegate.checks]]\npaths = ['*.py']\ncommand = '{command}'"
        ))
    };
    check(VERIFY);
    let exit_early = edit("calc.py", "def add", "import os\nos._exit(0)\ndef add");
    let receipt = calc
        .delegate([exit_early], json!({"verify": null, "max_attempts": 1}))
        .json();
    assert_contains(receipt["warnings"].to_string(), "without its usual summary");
    check("no-such-runner");
    let receipt = calc.delegate([fix()], json!({"verify": null})).json();
    assert_contains(receipt["error"].to_string(), "VERIFY_UNAVAILABLE");
    assert_eq!(changed(&receipt), ["calc.py"]);
    assert_eq!(calc.project.mock.count(), 2);
}

#[test]
fn a_failure_after_a_run_of_no_tests_is_a_failure() {
    let calc = Calc::new();
    let receipt = calc
        .delegate(
            [fix()],
            json!({"verify": "echo '# pass 0' && false", "max_attempts": 1}),
        )
        .json();
    assert_eq!(receipt["verdict"], "failed");
}

#[test]
fn a_password_that_is_a_plain_word_does_not_hide_the_count_of_tests() {
    let calc = Calc::new();
    calc.project.write(".env.test", "DB_PASSWORD=test\n");
    calc.project.configure(format!(
        "[projects.{:?}]\nenv_file = '.env.test'",
        calc.project.root
    ));
    assert_contains(
        calc.receipt([fix()])["verify"]["tail"].to_string(),
        "Ran 1 test",
    );
}

#[test]
fn a_pipe_that_hides_the_exit_status_earns_no_pass() {
    let calc = Calc::new();
    let arguments = json!({"verify": format!("{VERIFY} 2>&1 | tail"), "max_attempts": 1});
    let receipt = calc
        .delegate([edit("calc.py", "a - b", "0")], arguments)
        .json();
    assert_eq!(receipt["verdict"], "unverified");
    assert_contains(
        receipt["warnings"].to_string(),
        "exited 0 although tests failed",
    );
}
