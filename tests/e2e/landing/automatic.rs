//! What `apply` in a call lands, and what it withholds.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::calc::*;
use crate::support::*;

/// A project in which `fair` work is applied.
fn without_exams() -> Calc {
    let calc = Calc::new();
    calc.project.configure("[delegate]\nexam = false");
    calc
}

/// Starts a job that is to apply its `work`, and runs `meanwhile` once the job has its snapshot.
fn start(calc: &Calc, work: Reply, more: Value, meanwhile: impl FnOnce()) -> Value {
    let gate = Gate::default();
    let arguments = merged(json!({"apply": true, "wait_seconds": 0}), &more);
    let started = calc.delegate([work.after(&gate)], arguments).json();
    eventually("the first request", || calc.project.mock.count() > 0);
    meanwhile();
    gate.open();
    started["job_id"].clone()
}

fn test_of(assertion: &str) -> String {
    TEST.replace("calc.add(2, 2), 4", assertion)
}

#[test]
fn fair_work_lands_only_if_that_is_asked_for_and_climbs_no_rung() {
    let calc = Calc::new();
    calc.project.configure(EXAMINER_SETTINGS);
    let unexamined = calc.delegate([fix()], json!({"apply": true})).json();
    assert_eq!(unexamined["evidence"]["grade"], "fair");
    assert_eq!(unexamined["applied"], false);
    let requests = calc.project.mock.requests();
    assert!(requests.iter().all(|request| request.model() != "glm-5.3"));
    let shown = calc.project.cli(&["job", "wait", "1"]).exits(1).stdout;
    assert_contains(shown, "read `glm-crew job diff task-1`");

    let on_documents = json!({"continue_job": "task-1", "intent": "other", "apply": true});
    let documented = calc.delegate([write("NOTES.md", "Adds.\n")], on_documents);
    assert_contains(documented.text(), "without `require` it must be strong");
    assert_eq!(calc.project.read("calc.py"), buggy());

    let any = json!({"apply": true, "require": "weak", "review_cycles": 0, "intent": "other"});
    let weak = calc.delegate([fix()], any).json();
    assert_eq!(weak["evidence"]["grade"], "weak");
    let arguments = json!({"action": "wait", "job_ids": ["task-2", "task-3"]});
    let waited = &calc.client.call("glm_job", arguments).json()["jobs"];
    assert_eq!(waited[0]["applied"], false);
    assert_contains(waited[0]["why_not"].to_string(), "it must be strong");
    assert_eq!(waited[1]["applied"], true);
    assert_eq!(waited[1].get("why_not"), None);
    let table = calc.project.cli(&["job", "wait", "2", "3"]).exits(1).stdout;
    assert_contains(table, "task-2: not applied, since the grade is fair");
}

#[test]
fn a_merge_that_fails_is_withheld_and_has_its_grade_back_once_it_passes() {
    let calc = without_exams();
    let id = start(&calc, fix(), json!({}), || {
        calc.project
            .write("test_mine.py", test_of("calc.add(3, 1), 2"));
    });
    let receipt = calc.client.job("wait", &id).json();
    assert_eq!(receipt["verdict"], "failed", "{receipt}");
    assert_contains(receipt["warnings"][0].to_string(), "project has changed");
    assert_contains(receipt["verify"]["tail"].to_string(), "4 != 2");
    assert_eq!(calc.project.read("calc.py"), buggy());

    calc.project.write("test_mine.py", TEST);
    let checked = calc.client.job("verify", &id).json();
    assert_eq!(checked["evidence"]["grade"], "fair", "{checked}");
    assert_lacks(calc.client.job("status", &id).text(), "not applied");
}

#[test]
fn an_ignored_file_that_the_copy_has_counts_as_a_change_of_the_project() {
    for (unit, is_applied) in [("unit = 2\n", false), ("unit = 1 # mine\n", true)] {
        let calc = Calc::new();
        calc.project
            .configure("[delegate]\nexam = false\ninclude = ['local_*']");
        calc.project.write("local_units.py", "unit = 1\n");
        let scaled = "(a + b) * __import__('local_units').unit";
        let id = start(&calc, edit("calc.py", "a - b", scaled), json!({}), || {
            calc.project.write("local_units.py", unit);
        });
        let receipt = calc.client.job("wait", &id).json();
        assert_eq!(receipt["applied"], is_applied, "{receipt}");
    }
}

#[test]
fn a_merge_that_fails_the_exam_is_withheld() {
    let calc = Calc::new();
    calc.project.configure(EXAMINER_SETTINGS);
    calc.project.write("limits.py", "LARGEST = 100\n");
    let gate = Gate::default();
    let capped = "min(a + b, __import__('limits').LARGEST)";
    let mut work = Some(edit("calc.py", "a - b", capped).after(&gate));
    let mut exam = Some(write("test_exam.py", &test_of("calc.add(31, 11), 42")));
    calc.project.mock.script(move |request| {
        let reply = match request.model() {
            _ if !request.offers_tools() => return say("APPROVED"),
            EXAMINER => exam.take(),
            _ => work.take(),
        };
        reply.unwrap_or_else(|| say("Done."))
    });
    let arguments = json!({"task": "Fix add", "verify": VERIFY, "apply": true, "wait_seconds": 0});
    let id = &calc.client.call("glm_delegate", arguments).json()["job_id"];
    eventually("the first request", || calc.project.mock.count() > 0);
    calc.project.write("limits.py", "LARGEST = 10\n");
    gate.open();
    let receipt = calc.client.job("wait", id).json();
    assert_eq!(
        receipt["evidence"]["doubts"][0]["code"],
        "independent_failed"
    );
    assert_eq!(calc.project.read("calc.py"), buggy());
}

