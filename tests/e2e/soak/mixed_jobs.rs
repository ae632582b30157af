//! Mixed jobs from several servers while the model fails and the machine misbehaves, and then an
//! audit of what is left.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::lead::Lead;
use super::model::Model;
use super::plan::{Plan, setting};
use super::scene::{Havoc, Soak};
use super::{audit, havoc};
use crate::support::*;

const LEADS: usize = 4;
/// Set for the run of a test that is inside its own mount namespace.
const ON_SMALL_DISK: &str = "SOAK_ON_SMALL_DISK";

#[test]
#[ignore = "slow: scripts/test runs it"]
fn killed_servers_and_workers_lose_nothing() {
    soak(Havoc::Kills, setting("SOAK_JOBS", 30));
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_full_disk_loses_nothing() {
    if std::env::var_os(ON_SMALL_DISK).is_some() {
        return soak(
            Havoc::FullDisk,
            (setting("SOAK_JOBS", 0) / 5).clamp(20, 200),
        );
    }
    let disk = tempfile::tempdir().unwrap();
    let inner = Command::new("unshare")
        .args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            r#"mount -t tmpfs -o size=$0 disk "$TMPDIR" && exec "$@""#,
        ])
        .arg(havoc::SMALL_DISK.to_string())
        .arg(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "soak::mixed_jobs::a_full_disk_loses_nothing",
            "--nocapture",
            "--include-ignored",
        ])
        .envs([("TMPDIR", disk.path()), (ON_SMALL_DISK, disk.path())])
        .output()
        .expect("this test needs `unshare` from util-linux");
    let printed = String::from_utf8_lossy(&[inner.stdout, inner.stderr].concat()).into_owned();
    println!("{printed}");
    assert!(
        printed.contains("1 passed"),
        "the run on a small disk failed, or user namespaces are not allowed"
    );
}

fn soak(havoc: Havoc, jobs: usize) {
    let mut project = Project::new();
    let temp = project.user.with_file_name("temp");
    std::fs::create_dir(&temp).unwrap();
    project
        .set("GLM_TIMEOUT", "1")
        .set("GLM_CREW_WAIT", "1")
        .set("TMPDIR", temp)
        .configure("retries = 20");
    let plan = Plan::from_environment(jobs);
    plan.write_files(&project);
    let started = Instant::now();
    let soak = Soak {
        project,
        plan,
        havoc,
        deadline: started + Duration::from_secs(300 + 2 * jobs as u64),
    };

    // Compiles the roles and makes the store, so that neither counts as growth of memory.
    let mut first = Lead::new(&soak, false);
    first.insist("glm_roles", json!({}));
    first.insist("glm_job", json!({"action": "list"}));
    drop(first);
    audit::log_endings(&soak);
    let model = Model::take_over(&soak);

    let next = AtomicUsize::new(0);
    let mut leads: Vec<_> = (0..LEADS)
        .map(|index| Lead::new(&soak, index == 0))
        .collect();
    let spared = leads[0].process_id();
    let blows = thread::scope(|scope| {
        let mut working = Vec::new();
        for lead in &mut leads {
            working.push(scope.spawn(|| work_through(lead, &next, jobs)));
        }
        havoc.wreak(&soak, spared, || {
            working.iter().all(|lead| lead.is_finished())
        })
    });
    let acknowledged: Vec<_> = leads
        .iter_mut()
        .flat_map(|lead| std::mem::take(&mut lead.acknowledged))
        .collect();
    let told: Vec<String> = leads.iter().flat_map(|lead| lead.told.clone()).collect();
    let faults = model.faults();
    assert!(
        blows > 0 && faults > 0 && !acknowledged.is_empty(),
        "the run was too short to prove anything"
    );

    let mut survivor = leads.swap_remove(0);
    drop(leads);
    audit::jobs_ended_once(&soak, &mut survivor, &acknowledged);
    let attempts = audit::attempts_add_up(&soak);
    assert!(
        attempts > 0 || havoc == Havoc::FullDisk,
        "no ladder and no candidates took part"
    );
    let questions = audit::messages_were_heard_once(&soak, &told, &model.heard());
    assert!(
        questions > 0 || havoc == Havoc::FullDisk,
        "no job has asked"
    );
    audit::completions_are_in_the_inbox(&soak, &mut survivor, &acknowledged);
    assert_eq!(
        model.repeats(),
        Vec::<String>::new(),
        "journalled model calls were made again"
    );
    audit::files_are_whole(&soak);
    let growth = audit::memory_is_flat(&soak, &mut survivor);
    drop(survivor);
    audit::only_unapplied_work_outlives_pruning(&soak);
    audit::nothing_is_left(&soak);
    eprintln!(
        "{havoc:?}, seed {}: {jobs} jobs, {attempts} attempts, {questions} questions, {} acknowledged, {blows} blows, \
         {faults} model faults, memory grew {growth} KiB, {:.0?}",
        plan.seed,
        acknowledged.len(),
        started.elapsed()
    );
}

/// Has the lead take the `next` job until all are taken.
fn work_through(lead: &mut Lead, next: &AtomicUsize, jobs: usize) {
    loop {
        let number = next.fetch_add(1, Ordering::Relaxed);
        if number >= jobs {
            return;
        }
        lead.work(number);
    }
}
