//! What is said, before anything is spent, of a baseline that the sandbox breaks.

use super::{assert_passes, delegate};
use crate::support::calc::{Calc, TEST, VERIFY, fix, write};
use crate::support::*;

/// A project whose one test begins with `line`.
pub(super) fn needing(line: &str) -> Project {
    let project = Calc::new().project;
    let line = format!("{line}\n        self.assertEqual");
    project.write("test_calc.py", TEST.replace("self.assertEqual", &line));
    project
}

pub(super) fn doctor(project: &Project) -> Run {
    project.cli(&["doctor", "--verify", VERIFY])
}

#[test]
fn a_withheld_file_that_every_test_needs_stops_the_job_until_it_is_included() {
    let project = needing("open('.env.test')");
    project.write(".env.test", "MODE=test\n");
    project.write("local_notes", "");
    project.commit_all();
    let report = doctor(&project).exits(1).stdout;
    for part in [
        "like secrets: .env.test",
        "git: local_notes",
        "[delegate] include",
    ] {
        assert_contains(&report, part);
    }
    assert_lacks(&report, "network");
    let refusal = delegate(&project, VERIFY, [fix()]).fails("VERIFY_UNAVAILABLE");
    assert_contains(refusal, "[delegate] include");
    assert_eq!(project.mock.count(), 0);

    project.configure("[delegate]\ninclude = ['.env.test']");
    assert_passes(delegate(&project, VERIFY, [fix()]), &["calc.py"]);
}

#[test]
fn a_likely_cause_is_a_warning_with_the_narrowest_setting() {
    for (line, setting) in [
        ("open('local_data.csv')", "[delegate] include"),
        ("open('../shared/rates.csv')", "[sandbox] readable"),
        (
            "__import__('socket').create_connection(('127.0.0.1', 5432))",
            "ports = [5432]",
        ),
    ] {
        let project = needing(line);
        project.write("local_data.csv", "");
        project.write(project.root.with_file_name("shared").join("rates.csv"), "");
        let receipt = delegate(&project, VERIFY, [fix()]).json();
        let warnings = receipt["warnings"].to_string();
        assert_contains(&warnings, setting);
        assert_lacks(&warnings, "network = true");
    }
}

#[test]
fn the_doctor_foresees_the_database_behind_missing_settings() {
    let project = Calc::new().project;
    project.write(
        "test_calc.py",
        "raise SystemError('SECRET_KEY is required')",
    );
    project.write(".env", "");
    project.write("compose.yml", "services:\n  db:\n    image: postgres:18\n");
    let report = doctor(&project).exits(1).stdout;
    assert_contains(&report, "the copy lacks `.env`");
    assert_contains(&report, "starts postgres");
}

#[test]
fn the_doctor_blames_the_sandbox_for_no_ordinary_failure() {
    let project = needing("import nowhere");
    assert_contains(
        doctor(&project).exits(1).stdout,
        "nothing points at the sandbox",
    );
    project.write("test_calc.py", TEST.replace(", 4)", ", 0)"));
    assert_contains(doctor(&project).success().stdout, "exits 0");
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn excluded_files_are_not_copied_and_not_deleted() {
    let project = Project::new();
    let film = project.write("assets/film.mov", "");
    project.commit_all();
    let film = std::fs::File::options().write(true).open(film).unwrap();
    film.set_len(3 << 30).unwrap();
    let refusal = delegate(&project, "true", []).fails("INVALID_ARGUMENT");
    assert_contains(refusal, "[delegate] exclude");
    project.configure("[delegate]\nexclude = ['assets/']");
    assert_passes(
        delegate(&project, "test ! -e assets", [write("new", "")]),
        &["new"],
    );
}

#[test]
#[ignore = "needs the toolchains that scripts/test installs"]
fn a_pinned_pnpm_that_is_not_installed_is_refused_before_any_request() {
    let mut project = Project::new();
    let tools = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("ecosystems/node");
    project.put_on_path(&tools.join("node_modules/.bin"));
    let package = json!({"packageManager": "pnpm@10.0.0", "scripts": {"test": "true"}});
    project.write("package.json", package.to_string());
    let refusal = delegate(&project, "pnpm test", [write("new", "")]);
    assert_contains(refusal.fails("VERIFY_UNAVAILABLE"), "pnpm");
    assert_eq!(project.mock.count(), 0);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn slips_in_the_settings_are_named() {
    let project = needing("pass");
    for (settings, advice) in [
        ("[delegate]\nports = [1]", "goes under [projects."),
        (
            "[delegate.services]\ncommand = 'a'",
            "write [[delegate.services]]",
        ),
        ("[projects.'/']\nports = ['1']", "the number of a port"),
        ("[projects.shop]\nports = [1]", "write the whole path"),
        ("[delegate]\nenv = { 'A B' = '' }", "the name of a variable"),
        (
            "[delegate]\nexclude = ['calc.py']",
            "Take it out of `[delegate] exclude`",
        ),
        ("[sandbox]\nreadable = ['../nowhere']", "does not exist"),
        (
            "[[delegate.services]]\ncommand = 'true'\nready = 'nowhere'\ntimeout = 5",
            "nowhere: command not found",
        ),
    ] {
        project.configure(settings);
        assert_contains(doctor(&project).stdout, advice);
    }
}
