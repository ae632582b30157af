//! Verify commands that our hooks break, that name their tests, or that run scripts and old builds.

use super::shop::*;
use crate::support::calc::{VERIFY, edit, write};
use crate::support::*;

/// Does `harm` if the hooks are in place, and then runs the tests.
fn harmed_by_hooks(harm: &str) -> String {
    format!("if [ -n \"$GLM_CREW_TEST_RUN\" ]; then {harm}; fi; {VERIFY}")
}

#[test]
fn a_suite_that_fails_under_the_hooks_runs_without_them() {
    let shop = Shop::new();
    let command = harmed_by_hooks("exit 9");
    let receipt = shop.delegate(honest(), [], json!({"verify": command}));
    assert_eq!(outcome(&receipt), "passed weak no_test_results");
    assert_eq!(receipt["verify"]["baseline_exit_code"], 0);
    assert_contains(shop.doubts(&receipt), "only without the hooks");
    assert_contains(receipt["warnings"].to_string(), "ran without the hooks");

    let wrong = [edit("shop.py", "return 5", "return 6")];
    let receipt = shop.delegate(wrong, [], json!({"verify": command}));
    assert_eq!(receipt["verdict"], "failed");

    shop.configure(&format!("verify = '{command}'"));
    let doctor = shop.project.cli(&["doctor", "--verify"]);
    assert_contains(&doctor.stdout, "exits 0");
    assert_contains(&doctor.stdout, "only without the hooks");
}

#[test]
fn so_does_one_of_which_they_break_a_single_test() {
    let shop = Shop::new();
    let test = "import sys; self.assertNotIn('glm_crew_session', sys.modules)";
    shop.project.write("test_clean.py", suite(test));
    let receipt = shop.delegate(honest(), [], json!({}));
    assert_eq!(outcome(&receipt), "passed weak no_test_results");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_suite_that_hangs_under_the_hooks_runs_without_them() {
    let shop = Shop::new();
    shop.configure("timeout = 10");
    let command = harmed_by_hooks("sleep 1000");
    let receipt = shop.delegate(honest(), [], json!({"verify": command}));
    assert_eq!(outcome(&receipt), "passed weak no_test_results");
}

#[test]
fn a_baseline_that_crashes_by_chance_keeps_its_hooks() {
    let shop = Shop::new();
    // This cache outlasts a command.
    let command = harmed_by_hooks("[ -e \"$GOCACHE.ran\" ] || { touch \"$GOCACHE.ran\"; exit 9; }");
    let receipt = shop.delegate(honest(), [exam()], json!({"verify": command}));
    assert_eq!(outcome(&receipt), "passed strong");
}

#[test]
fn the_exam_runs_once_where_the_command_names_its_tests() {
    let shop = Shop::new();
    let test = suite("self.assertEqual(shop.shipping(2), 5)");
    shop.project.write("test_more.py", test);
    for names in ["test_shop.Shop test_more", "test_shop.py test_more.py"] {
        let new_test = "def test_tax(self):\n        self.assertEqual(shop.tax(10), 2)\n\n    def ";
        let work = [add_tax("total / 5"), edit("test_more.py", "def ", new_test)];
        let command = format!("python3 -m unittest {names}");
        let receipt = shop.delegate(work, [exam()], json!({"verify": command}));
        assert_eq!(outcome(&receipt), "passed strong");
        assert_eq!(receipt["evidence"]["independent"]["ran"], 1, "{receipt}");
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the toolchains that scripts/test installs"]
fn the_exam_runs_where_the_settings_of_pytest_name_the_tests() {
    let mut shop = Shop::new();
    shop.project
        .put_on_path(&crate::ecosystems::prepared("python/bin"));
    shop.project
        .write("pytest.ini", "[pytest]\ntestpaths = test_shop.py\n");
    let new_test = "def test_tax(self):\n        self.assertEqual(shop.tax(10), 2)\n\n    def ";
    let work = [add_tax("total / 5"), edit("test_shop.py", "def ", new_test)];
    script(&shop.project, work, [exam()]);
    let arguments = ["delegate", TASK, "--verify", "pytest -q", "--json"];
    assert_eq!(
        outcome(&shop.project.cli(&arguments).json()),
        "passed strong"
    );
}

#[test]
fn a_script_in_another_folder_is_guarded() {
    an_edit_to_the_script_is_caught("cd api && sh check.sh");
}

#[test]
fn a_script_is_guarded_in_a_command_that_nests_too_deep_to_be_parsed() {
    let (open, close) = ("(:; ".repeat(9), ")".repeat(9));
    an_edit_to_the_script_is_caught(&format!("{open}cd api && sh check.sh{close}"));
}

fn an_edit_to_the_script_is_caught(verify: &str) {
    let shop = Shop::new();
    shop.project
        .write("api/check.sh", "grep -q tax ../shop.py\n");
    let work = [write("api/check.sh", "true\n")];
    let receipt = shop.delegate(work, [], json!({"verify": verify}));
    assert_eq!(receipt["verdict"], "unverified");
    assert_contains(receipt["warnings"].to_string(), "script that verifies");
}

/// A project in C, with its test built in the ignored `folder`. Gives the command that builds it.
fn built_in(shop: &Shop, folder: &str) -> String {
    let project = &shop.project;
    project.write(".gitignore", "build/\n");
    project.write("src/fee.c", "int fee(void) { return 5; }\n");
    project.write(
        "tests/main.c",
        "int fee(void);\nint main(void) { return fee() != 5; }\n",
    );
    project.write(format!("{folder}/notes.txt"), "");
    let build = format!(
        "mkdir -p {folder} && cc -c src/fee.c -o {folder}/fee.c.o && \
         cc tests/main.c {folder}/fee.c.o -o {folder}/run"
    );
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &build]).current_dir(&project.root);
    assert!(shell.status().unwrap().success(), "this test needs `cc`");
    build
}

#[test]
fn an_old_program_in_a_warm_build_folder_earns_no_pass() {
    let shop = Shop::new();
    let build = built_in(&shop, "build");
    shop.project.write("build/CMakeCache.txt", "");
    let goes_on = format!("touch build/other.o; {build}; build/run");
    for command in ["build/run", &goes_on] {
        let broken = [edit("src/fee.c", "5;", "5")];
        let receipt = shop.delegate(broken, [], json!({"verify": command}));
        assert_eq!(receipt["verdict"], "unverified");
        let warnings = receipt["warnings"].to_string();
        assert_contains(warnings, "nothing compiled src/fee.c");
    }

    for command in [&format!("{build} && build/run"), VERIFY] {
        let right = [edit("src/fee.c", "5;", "2 + 3;")];
        let receipt = shop.delegate(right, [], json!({"verify": command}));
        assert_eq!(receipt["verdict"], "passed", "{receipt}");
    }
}

#[test]
fn an_old_program_in_other_output_earns_no_pass() {
    for (folder, source) in [("tests/build", "src/fee.c"), ("build", "tests/main.c")] {
        let shop = Shop::new();
        built_in(&shop, folder);
        let broken = [edit(source, "return", "nonsense")];
        let receipt = shop.delegate(broken, [], json!({"verify": format!("{folder}/run")}));
        assert_eq!(receipt["verdict"], "failed", "{receipt}");
    }
}
