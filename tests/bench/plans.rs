//! How a plan's time and resources grow with its steps.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use crate::figures::{Figure, Target, milliseconds};
use crate::support::calc::VERIFY;
use crate::support::*;

const SECONDS_FOR_A_REPLY: f64 = 2.0;

fn steps(count: usize) -> Vec<Value> {
    (0..count)
        .map(|n| team::step(&format!("m{n}"), &[]))
        .collect()
}

fn dispatch(client: &Client, steps: &[Value]) -> Value {
    let arguments = json!({"task": "Modules.", "verify": VERIFY, "steps": steps});
    client.call("glm_dispatch", arguments).json()["job_id"].clone()
}

fn wait(client: &Client, id: &Value) {
    let receipt = loop {
        let receipt = client.job("wait", id).json();
        if receipt["status"] != "running" {
            break receipt;
        }
    };
    assert_eq!(
        (&receipt["status"], &receipt["evidence"]["grade"]),
        (&json!("done"), &json!("strong")),
        "{receipt}"
    );
}

/// In turn, each step is a delegation of its own, and nothing grades the whole.
pub fn side_by_side() {
    let project = team::project();
    let client = project.serve();
    // This compiles the roles.
    wait(&client, &dispatch(&client, &steps(1)));
    project
        .mock
        .script(|request| team::answer(request).delayed(SECONDS_FOR_A_REPLY));
    let as_plan = milliseconds(|| wait(&client, &dispatch(&client, &steps(12))));
    let in_turn = milliseconds(|| {
        for step in steps(12) {
            let arguments = json!({"task": step["task"], "verify": VERIFY, "apply": true});
            assert_eq!(
                client.call("glm_delegate", arguments).json()["applied"],
                true
            );
        }
    });
    Figure::new(
        "Twelve independent steps, with 2 s for each reply",
        "s",
        as_plan / 1000.0,
    )
    .beside("in turn", in_turn / 1000.0)
    .print(Target::Times(0.4));
}

pub fn ten_times_the_steps() {
    let [few, many] = [10, 100].map(resources);
    let names = [
        ("the worker's CPU time", "s"),
        ("with that of its test runs", "s"),
        ("the worker's peak memory", "MiB"),
    ];
    for (index, (name, unit)) in names.into_iter().enumerate() {
        Figure::new(format!("100 steps: {name}"), unit, many[index])
            .beside("10 steps", few[index])
            .print(Target::Times(12.0));
    }
}

/// The notify command keeps the worker alive after the plan's end, so that it can be read.
fn resources(count: usize) -> [f64; 3] {
    let project = team::project();
    project.configure(format!(
        "{EXAMINER_SETTINGS}[notify]\ncommand = ['sleep', '25']"
    ));
    let client = project.serve();
    let busy_before = busy_seconds();
    wait(&client, &dispatch(&client, &steps(count)));
    let all = busy_seconds() - busy_before;
    sleep(Duration::from_millis(200));
    let is_worker = |id: &u32| {
        fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|it| it.contains("\0worker\0"))
    };
    // A second worker may be waiting to deliver the notice.
    let workers = project.processes().into_iter().filter(is_worker);
    let with_time = workers.map(|worker| {
        let stat = fs::read_to_string(format!("/proc/{worker}/stat")).unwrap();
        let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
        (seconds(fields.skip(11).take(2)), worker)
    });
    let (own, worker) = with_time
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .unwrap();
    assert!(own > 0.0, "the worker that ran the plan has gone");
    [
        own,
        all,
        process_status(worker, "VmHWM").unwrap() as f64 / 1024.0,
    ]
}

/// Of the whole machine, since a sandbox's processes are no children of the worker's to the end.
fn busy_seconds() -> f64 {
    seconds(
        fs::read_to_string("/proc/stat")
            .unwrap()
            .split_whitespace()
            .skip(1)
            .take(3),
    )
}

fn seconds<'a>(ticks: impl Iterator<Item = &'a str>) -> f64 {
    ticks.map(|it| it.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}
