//! Plans whose worker is killed again and again, while the user edits the project.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;

use super::havoc::kill_one;
use super::plan::{Plan, setting};
use crate::support::calc::VERIFY;
use crate::support::*;

const STEPS: usize = 6;
const KILLS: usize = 12;

#[test]
#[ignore = "slow: scripts/test runs it"]
fn no_step_is_lost_landed_twice_or_paid_twice() {
    let soak = Plan::from_environment(setting("SOAK_JOBS", 30));
    let plans = (soak.jobs / 30).max(1);
    let kills: usize = (0..plans)
        .map(|number| one_plan(&mut soak.random(("plan", number))))
        .sum();
    assert!(kills > plans, "the run was too short to prove anything");
    eprintln!(
        "seed {}: {plans} plans of {STEPS} steps, {kills} kills",
        soak.seed
    );
}

/// Gives the number of kills.
fn one_plan(random: &mut StdRng) -> usize {
    let project = team::project();
    let client = project.serve();
    let names: Vec<String> = (0..STEPS).map(|n| format!("m{n}")).collect();
    let mut steps = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let after: Vec<&String> = names[..index]
            .iter()
            .filter(|_| random.random_bool(0.25))
            .collect();
        steps.push(merged(team::listed_step(name), &json!({"after": after})));
    }
    let arguments = json!({"task": "Modules.", "verify": VERIFY, "steps": steps});
    let id = client.call("glm_dispatch", arguments).json()["job_id"].clone();

    let deadline = Instant::now() + Duration::from_secs(900);
    let (mut kills, mut diary) = (0, String::new());
    let receipt = loop {
        assert!(Instant::now() < deadline, "the plan does not end");
        sleep(Duration::from_millis(random.random_range(100..2500)));
        diary += &format!("Line {}\n", diary.len());
        project.write("diary.md", &diary);
        let receipt = client.job("status", &id).json();
        match receipt["status"].as_str().unwrap() {
            "done" => break receipt,
            "interrupted" => drop(client.job("resume", &id).json()),
            "queued" | "running" if kills < KILLS => {
                kill_one(&project, client.process_id(), random);
                kills += 1;
            }
            "queued" | "running" => {}
            _ => panic!("{receipt}"),
        }
    };
    assert_eq!(receipt["evidence"]["grade"], "strong", "{receipt}");
    nothing_was_paid_twice(&project, &receipt);

    client
        .call("glm_apply", json!({"job_id": id, "branch": "all"}))
        .json();
    assert_eq!(
        project.git(&["rev-list", "--count", "main..all"]),
        format!("{STEPS}\n")
    );
    client.call("glm_apply", json!({"job_id": id})).json();
    for name in &names {
        assert_eq!(project.read("NAMES.md").matches(name).count(), 1, "{name}");
        assert_eq!(project.read(format!("{name}.py")), team::source(3));
    }
    assert_eq!(project.read("diary.md"), diary);
    eventually("the copies being removed", || {
        std::fs::read_dir(project.home.join("copies"))
            .unwrap()
            .count()
            == 0
    });
    kills
}

/// Only a request that a kill cut off may be made again, and that one is in no journal.
fn nothing_was_paid_twice(project: &Project, receipt: &Value) {
    let store = project.store();
    let sql = "SELECT digest FROM journal WHERE request ->> 'call' = 'chat'";
    let mut query = store.prepare(sql).unwrap();
    let mut paid: HashMap<String, usize> = HashMap::new();
    for digest in query.query_map([], |row| row.get(0)).unwrap() {
        *paid.entry(digest.unwrap()).or_default() += 1;
    }
    assert!(
        paid.values().all(|times| *times == 1),
        "a request is in the journal twice"
    );
    assert_eq!(receipt["usage"]["prompt_tokens"], 1000 * paid.len());
    // Each step has five requests, and three more if it met a conflict. The whole has three.
    let sql = "SELECT sum(returns) FROM steps";
    let conflicts: u32 = store.query_row(sql, [], |row| row.get(0)).unwrap();
    assert_eq!(paid.len(), 5 * STEPS + 3 * conflicts as usize + 3);
}
