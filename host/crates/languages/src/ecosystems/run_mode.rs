//! What one start of a test command is for, and the files that tell the hooks so.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use serde_json::json;

use base::Change;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum RunMode {
    #[default]
    Once,
    /// The source has guards, and the run records which tests enter them.
    Reach,
    /// The command runs once for each of these numbers, on source that has switches. `switch.sh` says
    /// in what order they must come.
    Switch(Vec<usize>),
    /// A runner that can be kept warm runs its tests once for each of these, with that file changed.
    Reload(Vec<Option<Change>>),
}

impl RunMode {
    pub fn rounds(&self) -> usize {
        match self {
            Self::Once | Self::Reach => 0,
            Self::Switch(numbers) => numbers.len(),
            Self::Reload(files) => files.len(),
        }
    }

    /// `limit` is the time for one round.
    pub(super) fn write(&self, run: &Path, limit: Duration) -> io::Result<()> {
        match self {
            Self::Once => Ok(()),
            Self::Reach => fs::write(run.join("reach"), ""),
            Self::Switch(numbers) => {
                let lines: String = numbers.iter().map(|it| format!("{it}\n")).collect();
                fs::write(run.join("switch"), lines)
            }
            Self::Reload(files) => {
                let mut rounds = Vec::new();
                for (index, file) in files.iter().enumerate() {
                    let content = run.join(format!("content-{index}"));
                    rounds.push(match file {
                        Some(Change {
                            path,
                            after: Some(blob),
                            ..
                        }) => {
                            fs::write(&content, &blob.bytes)?;
                            json!({"path": path, "content": content})
                        }
                        _ => json!({}),
                    });
                }
                let plan = json!({"seconds": limit.as_secs_f64(), "rounds": rounds});
                fs::write(run.join("rounds.json"), plan.to_string())
            }
        }
    }
}

/// The round that wrote a report, and the report's usual name.
pub(super) fn round_of(name: &str) -> Option<(usize, &str)> {
    let (round, name) = name.strip_prefix("round-")?.split_once('-')?;
    Some((round.parse().ok()?, name))
}
