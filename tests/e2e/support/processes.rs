//! Finding and inspecting live processes.

use std::fs;

/// The processes whose environment holds `variable`, given as `NAME=value`.
#[cfg(target_os = "linux")]
pub(super) fn processes_with(variable: &str) -> Vec<u32> {
    let mut ids = Vec::new();
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        let Ok(id) = entry.file_name().to_string_lossy().parse() else {
            continue;
        };
        // The process may have ended since the listing, or belong to another user.
        let Ok(environment) = fs::read(entry.path().join("environ")) else {
            continue;
        };
        let mut variables = environment.split(|byte| *byte == 0);
        if variables.any(|one| one == variable.as_bytes()) {
            ids.push(id);
        }
    }
    ids
}

#[cfg(not(target_os = "linux"))]
pub(super) fn processes_with(variable: &str) -> Vec<u32> {
    let mut ps = std::process::Command::new("ps");
    ps.args(["-xEww", "-o", "pid=,command="]);
    super::Run::of(&mut ps, "")
        .success()
        .stdout
        .lines()
        .filter(|line| line.split(' ').any(|word| word == variable))
        .filter_map(|line| line.split_whitespace().next()?.parse().ok())
        .collect()
}

/// A number from Linux's account of a live process, such as `PPid` or `VmRSS` (in KiB).
pub fn process_status(id: u32, field: &str) -> Option<i64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let label = format!("{field}:");
    let value = status.lines().find_map(|line| line.strip_prefix(&label))?;
    value.split_whitespace().next()?.parse().ok()
}
