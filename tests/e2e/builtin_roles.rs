//! The committed built-in roles: they match their sources, and pass their cases.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use sha2::{Digest, Sha256};

use crate::support::calc::{changed, run, write};
use crate::support::*;

const ROLES: [&str; 9] = [
    "backend", "frontend", "uxui", "tester", "lead", "prompt", "examiner", "ask", "review",
];

#[test]
fn built_in_roles_are_built_from_the_current_sources() {
    let root = repository();
    let mut walk = ignore::WalkBuilder::new(root.join("wit"));
    walk.add(root.join("components"))
        .filter_entry(|entry| entry.file_name() != "cases");
    let sources = walk
        .build()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().unwrap().is_file());
    let current: BTreeSet<_> = sources
        .map(|entry| {
            let hash = hex::encode(Sha256::digest(fs::read(entry.path()).unwrap()));
            format!(
                "{hash}  {}",
                entry.path().strip_prefix(&root).unwrap().display()
            )
        })
        .collect();
    let recorded =
        fs::read_to_string(root.join("host/crates/roles/builtin/inputs.sha256")).unwrap();
    let recorded: BTreeSet<_> = recorded.lines().map(String::from).collect();
    let changed: BTreeSet<_> = current
        .symmetric_difference(&recorded)
        .map(|line| &line[66..])
        .collect();
    assert!(
        changed.is_empty(),
        "run scripts/build-components, since these have changed: {changed:#?}"
    );
}

