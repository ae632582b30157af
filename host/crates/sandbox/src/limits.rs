//! Keeps a command's mistakes from taking the machine down.
//!
//! The kernel's own limits on memory count what is merely reserved, which Java, Go and V8 do by the
//! gigabyte, and its limit on processes does not hold for root. So those two are watched from here.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use base::config::SandboxSection;

const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Limits {
    memory_kib: u64,
    processes: usize,
    file_bytes: u64,
}

impl Limits {
    pub fn of(section: &SandboxSection) -> Self {
        let usual_memory = || kibibytes("/proc/meminfo", &["MemTotal"]) / 4 * 3;
        Self {
            memory_kib: section
                .memory_mib
                .map_or_else(usual_memory, |mib| u64::from(mib.get()) << 10),
            processes: section.processes.get() as usize,
            file_bytes: u64::from(section.file_mib.get()) << 20,
        }
    }

    pub fn with_memory_at_most(self, kib: Option<u64>) -> Self {
        let memory_kib = self.memory_kib.min(kib.unwrap_or(u64::MAX));
        Self { memory_kib, ..self }
    }

    /// This runs between `fork` and `exec`, and so does not allocate.
    pub fn impose(&self) -> io::Result<()> {
        let inherited = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let size = Some(self.file_bytes.min(inherited));
        let limit = Rlimit {
            current: size,
            maximum: size,
        };
        setrlimit(Resource::Fsize, limit)?;
        // If memory runs out between two looks, the kernel then ends this and not the user's editor.
        let score = c"/proc/self/oom_score_adj";
        if let Ok(file) = rustix::fs::open(score, OFlags::WRONLY, Mode::empty()) {
            let _ = rustix::io::write(file, b"1000");
        }
        Ok(())
    }

    /// Waits until the processes below `root` pass a limit, and says which. Without Linux's `/proc`
    /// that is never. `peak` follows their memory.
    pub async fn watch(self, root: u32, peak: &AtomicU64) -> String {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            match tokio::task::spawn_blocking(move || self.memory_in_use(root)).await {
                Ok(Err(excess)) => return excess,
                Ok(Ok(kib)) => _ = peak.fetch_max(kib, Ordering::Relaxed),
                Err(_) => {}
            }
        }
    }

    /// The error says which limit has been passed.
    fn memory_in_use(&self, root: u32) -> Result<u64, String> {
        let processes = descendants(root, self.processes);
        if processes.len() > self.processes {
            return Err(format!(
                "It was stopped for running over {} processes, the limit that `[sandbox] \
                 processes` sets",
                self.processes
            ));
        }
        let total = |file: &str, fields: &[&str]| -> u64 {
            let of_one = |process| kibibytes(&format!("/proc/{process}/{file}"), fields);
            processes.iter().map(of_one).sum()
        };
        // The first count is quick, but has the pages that forks share once for each of them.
        let files = processes
            .last()
            .and_then(|it| own_temporary_files(*it))
            .unwrap_or(0);
        let roughly = files + total("status", &["RssAnon", "RssShmem", "VmSwap"]);
        if roughly > self.memory_kib
            && files + total("smaps_rollup", &["Pss_Anon", "Pss_Shmem", "SwapPss"])
                > self.memory_kib
        {
            return Err(format!(
                "It was stopped for using over {} MiB of memory, the limit that `[sandbox] \
                 memory_mib` sets",
                self.memory_kib >> 10
            ));
        }
        Ok(roughly)
    }
}

/// The KiB in a process's `/tmp`, if the sandbox has given it one of its own in memory.
fn own_temporary_files(process: u32) -> Option<u64> {
    const TMPFS: i128 = 0x0102_1994;
    let folder = format!("/proc/{process}/root/tmp");
    let is_own = fs::metadata(&folder).ok()?.dev() != fs::metadata("/tmp").ok()?.dev();
    let usage = rustix::fs::statfs(&folder).ok()?;
    let used = (usage.f_blocks - usage.f_bfree) * usage.f_bsize as u64;
    (is_own && i128::from(usage.f_type) == TMPFS).then_some(used >> 10)
}

/// What programs could still take without swapping, in KiB. It is 0 without Linux's `/proc`.
pub fn free_memory() -> u64 {
    kibibytes("/proc/meminfo", &["MemAvailable"])
}

/// Stops looking once it has found more than `enough`.
fn descendants(root: u32, enough: usize) -> Vec<u32> {
    let mut found = children(root);
    let mut next = 0;
    while next < found.len() && found.len() <= enough {
        found.extend(children(found[next]));
        next += 1;
    }
    found
}

fn children(process: u32) -> Vec<u32> {
    let mut found = Vec::new();
    let threads = fs::read_dir(format!("/proc/{process}/task"));
    for thread in threads.into_iter().flatten().flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        found.extend(list.split_whitespace().flat_map(str::parse::<u32>));
    }
    found
}

/// The sum of some fields of a file whose lines are like `RssAnon: 12 kB`.
fn kibibytes(path: &str, fields: &[&str]) -> u64 {
    let mut sum = 0;
    for line in fs::read_to_string(path).unwrap_or_default().lines() {
        if let Some((name, value)) = line.split_once(':')
            && fields.contains(&name)
        {
            sum += value.trim_end_matches("kB").trim().parse().unwrap_or(0);
        }
    }
    sum
}