#[test]
fn a_harmless_move_lands_although_the_worker_is_killed_while_it_verifies_the_merge() {
    for model in ["glm-5", "glm-5,glm-5.3"] {
        let calc = without_exams();
        let verify = format!("test ! -e slow || sleep 1; {VERIFY}");
        let arguments = json!({"verify": verify, "model": model});
        let id = start(&calc, fix(), arguments, || {
            calc.project.write("slow", "");
            calc.project.write("calc.py", buggy() + "# mine\n");
        });
        let copy = calc.project.home.join("copies/task-1/merge");
        eventually("the merge's copy", || copy.exists());
        calc.project.kill_all();

        let client = calc.project.serve();
        let receipt = client.job("wait", &id).json();
        assert_eq!(receipt["applied"], true, "{receipt}");
        assert_eq!(calc.project.read("calc.py"), fixed() + "# mine\n");
        let again = client.call("glm_apply", json!({"job_id": id})).json();
        assert_eq!(again["verified"], true, "{again}");
    }
}

#[test]
fn of_two_jobs_that_end_together_and_break_each_other_one_lands() {
    let calc = without_exams();
    calc.project.write("calc.py", fixed());
    let gate = Gate::default();
    let moves = [
        edit("calc.py", "return 10\n", "return -1\n"),
        write("test_ten.py", &test_of("calc.spare_10(), 10")),
    ];
    calc.project.mock.work(moves.map(|work| work.after(&gate)));
    let arguments = json!({
        "task": "Go on", "verify": VERIFY, "intent": "other", "apply": true, "wait_seconds": 0,
    });
    for _ in 0..2 {
        calc.client.call("glm_delegate", arguments.clone()).answer();
    }
    eventually("both requests", || calc.project.mock.count() == 2);
    gate.open();
    let arguments = json!({"action": "wait", "job_ids": ["task-1", "task-2"]});
    let waited = &calc.client.call("glm_job", arguments).json()["jobs"];
    assert_ne!(waited[0]["applied"], waited[1]["applied"], "{waited}");
    Run::of(calc.project.program("sh").args(["-c", VERIFY]), "").success();
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_project_that_keeps_changing_is_left_alone() {
    let calc = without_exams();
    let id = start(&calc, fix(), json!({}), || {
        calc.project.write("busy.txt", "");
    });
    let (is_done, busy) = (AtomicBool::new(false), calc.project.root.join("busy.txt"));
    let receipt = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut saves = 0;
            eventually("the job ending", || {
                saves += 1;
                std::fs::write(&busy, saves.to_string()).unwrap();
                is_done.load(Ordering::Relaxed)
            });
        });
        let receipt = calc.client.job("wait", &id).json();
        is_done.store(true, Ordering::Relaxed);
        receipt
    });
    assert_contains(receipt["warnings"].to_string(), "job apply task-1 --verify");
    assert_eq!(calc.project.read("calc.py"), buggy());
}

#[test]
fn a_resolution_lands_only_with_something_of_the_users_edit() {
    let calc = without_exams();
    calc.receipt([fix()]);
    let mine = buggy().replace("a - b", "float(a - b)");
    calc.project.write("calc.py", &mine);
    let follow_up = |id: &str, work: Reply| {
        let arguments = json!({"continue_job": id, "apply": true, "require": "weak"});
        calc.delegate([work], arguments).json()
    };

    let one_sided = follow_up("task-1", write("calc.py", &fixed()));
    let further = follow_up("task-2", write("NOTES.md", "Adds.\n"));
    for receipt in [one_sided, further] {
        assert_eq!(receipt["verdict"], "passed");
        let warning = receipt["warnings"][0].to_string();
        assert_contains(warning, "drops your own edit to calc.py");
    }
    assert_eq!(calc.project.read("calc.py"), mine);

    let both = follow_up("task-3", edit("calc.py", "a + b", "float(a + b)"));
    assert_eq!(both["applied"], true, "{both}");
    assert_eq!(calc.project.read("calc.py"), mine.replace("a - b", "a + b"));
}

#[test]
fn an_argument_that_might_steer_the_work_starts_nothing() {
    let calc = Calc::new();
    let id = &calc.delegate([fix()], json!({"explanation": "Why I call"}));
    assert_contains(id.text(), "ignored: explanation");
    for name in ["depends_on", "working_folder", "branch"] {
        let arguments = json!({"task": "Go on", name: "task-1"});
        for tool in ["glm_delegate", "glm_dispatch"] {
            let refusal = calc.client.call(tool, arguments.clone());
            assert_contains(refusal.fails("INVALID_ARGUMENT"), name);
        }
    }
    for more in [json!({"only": "a.py"}), json!({"branch": " "})] {
        let arguments = merged(json!({"job_id": "task-1"}), &more);
        calc.client
            .call("glm_apply", arguments)
            .fails("INVALID_ARGUMENT");
    }
    let listed = calc
        .client
        .call("glm_job", json!({"action": "list"}))
        .json();
    assert_eq!(listed["jobs"].as_array().unwrap().len(), 1);
    assert_eq!(calc.project.read("calc.py"), buggy());
}
