//! Machines and projects that lack something, and what each is told before anything is paid for.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::advice::{doctor, needing};
use super::delegate;
use crate::evidence::shop::{Shop, outcome, suite};
use crate::sandbox::as_ordinary_user;
use crate::support::calc::{VERIFY, fix};
use crate::support::*;

#[test]
fn a_declared_package_that_is_not_installed_stops_the_job() {
    let project = needing("import left_pad");
    project.write("requirements.txt", "left-pad==1\n");
    let refusal = delegate(&project, VERIFY, [fix()]).fails("VERIFY_UNAVAILABLE");
    assert_contains(refusal, "the package `left-pad`, which is not installed");
    assert_eq!(project.mock.count(), 0);
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn tests_that_need_a_socket_are_refused_with_a_lasting_cure_where_there_is_none() {
    let project = needing("__import__('socket').socket().bind(('127.0.0.1', 0))");
    let run = |arguments: &[&str]| Run::of(as_ordinary_user(&project, false).args(arguments), "");
    assert_contains(run(&["doctor"]).stdout, "/etc/apparmor.d/glm-crew");
    let refusal = run(&["delegate", "Do it", "--verify", VERIFY]).exits(1);
    assert_contains(refusal.text(), "apparmor_parser");
    assert_eq!(project.mock.count(), 0);
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn build_output_that_the_user_cannot_read_is_left_out() {
    let project = Shop::new().project;
    project.write(".gitignore", "dist\n__pycache__\n");
    project.write("pyproject.toml", "");
    project.write("dist/kept", "");
    let closed = project.write("dist/closed/file", "");
    let close =
        |mode| fs::set_permissions(closed.parent().unwrap(), PermissionsExt::from_mode(mode));
    close(0o000).unwrap();
    for has_namespaces in [true, false] {
        let mut command = as_ordinary_user(&project, has_namespaces);
        Run::of(
            command.args(["doctor", "--verify", "test -e dist/kept"]),
            "",
        )
        .success();
    }
    close(0o700).unwrap();
}

#[test]
fn the_doctor_names_what_it_runs_and_shows_the_cause_before_a_long_trace() {
    let project = Project::new();
    let script = "test -d \"$TMPDIR\" && echo 'Error: no such table'; seq 900; exit 1";
    // A log hears nothing of the first five seconds.
    project.write("test.sh", format!("sleep 3; {script}"));
    let report = project.cli(&["doctor", "--verify", "sh test.sh"]).exits(1);
    assert_contains(report.stderr, "Running: `sh test.sh`");
    assert_contains(report.stdout, "Error: no such table");
    assert_contains(doctor(&needing("pass")).stdout, "test_calc.py::");
}

#[test]
fn a_suite_that_fails_only_in_ci_is_told_the_setting_that_cures_it() {
    let project = Project::new();
    let doctor = || project.cli(&["doctor", "--verify", "test -z \"$CI\""]);
    let cure = "env = { CI = \"\" }";
    assert_contains(doctor().exits(1).stdout, cure);
    project.configure(format!("[delegate]\n{cure}"));
    doctor().success();
}

#[test]
fn a_test_whose_name_differs_in_each_run_is_known_as_the_same() {
    let project = Shop::new().project;
    let named_by_chance = |line: &str| {
        suite(line)
            + "\n\nimport time\nsetattr(Shop, f'test_{time.time_ns()}', Shop.test_it)\ndel Shop.test_it\n"
    };
    project.write("test_shop.py", named_by_chance("shop.shipping(1)"));
    project.commit_all();
    project.write("shop.py", "def shipping(total):\n    return 6\n");
    let test = named_by_chance("self.assertEqual(shop.shipping(1), 6)");
    project.write("test_dearer.py", test);
    let receipt = project.cli(&["check", "--offline", "--json"]).json();
    assert_eq!(outcome(&receipt), "passed fair", "{receipt}");
}

#[test]
fn a_test_that_the_change_replaces_is_told_from_one_named_by_chance() {
    let random = "''.join(__import__('random').choices('ghijklmnop', k=20))";
    for (name, expected) in [("shop.RATE", "weak"), (random, "fair")] {
        let project = Shop::new().project;
        let source =
            |rate, fee| format!("RATE = '{rate}'\n\n\ndef shipping(total):\n    return {fee}\n");
        let made = format!("\n\nsetattr(Shop, 'test_' + {name}, Shop.test_it)\n");
        project.write("test_shop.py", suite("shop.shipping(1)") + &made);
        project.write("shop.py", source("gbp", 5));
        project.commit_all();
        project.write("shop.py", source("usd", 6));
        let test = suite("self.assertEqual((shop.shipping(1), shop.RATE), (6, 'usd'))");
        project.write("test_dearer.py", test);
        let receipt = project.cli(&["check", "--offline", "--json"]).json();
        assert_eq!(receipt["evidence"]["grade"], expected, "{receipt}");
    }
}

#[test]
fn a_change_cannot_steer_the_guess_by_deleting_tests() {
    let project = Shop::new().project;
    let deleted = project.write("tests/test_more.py", suite("pass"));
    project.commit_all();
    fs::remove_dir_all(deleted.parent().unwrap()).unwrap();
    let receipt = project.cli(&["check", "--offline", "--json"]).json();
    assert_contains(receipt["verify"]["command"].to_string(), "-s tests");
}

#[test]
fn tests_can_commit_and_use_a_python_that_lies_anywhere() {
    let project = Project::new();
    project.write(".gitignore", ".venv\n");
    let install = "mkdir -p ~/tools/bin && cp /usr/bin/python3 ~/tools/bin && \
                   ~/tools/bin/python3 -m venv --without-pip .venv";
    Run::of(project.program("sh").args(["-ec", install]), "").success();
    let command =
        ".venv/bin/python -c pass && cd $TMPDIR && git init -q && git commit --allow-empty -m One";
    project.cli(&["doctor", "--verify", command]).success();
}

#[test]
fn a_linked_worktree_has_its_history_only_if_that_is_included() {
    let project = Shop::new().project;
    project.commit_all();
    project.git(&["commit", "--allow-empty", "-m", "Second"]);
    project.git(&["worktree", "add", "../topic"]);
    let doctor = || {
        let mut command = project.command(&["doctor", "--verify", "git log HEAD^"]);
        Run::of(command.current_dir(project.root.join("../topic")), "")
    };
    doctor().exits(1);
    project.configure("[delegate]\ninclude = ['.git']");
    doctor().success();
}

#[test]
fn another_projects_python_environment_cannot_be_read() {
    let project = Project::new();
    let plant = "for kept in .cache/pypoetry/virtualenvs .local/share/virtualenvs; do \
                 mkdir -p ~/$kept/other && cd ~/$kept/other && touch pyvenv.cfg .project && \
                 echo planted | tee pip.conf >../seen; done; echo ~";
    let home = Run::of(project.program("sh").args(["-ec", plant]), "").stdout;
    for kept in [".cache/pypoetry/virtualenvs", ".local/share/virtualenvs"] {
        let folder = format!("{}/{kept}", home.trim());
        let command = format!("cat {folder}/seen && ! cat {folder}/other/pip.conf");
        project.cli(&["doctor", "--verify", &command]).success();
    }
}

#[test]
#[ignore = "needs the toolchains that scripts/test installs"]
fn npm_is_given_no_setting_that_it_would_warn_of() {
    let project = Project::new();
    project.write(
        "package.json",
        r#"{"scripts": {"test": "env | grep ^npm_config"}}"#,
    );
    let report = project.cli(&["doctor", "--verify"]).stdout;
    assert_contains(&report, "npm_config_offline");
    assert_lacks(&report, "npm warn");
    assert_lacks(&report, "verify_deps");
}

#[cfg(target_os = "linux")]
#[test]
fn the_key_is_not_among_the_variables_that_other_processes_can_read() {
    let mut project = Project::new();
    project.set("OTHER_TOKEN", "made-up-token");
    let _client = project.serve();
    let servers = project.processes();
    assert_eq!(servers.len(), 1);
    let variables = fs::read(format!("/proc/{}/environ", servers[0])).unwrap();
    let variables = String::from_utf8_lossy(&variables);
    assert_contains(&variables, "OTHER_TOKEN=\0");
    assert_lacks(&variables, KEY);
}
