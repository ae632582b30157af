//! All that the host has observed about a change, as plain data.

use std::path::PathBuf;

use super::run::Run;
use super::symlinks::RefusedLink;

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The main command, then each check that the change touches.
    pub commands: Vec<CommandRuns>,
    /// Files that were in the copy but are no part of the change, and so were removed.
    pub left_out: Vec<String>,
    /// Symlinks in the change that could not be applied.
    pub refused_links: Vec<RefusedLink>,
}

/// One command's runs without the change and with it.
#[derive(Clone, Debug)]
pub struct CommandRuns {
    pub command: String,
    /// The folder that it runs in, relative to the root.
    pub cwd: PathBuf,
    /// A check's folder may not exist in the snapshot, so it can lack a baseline.
    pub before: Option<Run>,
    /// A command is not run once an earlier one has failed.
    pub after: Option<Run>,
}

impl Evidence {
    pub fn runs_before(&self) -> impl Iterator<Item = &Run> {
        self.commands.iter().filter_map(|runs| runs.before.as_ref())
    }

    pub fn runs_after(&self) -> impl Iterator<Item = &Run> {
        self.commands.iter().filter_map(|runs| runs.after.as_ref())
    }
}