#[test]
fn built_in_roles_hold_no_path_of_the_machine_that_built_them() {
    let local_path =
        regex::bytes::Regex::new(r"/(home|root|Users|opt|tmp|work)/|/registry/src/").unwrap();
    for role in ROLES {
        let component =
            fs::read(repository().join(format!("host/crates/roles/builtin/{role}.wasm"))).unwrap();
        assert!(!local_path.is_match(&component), "{role}.wasm");
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn each_built_in_role_passes_its_cases_and_fails_the_others() {
    let mut project = Project::new();
    project.unset("ZAI_API_KEY");
    for owner in ROLES {
        let cases = repository().join("components").join(owner).join("cases");
        for role in ROLES {
            let file = repository().join(format!("host/crates/roles/builtin/{role}.wasm"));
            project
                .cli(&[
                    "role",
                    "test",
                    file.to_str().unwrap(),
                    cases.to_str().unwrap(),
                ])
                .exits(i32::from(role != owner));
        }
    }
    assert_eq!(project.mock.count(), 0);
}

fn report(path: &str, line: u32, text: &str) -> Reply {
    let finding = json!({"path": path, "line": line, "severity": "high", "text": text});
    call("report_finding", finding)
}

#[test]
fn a_revision_that_breaks_a_passing_change_is_taken_back() {
    let project = Project::new();
    project.write("calc.py", "a - b\n");
    project.write("다른 파일.py", "one\r\ntwo");
    project.write("spare.py", "spare\n");
    project.write("local.py", format!("key = '{KEY}'\n\n\n\n\ndebug = 0\n"));
    let havoc = "rm calc.py spare.py; echo x >> '다른 파일.py'; echo new > new.py; \
                 touch empty.py; sed -i.bak s/g.=.0/g=1/ local.py";
    project.mock.play([
        call(
            "edit_file",
            json!({"path": "calc.py", "old": "-", "new": "+"}),
        ),
        say("Fixed."),
        report("calc.py", 1, "Tidy up."),
        say("DONE"),
        call("run", json!({"command": havoc})),
        say("Tidied."),
    ]);
    let arguments = json!({"task": "Fix it", "verify": "grep -F + calc.py", "max_attempts": 1});
    let receipt = project.serve().call("glm_delegate", arguments).json();
    assert_eq!(
        receipt["files"],
        json!([{"path": "calc.py", "added": 1, "removed": 1}])
    );
    assert_eq!(receipt["verdict"], "passed");
    assert_contains(receipt["warnings"].to_string(), "was taken back");
}

#[test]
fn a_job_that_stops_amid_a_revision_resumes_it_and_can_still_take_it_back() {
    let project = Project::new();
    project.write("gone.txt", "gone\n");
    project.write("spare.txt", "spare\n");
    project.write("tool.sh", "true\n");
    project.configure("[budget]\njob_calls = 5");
    project.mock.play([
        run(r"printf '\0\1' > logo.bin; chmod +x tool.sh; rm gone.txt"),
        say("Made the logo."),
        report("tool.sh", 1, "Tidy up."),
        say("DONE"),
        run(r"printf '\0\2' > logo.bin; chmod -x tool.sh; echo back > gone.txt; rm spare.txt"),
    ]);
    let arguments = json!({"task": "Draw", "verify": "test -x tool.sh", "max_attempts": 1});
    let client = project.serve();
    client.call("glm_delegate", arguments);
    let first_version = ["gone.txt", "logo.bin", "tool.sh"];
    let stopped = project.cli(&["job", "wait", "task-1", "--json"]).json();
    assert_contains(stopped.to_string(), "BUDGET_EXCEEDED");
    let diff = client.job("diff", &json!("task-1")).text();
    assert_lacks(diff, "spare.txt");

    project.configure("[budget]\njob_calls = 50");
    project.mock.play([run("ls"), say("Tidied.")]);
    project.cli(&["job", "resume", "task-1"]).success();
    let receipt = project.cli(&["job", "wait", "task-1", "--json"]).json();
    // The worker finds the files as its unfinished revision left them.
    let listing = project.mock.requests()[1].tool_results().pop().unwrap();
    assert_contains(&listing, "gone.txt");
    assert_lacks(&listing, "spare.txt");
    assert_eq!(project.mock.count(), 2);
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
    let mut files = changed(&receipt);
    files.sort_unstable();
    assert_eq!(files, first_version);

    project.cli(&["job", "apply", "task-1"]).success();
    assert_eq!(fs::read(project.root.join("logo.bin")).unwrap(), [0, 1]);
    let tool = fs::metadata(project.root.join("tool.sh")).unwrap();
    assert_ne!(tool.permissions().mode() & 0o100, 0);
    assert!(!project.exists("gone.txt") && project.exists("spare.txt"));
}

#[test]
fn open_findings_reach_the_host_at_places_that_it_has_checked() {
    let project = Project::new();
    project.write("gone.py", "one\ntwo\n");
    project.mock.play([
        run("rm gone.py; echo new > new.py"),
        say("Replaced it."),
        report("new.py", 2, "It is wrong."),
        report("new.py", 1, "It is wrong."),
        report("gone.py", 2, "It is still used."),
        say("DONE"),
        say("I see no need."),
    ]);
    let arguments = json!({"task": "Replace it", "verify": "true", "max_attempts": 1});
    let receipt = project.serve().call("glm_delegate", arguments).json();
    assert_eq!(receipt["evidence"]["review"], "open", "{receipt}");
    let refusal = &project.mock.requests()[3].tool_results()[0];
    assert_contains(refusal, "new.py has lines 1 to 1");

    let extras: String = (project.store())
        .query_row("SELECT extras FROM outcomes", [], |row| row.get(0))
        .unwrap();
    let outcome = roles::Outcome {
        extras: serde_json::from_str(&extras).unwrap(),
        ..roles::Outcome::new(String::new())
    };
    let findings = outcome.self_report().findings;
    let places: Vec<_> = findings.into_iter().map(|it| it.place.unwrap()).collect();
    assert_eq!(places, [("new.py".into(), 1), ("gone.py".into(), 2)]);
}

#[test]
fn a_follow_up_to_a_job_that_stopped_in_its_review_goes_on_from_the_workers_conversation() {
    let project = Project::new();
    project.configure("[budget]\njob_calls = 2");
    let client = project.serve();
    let work = [write("calc.py", "a + b\n"), say("Wrote the sum.")];
    project.mock.work(work);
    client.call("glm_delegate", json!({"task": "Write add"}));
    project.mock.work([]);
    let arguments = json!({"task": "Go on", "continue_job": "task-1"});
    client.call("glm_delegate", arguments);
    let first = &project.mock.requests()[0];
    assert_contains(first.text_of("assistant"), "Wrote the sum.");
    assert_lacks(first.text(), "The change to review");
}

#[test]
fn another_role_that_continues_a_job_hears_what_it_was() {
    let project = Project::new();
    let client = project.serve();
    project.mock.work([
        call(
            "write_file",
            json!({"path": "calc.py", "content": "a + b\n"}),
        ),
        say("Wrote the sum."),
    ]);
    client
        .call("glm_delegate", json!({"task": "Write add"}))
        .answer();
    project.mock.work([]);
    client
        .call(
            "glm_delegate",
            json!({"task": "Test it", "role": "tester", "continue_job": "task-1"}),
        )
        .answer();
    for part in ["Write add", "Wrote the sum.", "+a + b", "Test it"] {
        assert_contains(project.mock.requests()[0].text_of("user"), part);
    }
}

#[test]
fn a_follow_up_hears_the_open_findings_and_has_them_checked() {
    let project = Project::new();
    let client = project.serve();
    project.mock.play([
        call(
            "write_file",
            json!({"path": "calc.py", "content": "a + b\n"}),
        ),
        say("Wrote the sum."),
        report("calc.py", 1, "It overflows."),
        say("DONE"),
        say("I see no need."),
    ]);
    client
        .call("glm_delegate", json!({"task": "Write add"}))
        .answer();
    project.mock.work([]);
    let arguments = json!({"task": "Look again", "continue_job": "task-1", "review_cycles": 0});
    client.call("glm_delegate", arguments).answer();
    let requests = project.mock.requests();
    assert_contains(requests[0].text_of("user"), "review that are still open");
    let closing_look = requests.last().unwrap();
    assert_contains(closing_look.text_of("system"), "check the findings");
    assert_contains(
        closing_look.text_of("user"),
        "1. [high] calc.py:1: It overflows.",
    );
}
