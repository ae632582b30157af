//! A follow-up on a job that no longer merges.

use std::fs;

use crate::support::calc::*;
use crate::support::*;

#[test]
fn a_follow_up_resolves_the_markers_and_stands_for_the_job() {
    let calc = Calc::new();
    let first = &calc.receipt([fix()])["job_id"];
    let mine = buggy().replace("a - b", "float(a - b)");
    calc.project.write("calc.py", &mine);
    assert_contains(calc.apply(first).fails("CONFLICT"), "`continue_job` task-1");

    let merged = mine.replace("a - b", "a + b");
    let second = calc.follow_up(first, [say("Done."), write("calc.py", &merged)]);
    assert_eq!(second["verdict"], "passed", "{second}");
    assert_contains(
        calc.sent(),
        "calc.py: has conflict markers on lines 2, 4, 6, 8",
    );
    assert_eq!(calc.project.read("calc.py"), mine);

    assert_eq!(calc.apply(&second["job_id"]).json()["verified"], true);
    assert_eq!(calc.project.read("calc.py"), merged);
    assert_eq!(calc.client.job("status", first).json()["applied"], true);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn markers_that_no_test_reads_never_pass_but_the_projects_own_may_stay() {
    let calc = Calc::new();
    let notes = |word: &str| format!("Merges\n=======\n<<<<<<< HEAD\n\n{word}\n");
    calc.project.write("notes.txt", notes("old"));
    let first = calc.receipt([fix(), write("notes.txt", &notes("job"))]);
    calc.project.write("notes.txt", notes("mine"));

    let idle = calc.follow_up(&first["job_id"], []);
    assert_eq!(idle["verdict"], "failed");
    assert_eq!(idle["evidence"]["doubts"][0]["at"], "notes.txt:2");
    let half_done = write("notes.txt", &notes("mine\n=======\njob"));
    let half = calc.follow_up(&idle["job_id"], [half_done]);
    assert_eq!(half["verdict"], "failed");
    let again = calc.client.job("verify", &half["job_id"]).json();
    assert_eq!(again["verdict"], "failed");
    let still = calc.follow_up(&half["job_id"], [write("more.txt", "more\n")]);
    assert_eq!(still["verdict"], "failed");
    let done = calc.follow_up(&still["job_id"], [write("notes.txt", &notes("mine job"))]);
    assert_eq!(done["verdict"], "passed", "{done}");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn deleted_added_and_binary_files_are_resolved_too() {
    let calc = Calc::new();
    for path in ["gone.txt", "kept.txt"] {
        calc.project.write(path, "old\n");
    }
    calc.project.write("logo.bin", "\0old");
    let work = r"echo job | tee gone.txt > new.txt; rm kept.txt; printf '\0job' > logo.bin";
    let first = &calc.receipt([fix(), run(work)])["job_id"];
    fs::remove_file(calc.project.root.join("gone.txt")).unwrap();
    for path in ["kept.txt", "new.txt"] {
        calc.project.write(path, "mine\n");
    }
    calc.project.write("logo.bin", "\0mine");

    let resolve = "rm gone.txt kept.txt logo.bin.conflict; echo both > new.txt; \
                   mv logo.bin.earlier-job logo.bin";
    let second = calc.follow_up(first, [say("Done."), run(resolve)]);
    for path in ["gone.txt", "kept.txt", "new.txt", "logo.bin.conflict"] {
        assert_contains(calc.sent(), format!("{path}: has conflict markers"));
    }
    assert_contains(calc.sent(), "logo.bin.earlier-job: is the earlier job's");
    assert_eq!(second["verdict"], "passed", "{second}");
    assert_eq!(
        changed(&second),
        ["calc.py", "kept.txt", "logo.bin", "new.txt"]
    );
    assert_eq!(calc.apply(&second["job_id"]).json()["verified"], true);
    assert_eq!(calc.project.read("logo.bin"), "\0job");
    let status = calc.client.job("status", first).json();
    assert_eq!(status["applied"], true);
    assert_eq!(status.get("partly_applied"), None);
}

#[test]
fn a_resumed_follow_up_still_has_its_conflict() {
    let calc = Calc::new();
    let first = &calc.receipt([fix(), write("notes.txt", "job\n")])["job_id"];
    calc.project.write("notes.txt", "mine\n");
    let arguments = json!({"continue_job": first, "wait_seconds": 0, "max_attempts": 1});
    let id = &calc.delegate([run("ls"), stall()], arguments).json()["job_id"];
    eventually("the second request", || calc.project.mock.count() == 2);
    calc.project.kill_all();

    calc.project.mock.work([]);
    let receipt = calc.project.serve().job("wait", id).json();
    assert_eq!(receipt["status"], "done", "{receipt}");
    assert_contains(receipt["warnings"].to_string(), "notes.txt: has conflict");
}
