//! A project as it is, with no change to judge: its obvious test command, and one run of a command.

use std::path::Path;
use std::sync::Arc;

use super::facts::CommandRuns;
use super::judgement::Judgement;
use super::runner::Runner;
use crate::config::Settings;
use crate::copy::PrivateCopy;
use crate::ecosystems::{self, ProjectRoot};
use crate::error::Result;
use crate::jobs::{Ending, VerifySummary};
use crate::text;
use crate::workspace::Workspace;

/// Verifies a copy as it is, with no change to judge.
pub async fn verify_copy(
    settings: &Arc<Settings>,
    copy: Arc<PrivateCopy>,
    command: &str,
) -> Result<Ending> {
    let runner = Runner {
        settings: settings.clone(),
        copy,
    };
    let runs = CommandRuns {
        command: command.to_owned(),
        ..CommandRuns::default()
    };
    let run = runner.run(&runner.test_command(&runs)).await?;
    run.require_program()?;
    let judgement = Judgement::of_run(Some(&run));
    Ok(Ending {
        verdict: Some(judgement.verdict()),
        verify: Some(VerifySummary {
            attempts: 1,
            ..judgement.summary()
        }),
        warnings: judgement.warnings(),
        ..Ending::default()
    })
}

/// The command to verify the project at `root` with, when nobody has named one.
pub fn obvious_command(root: &Path) -> Option<String> {
    let workspace = Workspace::scratch(root).ok()?;
    let reader = |path: &str| Some(text::decode(&workspace.read(path).ok()?));
    ecosystems::test_command(&ProjectRoot {
        path: root,
        reader: &reader,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_is_read_past_its_byte_order_mark() {
        let root = tempfile::tempdir().unwrap();
        let package = "\u{feff}{\"scripts\": {\"test\": \"vitest run\"}}";
        std::fs::write(root.path().join("package.json"), package).unwrap();
        assert_eq!(obvious_command(root.path()).as_deref(), Some("npm test"));
    }
}
