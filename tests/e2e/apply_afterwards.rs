//! What is applied is read from the tree, whatever git or the user has done to it since.

use crate::support::calc::*;
use crate::support::*;

fn is_applied(calc: &Calc, id: &Value) -> bool {
    calc.client.job("status", id).json()["applied"] == true
}

fn prune(calc: &Calc) -> Value {
    let pruned = calc
        .project
        .cli(&["job", "prune", "--keep-days", "0", "--json"]);
    pruned.success().json()["removed"].take()
}

#[test]
fn a_job_that_git_took_out_is_kept_and_applies_again() {
    let calc = Calc::new();
    let id = &calc.receipt([fix(), write("added.py", "x = 1\n")])["job_id"];
    calc.apply(id).answer();
    calc.project.git(&["stash", "-qu"]);
    assert!(!is_applied(&calc, id));
    assert_eq!(prune(&calc), 0);
    assert_contains(calc.undo(id).fails("INVALID_ARGUMENT"), "not applied");
    calc.project.git(&["stash", "pop", "-q"]);
    assert!(is_applied(&calc, id));

    calc.project.git(&["checkout", "-q", "calc.py"]);
    assert_eq!(prune(&calc), 0);
    assert_eq!(calc.apply(id).json()["verified"], true);
    assert_eq!(calc.project.read("calc.py"), fixed());
    calc.undo(id).answer();
    assert_eq!(calc.project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_job_whose_lines_were_edited_further_stays_applied() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    calc.apply(id).answer();
    let mine = fixed().replace("a + b", "sum((a, b))");
    calc.project.write("calc.py", &mine);
    assert!(is_applied(&calc, id));
    assert_contains(
        calc.apply(id).json()["warnings"].to_string(),
        "not written again",
    );
    assert_eq!(calc.project.read("calc.py"), mine);
    assert_eq!(prune(&calc), 1);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_follow_up_takes_over_every_job_that_git_took_out() {
    let calc = Calc::new();
    let first = &calc
        .delegate([fix()], json!({"apply": true, "require": "weak"}))
        .json()["job_id"];
    let next = json!({"continue_job": first, "apply": true, "require": "weak"});
    let second = &calc.delegate([write("two.py", "")], next).json()["job_id"];
    calc.project.git(&["stash", "-qu"]);
    let third = calc
        .delegate([write("three.py", "")], json!({"continue_job": second}))
        .json();
    assert_eq!(third["verdict"], "passed");
    assert_eq!(changed(&third), ["calc.py", "three.py", "two.py"]);
}

#[test]
fn a_chain_that_was_applied_through_its_last_job_is_pruned_whole() {
    let calc = Calc::new();
    let mut last = Value::Null;
    for round in 0..4 {
        let command = format!("echo {round} > round.txt; seq 100000 > large{round}.txt");
        let arguments = json!({"continue_job": last, "verify": "true", "review_cycles": 0});
        last = calc.delegate([run(&command)], arguments).json()["job_id"].take();
    }
    let first = &json!("task-1");
    calc.apply(&last).answer();
    assert!(is_applied(&calc, first));
    assert_contains(calc.undo(first).fails("INVALID_ARGUMENT"), "task-4");
    calc.apply(first).answer();
    assert_eq!(calc.project.read("round.txt"), "3\n");

    let store_size = || -> u64 {
        let files = calc.project.home.join("store").read_dir().unwrap();
        files
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum()
    };
    let before = store_size();
    assert_eq!(prune(&calc), 4);
    let after = store_size();
    assert!(
        after < 1 << 20 && after < before / 2,
        "{after} of {before} bytes are left"
    );
}

#[test]
fn undo_leaves_the_same_fix_alone_if_the_user_made_it() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    calc.project.write("calc.py", fixed());
    assert_contains(calc.undo(id).fails("INVALID_ARGUMENT"), "git apply -R");
    calc.apply(id).json();
    assert_contains(calc.undo(id).fails("INVALID_ARGUMENT"), "git apply -R");
    assert_eq!(calc.project.read("calc.py"), fixed());
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_job_whose_file_was_renamed_since_can_be_continued_and_pruned() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    calc.apply(id).json();
    calc.project.git(&["mv", "calc.py", "sums.py"]);
    let alias = write("calc.py", "from sums import add\n");
    let next = calc.delegate([alias], json!({"continue_job": id})).json();
    assert_eq!(next["verdict"], "passed");
    assert_eq!(prune(&calc), 1);
}

#[test]
fn files_that_an_unknown_apply_left_staged_become_backups() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    let project = &calc.project;
    project.write(".glm_backups/staging/swapping.json", r#"["notes.txt"]"#);
    project.write(".glm_backups/staging/.glm-staged-0", "the only copy");
    calc.apply(id).json();
    let mut search = project.program("grep");
    let found = Run::of(search.args(["-rl", "the only copy", ".glm_backups"]), "").success();
    assert_contains(&found.stdout, "notes.txt");
}

#[test]
fn what_was_stashed_during_an_undo_can_be_undone_afterwards() {
    let calc = Calc::new();
    let buggy = calc.project.read("calc.py");
    let id = &calc.receipt([fix(), write("added.py", "x = 1\n")])["job_id"];
    calc.apply(id).json();
    calc.project.git(&["stash"]);
    assert_eq!(calc.undo(id).json()["files"], json!(["added.py"]));
    calc.project.git(&["stash", "pop"]);
    assert_eq!(calc.undo(id).json()["files"], json!(["calc.py"]));
    assert_eq!(calc.project.read("calc.py"), buggy);
}
