//! Waiting for several jobs, and landing them one after another.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::calc::*;
use crate::support::*;

fn test_of(assertion: &str) -> String {
    TEST.replace("calc.add(2, 2), 4", assertion)
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn five_jobs_on_one_file_land_verified_although_two_conflict() {
    let calc = Calc::new();
    calc.project.write("calc.py", fixed());
    let appending = |name: &str| {
        let function = format!("return 49\n\n\ndef {name}():\n    return '{name}'\n");
        (
            edit("calc.py", "return 49\n", &function),
            format!("calc.{name}(), '{name}'"),
        )
    };
    let changing = |n: u32| {
        let change = edit("calc.py", &format!("return {n}\n"), "return -1\n");
        (change, format!("calc.spare_{n}(), -1"))
    };
    let works = [
        appending("one"),
        changing(10),
        appending("three"),
        changing(20),
        appending("five"),
    ];
    for (index, (change, assertion)) in works.into_iter().enumerate() {
        let test = write(&format!("test_{index}.py"), &test_of(&assertion));
        assert_eq!(calc.receipt([change, test])["verdict"], "passed");
    }

    let keep_both = r"sed -i.old '/^[<|>]\{7\}/d; /^=======$/d' calc.py && rm calc.py.old";
    let mut left: Vec<Value> = (1..=5).map(|n| json!(format!("task-{n}"))).collect();
    let (mut landed, mut in_conflict) = (Vec::new(), Vec::new());
    loop {
        let mut arguments = vec!["--json", "job", "apply", "--verify"];
        arguments.extend(left.iter().map(|id| id.as_str().unwrap()));
        let output = calc.project.cli(&arguments);
        let landing = output.json();
        landed.extend(landing["landed"].as_array().unwrap().clone());
        let stop = &landing["stopped"];
        assert_eq!(output.code, Some(i32::from(!stop.is_null())));
        if stop.is_null() {
            break;
        }
        assert_eq!(stop["is_conflict"], true, "{stop}");
        in_conflict.push(stop["job_id"].clone());
        let resolved = calc.follow_up(&stop["job_id"], [run(keep_both)]);
        assert_eq!(resolved["verdict"], "passed", "{resolved}");
        left = vec![resolved["job_id"].clone()];
        left.extend(stop["left"].as_array().unwrap().clone());
    }

    assert_eq!(in_conflict, ["task-3", "task-5"]);
    assert_eq!(landed.len(), 5);
    assert!(landed.iter().all(|each| each["verified"] == true));
    let tests = Run::of(calc.project.program("sh").args(["-c", VERIFY]), "");
    assert_contains(tests.success().stderr, "Ran 6 tests");
    for n in 1..=5 {
        assert_eq!(calc.client.job("status", &json!(n)).json()["applied"], true);
    }
}

#[test]
fn a_job_that_breaks_on_the_one_before_stops_the_landing() {
    let calc = Calc::new();
    calc.project.write("calc.py", fixed());
    calc.receipt([edit("calc.py", "return 10\n", "return -1\n")]);
    calc.receipt([write("test_ten.py", &test_of("calc.spare_10(), 10"))]);
    calc.receipt([write("notes.txt", "Adds.\n")]);

    let wrong_id = calc.project.cli(&["job", "apply", "1", "99"]).exits(1);
    assert_contains(wrong_id.stderr, "no job task-99");
    assert_eq!(calc.project.read("calc.py"), fixed());

    let output = calc
        .project
        .cli(&["job", "apply", "1", "2", "3", "--verify"]);
    let account = output.exits(1).stdout;
    for part in [
        "task-1 landed, verified",
        "task-2 did not land",
        "its verdict is failed",
        "--continue-job task-2",
        "job apply task-3 --verify",
    ] {
        assert_contains(&account, part);
    }
    assert!(!calc.project.exists("test_ten.py") && !calc.project.exists("notes.txt"));

    let unchecked = calc.project.cli(&["job", "apply", "3", "2"]).exits(1);
    assert_contains(&unchecked.stdout, "task-3 landed, not verified");
    assert_contains(&unchecked.stdout, "name task-2 alone");
    assert!(!calc.project.exists("test_ten.py"));
}

#[test]
fn an_interrupted_landing_says_what_has_landed() {
    let calc = Calc::new();
    calc.receipt([fix()]);
    let endless = json!({"verify": "test ! -e slow || sleep 300"});
    calc.delegate([write("notes.txt", "Adds.\n")], endless)
        .answer();
    calc.project.write("slow", "");
    let mut command = calc
        .project
        .command(&["job", "apply", "1", "2", "--verify"]);
    let landing = command.stdout(Stdio::piped()).spawn().unwrap();
    eventually("the first job landing", || {
        calc.project.read("calc.py") == fixed()
    });
    kill_process(Pid::from_child(&landing), Signal::INT).unwrap();
    let output = landing.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    let account = String::from_utf8(output.stdout).unwrap();
    assert_contains(&account, "task-1 landed");
    assert_contains(&account, "Next: `glm-crew job apply task-2 --verify`");
}

#[test]
fn several_jobs_are_waited_for_in_the_order_asked() {
    let calc = Calc::new();
    calc.receipt([fix()]);
    let gate = Gate::default();
    let wrong = edit("calc.py", "a - b", "b - a").after(&gate);
    let arguments = json!({"wait_seconds": 0, "max_attempts": 1});
    calc.delegate([wrong], arguments).answer();
    let wait = |more: Value| {
        let arguments = json!({"action": "wait", "job_ids": ["task-2", "task-1"]});
        calc.client.call("glm_job", merged(arguments, &more))
    };
    let early = wait(json!({"wait_seconds": 0})).json();
    assert_eq!(early["jobs"][0]["verdict"], Value::Null);
    wait(json!({"job_ids": ["task-2", "task-9"]})).fails("INVALID_ARGUMENT");
    wait(json!({"action": "cancel"})).fails("INVALID_ARGUMENT");

    gate.open();
    let expected = json!([
        {"job_id": "task-2", "status": "done", "verdict": "failed", "grade": "weak", "applied": false},
        {"job_id": "task-1", "status": "done", "verdict": "passed", "grade": "fair", "applied": false},
    ]);
    assert_eq!(wait(json!({})).json()["jobs"], expected);
    calc.project.cli(&["job", "wait", "1", "2"]).exits(1);
}
