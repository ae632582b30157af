//! Attempts side by side.

use super::scene::*;
use crate::support::calc::{self, edit, fix, write};
use crate::support::*;

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_smallest_of_the_best_is_kept_and_no_rung_follows() {
    let scene = Scene::new();
    // The job itself would keep its attempts from this one place.
    scene.configure("[jobs]\nworkers = 1");
    let wordy = edit("calc.py", "return a - b", "total = a + b\n    return total");
    let mut moves = vec![fix(), wrong_fix(), wordy];
    scene.first_moves(move |request| match request.model() {
        EXAMINER => say("Done."),
        _ => moves.pop().unwrap(),
    });
    let receipt = scene
        .delegate(json!({"candidates": 3, "apply": true, "require": "fair"}))
        .json();
    assert_eq!(scene.project.read("calc.py"), calc::fixed());
    assert_eq!(scene.models(), [CHEAP; 3]);
    let mut attempts = scene.attempts(&receipt["job_id"]);
    attempts.sort();
    assert_eq!(
        attempts,
        [
            "done failed weak",
            "done passed fair",
            "done passed fair kept"
        ]
    );
    assert_eq!(scene.openings().len(), 4, "the two that pass share an exam");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_best_grade_possible_stops_the_others() {
    for (settings, grade) in [("", "strong"), ("[delegate]\nexam = false", "fair")] {
        let scene = Scene::new();
        scene.configure(settings);
        let mut moves = vec![fix(), stall(), calc::run("sleep 900")];
        scene.first_moves(move |request| match request.model() {
            EXAMINER => write("test_odd.py", &sharper_test()),
            _ => moves.pop().unwrap(),
        });
        let receipt = scene.delegate(json!({"candidates": 3})).json();
        assert_eq!(receipt["status"], "done");
        // Without an exam, the only warning is the one that says so.
        let warnings = receipt["warnings"].as_array().unwrap();
        assert_eq!(warnings.len(), usize::from(grade == "fair"));
        let mut attempts = scene.attempts(&receipt["job_id"]);
        attempts.sort();
        let (stopped, kept) = ("cancelled unverified", format!("done passed {grade} kept"));
        assert_eq!(attempts, [stopped, stopped, &kept]);
        let project = &scene.project;
        eventually("the worker leaving", || project.processes().len() == 1);
        assert_eq!(project.home.join("copies").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn all_attempts_share_one_baseline() {
    let scene = Scene::new();
    scene.moves(say("Done."), say("Done."));
    let verify = "echo run-$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')-end; exit 1";
    scene.delegate(json!({"candidates": 2, "verify": verify}));
    assert_eq!(scene.models(), [CHEAP, CHEAP, DEAR, DEAR]);
    let sql = "SELECT count(*), count(DISTINCT verify ->> 'tail') FROM jobs
               WHERE parent IS NOT NULL AND verify ->> 'tail' LIKE 'run-%-end'";
    let store = scene.project.store();
    let counts: (i64, i64) = store.query_row(sql, [], |row| row.try_into()).unwrap();
    assert_eq!(counts, (4, 1));
}

#[test]
fn no_candidate_sees_a_hidden_test_in_its_baseline() {
    let scene = Scene::new();
    scene.project.write("test_odd.py", sharper_test());
    scene.moves(say("Done."), say("Done."));
    scene.delegate(json!({"candidates": 4, "model": CHEAP, "hidden": ["test_odd.py"]}));
    assert_eq!(scene.models(), [CHEAP; 4]);
    for request in scene.openings() {
        assert_contains(request.text(), "test_add");
        assert!(!request.text().contains("test_odd"));
    }
}

#[test]
fn candidates_keep_to_one_budget() {
    let scene = Scene::new();
    scene.configure("[budget]\njob_calls = 3");
    let gate = Gate::default();
    scene.moves(wrong_fix().after(&gate), stall());
    let arguments = json!({"candidates": 4, "wait_seconds": 0});
    let id = scene.delegate(arguments).json()["job_id"].take();
    eventually("the fourth being refused", || {
        let attempts = scene.attempts(&id);
        attempts.iter().any(|line| line.starts_with("failed"))
    });
    gate.open();
    let receipt = scene.client.job("wait", &id).json();
    assert_contains(receipt["error"].to_string(), "job_calls");
    assert_eq!(scene.project.mock.count(), 3);
}
