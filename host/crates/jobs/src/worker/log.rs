//! Each job has a log, which takes the standard error of its workers.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::JobId;
use base::config::{Home, read_file};
use base::error::{Context, Result};
use base::text;

const FOLDER: &str = "logs";
/// Ends each line that is written for a worker, and not by it.
const START: &str = "starts a worker";

pub fn folder(home: &Home) -> PathBuf {
    home.data.join(FOLDER)
}

pub fn path(home: &Home, id: JobId) -> PathBuf {
    folder(home).join(format!("{id}.log"))
}

/// Opens the log for a worker that is about to start.
pub fn open(home: &Home, id: JobId) -> Result<File> {
    home.data_folder(FOLDER)?;
    let path = path(home, id);
    let mut log = File::options()
        .create(true)
        .append(true)
        .open(&path)
        .context(format!("cannot open {}", path.display()))?;
    // On a full disk the worker is needed all the same, to end its job.
    let _ = writeln!(
        log,
        "{} glm-crew {} {START}",
        base::format_time(base::now()),
        env!("CARGO_PKG_VERSION")
    );
    Ok(log)
}

/// Names the log for an error message, with the last thing that a worker said in it.
pub fn describe(home: &Home, id: JobId) -> String {
    let path = path(home, id);
    let content = text::decode(&read_file(&path, 16).unwrap_or_default());
    let mut lines = content.lines().rev().map(str::trim);
    match lines.find(|line| !line.is_empty() && !line.ends_with(START)) {
        Some(line) => format!(
            "Its log is {}, which ends: {}",
            path.display(),
            text::head(&text::one_line(line), 300)
        ),
        None => format!("Its log is {}", path.display()),
    }
}
