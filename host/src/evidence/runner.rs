//! Runs commands on a private copy, and resets it between them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::run::Run;
use crate::config::Settings;
use crate::copy::{Change, Lane, PrivateCopy};
use crate::error::Result;
use crate::sandbox::{Command, Finished};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// This is enough to hold every suite's summary line.
const OUTPUT_READ: usize = 4 << 20;

pub struct Runner {
    pub settings: Arc<Settings>,
    pub copy: Arc<PrivateCopy>,
}

impl Runner {
    /// Makes the copy the snapshot plus `changes`, and gives the paths that were in the way.
    pub async fn reset(&self, changes: Arc<Vec<Change>>) -> Result<Vec<String>> {
        let copy = self.copy.clone();
        tokio::task::spawn_blocking(move || copy.reset(&changes)).await?
    }

    /// The copy must be as the snapshot, and is so again afterwards.
    pub async fn run_on_snapshot(&self, command: &str, cwd: &Path) -> Result<Run> {
        let run = self.run(command, cwd).await?;
        let written = self.reset(Arc::default()).await?;
        self.copy.note_test_artifacts(written);
        Ok(run)
    }

    pub async fn run(&self, command: &str, cwd: &Path) -> Result<Run> {
        let timeout = match self.settings.delegate.timeout {
            Some(seconds) => seconds.0,
            None => DEFAULT_TIMEOUT,
        };
        let shell = Command {
            cwd: cwd.to_owned(),
            timeout,
            output_limit: OUTPUT_READ,
            ..Command::shell(command)
        };
        let finished = self.copy.run(&self.settings, Lane::Verify, shell).await?;
        let mut output = console::strip_ansi_codes(&transcript(&finished)).into_owned();
        if finished.exit_code.is_none() {
            output += &format!(
                "\nIt was stopped after {} s, the limit that `[delegate] timeout` sets.",
                timeout.as_secs_f64()
            );
        }
        Ok(Run::new(command, finished.exit_code, &output))
    }
}

/// All that a command printed, and the sandbox's hint on why it failed.
pub fn transcript(finished: &Finished) -> String {
    let hint = finished.hint.as_deref().unwrap_or_default();
    let mut parts = vec![
        finished.stdout.trim_end(),
        finished.stderr.trim_end(),
        hint.trim_end(),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
