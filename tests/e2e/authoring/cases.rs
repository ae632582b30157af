//! `role test`: cases that are written by hand, and cases that are made from jobs.

use super::author;
use crate::support::*;

const CASE: &str = r#"task = """
Check
this"""

[[replies]]
expect.system = ["You review SQL."]
expect.last = ["Check\nthis"]
text = "Fine."
"#;

#[test]
fn a_case_passes_however_it_was_saved() {
    let project = author();
    project.write("cases/plain.toml", CASE);
    project.write(
        "cases/from windows.TOML",
        format!("\u{feff}{}", CASE.replace('\n', "\r\n")),
    );
    assert_contains(
        project.cli(&["role", "test", "sql.md"]).success().stdout,
        "2 passed, 0 failed",
    );
}

#[test]
fn each_kind_of_mismatch_fails_with_expected_against_actual() {
    let project = author();
    let delegated = "project.'a.py' = 'one'\nreplies = [{ text = 'Done.' }]\nmax_attempts = 0";
    for (case, expected, actual) in [
        (
            "replies = [{ text = 'a', expect.system = ['Python'] }]",
            "to contain \"Python\"",
            "You review SQL.",
        ),
        (
            "replies = [{ text = 'a', expect.last = ['SQL'] }]",
            "to contain \"SQL\"",
            "Check it",
        ),
        (
            "replies = [{ text = 'a', expect.contains = ['Python'] }]",
            "to contain \"Python\"",
            "You review SQL.",
        ),
        (
            "replies = [{ text = 'a', expect.lacks = ['SQL'] }]",
            "not to contain \"SQL\"",
            "You review SQL.",
        ),
        (
            "replies = [{ text = 'a', expect.tools = ['run'] }]",
            "[\"run\"]",
            "[]",
        ),
        ("replies = [{ text = 'a', expect.messages = 3 }]", "3", "2"),
        (
            "review_cycles = 1\nreplies = [{ text = 'a' }, { text = 'APPROVED', \
             expect.extends_previous = true }]",
            "true",
            "false",
        ),
        ("replies = [{ text = 'a', times = 2 }]", "2", "1"),
        (
            "expect.text = ['a']",
            "none, as the case has no more [[replies]]",
            "Check it",
        ),
        (
            "replies = [{ text = 'yes' }]\nexpect.text = ['no']",
            "to contain \"no\"",
            "yes",
        ),
        (
            "replies = [{ text = 'yes' }]\nexpect.lacks = ['yes']",
            "not to contain \"yes\"",
            "yes",
        ),
        ("replies = [{ error = 'TIMEOUT' }]", "success", "TIMEOUT"),
        (
            "replies = [{ text = 'yes' }]\nexpect.error = 'TIMEOUT'",
            "TIMEOUT",
            "yes",
        ),
        (
            "review_cycles = 1\nreplies = [{ text = 'a' }, { error = 'TIMEOUT' }]\n\
             expect.warnings = []",
            "none",
            "Review",
        ),
        (
            &format!("{delegated}\nexpect.project.'a.py' = 'two'"),
            "\"two\"",
            "\"one\"",
        ),
        (
            &format!("{delegated}\nexpect.absent = ['a.py']"),
            "no such file",
            "one",
        ),
        (
            &format!("{delegated}\nverifications = [{{ verdict = 'passed' }}]"),
            "1",
            "0",
        ),
    ] {
        project.write("one.toml", format!("task = 'Check it'\n{case}\n"));
        let report = project
            .cli(&["role", "test", "sql.md", "one.toml"])
            .exits(1)
            .stdout;
        assert_contains(
            report,
            format!("expected: {expected}\n    actual:   {actual}"),
        );
    }
}

#[test]
fn no_cases_and_bad_cases_are_failures() {
    let project = author();
    assert_contains(
        project.cli(&["role", "test", "sql.md"]).exits(1).stderr,
        "no cases found",
    );
    let output = project.cli(&["role", "test", "sql.md", "."]).exits(1);
    assert_contains(output.stderr, "no cases found");
    project.write("cases/good.toml", CASE);
    project.write("cases/idle.toml", "task = 'Check it'\n");
    project.write(
        "cases/typo.toml",
        "task = 'Check it'\n[[replies]]\ntxet = 'a'\n",
    );
    let report = project.cli(&["role", "test", "sql.md"]).exits(1).stdout;
    for part in [
        "checks nothing",
        "line 3: unknown key `txet`. Did you mean `text`?",
        "1 passed, 2 failed",
    ] {
        assert_contains(&report, part);
    }
}

#[test]
fn a_text_job_becomes_a_case() {
    let project = Project::new();
    project.write("app.py", "app = 1\r\n");
    project.mock.play([
        say("the draft"),
        say("It lacks a test."),
        say("the \"\"\"revision\"\"\""),
    ]);
    let arguments = json!({"task": "상태 확인", "files": ["app.py"], "review_cycles": 1});
    project.serve().call("glm_backend", arguments).answer();

    project
        .cli(&["role", "test", "backend", "--from-job", "task-1"])
        .success();
    let case = project.read("cases/task-1.toml");
    for part in ["상태 확인", "app = 1", "It lacks a test."] {
        assert_contains(&case, part);
    }
    project.write(
        "cases/task-1.toml",
        case.replace("It lacks a test.", "APPROVED"),
    );
    project.cli(&["role", "test", "backend"]).exits(1);
    let output = project
        .cli(&["role", "test", "backend", "--from-job", "task-1"])
        .exits(1);
    assert_contains(output.stderr, "already exists");
    assert_eq!(project.mock.count(), 3);
}

#[test]
fn delegated_and_dispatched_jobs_become_cases() {
    let project = Project::new();
    project.write("calc.py", "a - b\n");
    project.write("spare.py", "spare\n");
    let client = project.serve();
    project.mock.work([
        call(
            "edit_file",
            json!({"path": "calc.py", "old": "-", "new": "*"}),
        ),
        call("delete_file", json!({"path": "spare.py"})),
        say("Fixed."),
        call(
            "run",
            json!({"command": "echo 'a + b' > calc.py; echo made > made.txt"}),
        ),
        call("read_file", json!({"path": "calc.py"})),
    ]);
    let receipt = client
        .call(
            "glm_delegate",
            json!({"task": "Fix it", "verify": "grep -F + calc.py"}),
        )
        .json();
    assert_eq!(receipt["verdict"], "passed");
    project.mock.work([call(
        "write_file",
        json!({"path": "NOTES.md", "content": "Adds.\n"}),
    )]);
    client
        .call(
            "glm_delegate",
            json!({"task": "Document it", "continue_job": "task-1"}),
        )
        .answer();
    project.mock.work([call(
        "write_file",
        json!({"path": "made.txt", "content": "made\n"}),
    )]);
    let dispatch = json!({
        "task": "Make it",
        "verify": "test -f made.txt",
        "level": "security",
        "wait_seconds": WAIT_SECONDS,
    });
    assert_eq!(
        client.call("glm_dispatch", dispatch).json()["verdict"],
        "passed"
    );

    for (role, job, part) in [
        ("backend", "task-1", "[[commands]]"),
        ("backend", "task-2", "Fix it"),
        ("lead", "task-3", "[[turns]]"),
    ] {
        project
            .cli(&["role", "test", role, "--from-job", job])
            .success();
        assert_contains(project.read(format!("cases/{job}.toml")), part);
    }
    project
        .cli(&["role", "test", "backend", "cases/task-3.toml"])
        .exits(1);
}
