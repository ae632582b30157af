//! Mixed jobs from several servers while the model fails and the machine misbehaves, and then an audit of what is left.
//!
//! `SOAK_JOBS` and `SOAK_SEED` change the size and the seed. The seed fixes the jobs, each request's fault and the order
//! of the pauses; what a kill then hits depends on the machine's timing.

mod audit;
mod havoc;
mod lead;
mod model;
mod plan;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::*;
use havoc::Havoc;
use lead::Lead;
use model::Model;
use plan::Plan;

const LEADS: usize = 4;
/// Set for the run of a test that is inside its own mount namespace.
const ON_SMALL_DISK: &str = "SOAK_ON_SMALL_DISK";

#[test]
fn killed_servers_and_workers_lose_nothing() {
    soak(Havoc::Kills, setting("SOAK_JOBS", 30));
}

#[test]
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
        .args(["--exact", "soak::a_full_disk_loses_nothing", "--nocapture"])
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

struct Soak {
    project: Project,
    plan: Plan,
    havoc: Havoc,
    deadline: Instant,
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
    let plan = Plan {
        seed: setting("SOAK_SEED", 1) as u64,
        jobs,
    };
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
        let numbers = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|n| *n < jobs)
        };
        let working: Vec<_> = leads
            .iter_mut()
            .map(|lead| scope.spawn(move || numbers().for_each(|number| lead.work(number))))
            .collect();
        havoc.wreak(&soak, spared, || {
            working.iter().all(|lead| lead.is_finished())
        })
    });
    let acknowledged: Vec<_> = leads
        .iter_mut()
        .flat_map(|lead| std::mem::take(&mut lead.acknowledged))
        .collect();
    let faults = model.faults();
    assert!(
        blows > 0 && faults > 0 && !acknowledged.is_empty(),
        "the run was too short to prove anything"
    );

    let mut survivor = leads.swap_remove(0);
    drop(leads);
    audit::jobs_ended_once(&soak, &mut survivor, &acknowledged);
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
        "{havoc:?}, seed {}: {jobs} jobs, {} acknowledged, {blows} blows, {faults} model faults, memory grew {growth} KiB, {:.0?}",
        plan.seed,
        acknowledged.len(),
        started.elapsed()
    );
}

impl Soak {
    /// The first column of a query's rows.
    fn column(&self, query: &str) -> Vec<String> {
        let store = self.project.store();
        let mut query = store.prepare(query).unwrap();
        query
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |given| {
        given
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}
