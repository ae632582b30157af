//! What goes wrong with the machine while the jobs run.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use rustix::process::{Pid, Signal, kill_process};

use super::scene::{Havoc, Soak};
use crate::support::{Project, process_status};

pub const SMALL_DISK: u64 = 64 << 20;

impl Havoc {
    /// Strikes at random moments until `over`, at most once for each job, and says how often.
    pub fn wreak(self, soak: &Soak, spared: u32, over: impl Fn() -> bool) -> usize {
        let mut random = soak.plan.random("havoc");
        let mut blows = 0;
        while blows < soak.plan.jobs && !over() {
            sleep(Duration::from_millis(random.random_range(0..600)));
            match self {
                Self::Kills => kill_one(&soak.project, spared, &mut random),
                Self::FullDisk => fill_disk(soak, &mut random),
            }
            blows += 1;
        }
        blows
    }
}

/// Kills one of this project's servers and workers, and none of their children, which must end by
/// themselves.
pub fn kill_one(project: &Project, spared: u32, random: &mut StdRng) {
    let own = project.processes();
    let is_child =
        |id| process_status(id, "PPid").is_none_or(|parent| own.contains(&(parent as u32)));
    let is_glm_crew =
        |id| fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|name| name == "glm-crew\n");
    let victims: Vec<u32> = own
        .iter()
        .copied()
        .filter(|id| *id != spared && is_glm_crew(*id) && !is_child(*id))
        .collect();
    if let Some(victim) = victims.choose(random) {
        _ = kill_process(Pid::from_raw(victim.cast_signed()).unwrap(), Signal::KILL);
    }
}

/// Takes all the space, or all but a few pages, for a moment.
fn fill_disk(soak: &Soak, random: &mut StdRng) {
    let filler = tempfile::tempfile_in(&soak.project.user).unwrap();
    let disk = || fstatvfs(&filler).unwrap();
    assert_eq!(
        disk().f_blocks * disk().f_frsize,
        SMALL_DISK,
        "this is not the test's own disk"
    );
    let room = random.random_range(0..4u64).pow(3);
    let mut taken = 0;
    while let pages @ 1.. = disk().f_bavail.saturating_sub(room) {
        let bytes = pages.div_ceil(2) * disk().f_frsize;
        // Another writer may have been quicker.
        taken += fallocate(&filler, FallocateFlags::empty(), taken, bytes).map_or(0, |()| bytes);
    }
    sleep(Duration::from_millis(random.random_range(0..400)));
}
