//! A private copy while a role works in it, with the changes that it holds.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::protection::Protection;
use base::config::Settings;
use base::error::Result;
use base::workspace::Workspace;
use base::{ChangeSet, text};
use roles::CommandOutput;
use sandbox::Command;
use sandbox::copy::{Lane, PrivateCopy, PrivateValues, tracked_though_ignored, tree_for_models};

const COMMAND_SECONDS: u32 = 120;
const LONGEST_COMMAND_SECONDS: u32 = 900;

pub const NO_VALUES: &str = "No change may hold a value of the project's private environment \
    variables. Have the code read the variable, or use a made-up value";

/// The files whose latest changes were undone.
pub struct TakenBack {
    pub protected: Vec<String>,
    /// Those that had gained a value of the `env_file`.
    pub leaking: Vec<String>,
}

pub struct WorkingCopy {
    pub copy: Arc<PrivateCopy>,
    pub tree: Workspace,
    /// The user's own tree, as far as a model may read it.
    pub project: Workspace,
    pub values: Arc<PrivateValues>,
    pub protection: Protection,
    pub settings: Arc<Settings>,
    lane: Lane,
    changes: Mutex<ChangeSet>,
    /// The files that were ever put back for holding a private value.
    put_back: Mutex<BTreeSet<String>>,
}

impl WorkingCopy {
    /// `changes` are those that `copy` holds now.
    pub fn new(
        settings: &Arc<Settings>,
        copy: Arc<PrivateCopy>,
        lane: Lane,
        protect: &[String],
        changes: ChangeSet,
    ) -> Result<Arc<Self>> {
        let tree = Workspace::scratch(copy.tree())?
            .known_as(&settings.directory)
            .walking_also(tracked_though_ignored(copy.project()));
        let mut links = Vec::new();
        for link in copy.symlinks() {
            if let Ok(target) = tree.resolve(link) {
                links.push((link.into(), target));
            }
        }
        Ok(Arc::new(Self {
            protection: Protection::new(copy.tree(), protect, links)?,
            project: tree_for_models(settings, &[])?,
            values: PrivateValues::of(settings)?,
            copy,
            lane,
            tree,
            settings: settings.clone(),
            changes: Mutex::new(changes),
            put_back: Mutex::default(),
        }))
    }

    /// The list is the same allocation for as long as nothing has changed.
    pub fn changes(&self) -> ChangeSet {
        self.changes.lock().clone()
    }

    /// Puts changes that the copy has held before in the place of those that it holds now.
    pub fn reset_to(&self, changes: ChangeSet) -> Result<()> {
        self.copy.reset(&changes)?;
        *self.changes.lock() = changes;
        Ok(())
    }

    /// A warning if a write was undone for holding a private value.
    pub fn values_warning(&self) -> Option<String> {
        let paths: Vec<String> = self.put_back.lock().iter().cloned().collect();
        if paths.is_empty() {
            return None;
        }
        Some(format!(
            "a write to {} was undone, since it held a value of the `env_file`. Move a value that \
             is not secret to `[delegate] env`",
            text::head(&self.values.redact(&paths.join(", ")), 150)
        ))
    }

    pub async fn run(
        self: &Arc<Self>,
        script: String,
        timeout_seconds: Option<u32>,
    ) -> Result<CommandOutput> {
        let seconds = timeout_seconds
            .unwrap_or(COMMAND_SECONDS)
            .clamp(1, LONGEST_COMMAND_SECONDS);
        let command = Command {
            timeout: Duration::from_secs(seconds.into()),
            ..Command::shell(script)
        };
        let finished = self.copy.run(&self.settings, self.lane, command).await;
        let this = self.clone();
        let taken_back = spawn_blocking(move || this.rescan()).await??;
        let finished = finished?;
        let mut output = finished.transcript();
        if !taken_back.protected.is_empty() {
            let names = text::head(&taken_back.protected.join(", "), 500);
            output += &format!("\nThese files are protected and were put back: {names}");
        }
        if !taken_back.leaking.is_empty() {
            let names = text::head(&self.values.redact(&taken_back.leaking.join(", ")), 500);
            output += &format!("\nThese files were put back: {names}. {NO_VALUES}");
        }
        Ok(CommandOutput {
            exit_code: finished.exit_code,
            output,
        })
    }

    /// Reads the changes from the copy, and takes back those to protected files and those that hold
    /// a private value. Every diff comes from here, whether a tool or a command has made it.
    pub fn rescan(&self) -> Result<TakenBack> {
        let known = self.changes();
        let mut found = match self.copy.changes() {
            Ok(found) => found,
            Err(error) => {
                self.copy.reset(&known)?;
                return Err(error
                    .code
                    .error(format!("{}. This step was taken back", error.message)));
            }
        };
        let mut leaking = self.values.leaking(&found);
        // What an earlier job of the chain has left is not this step's doing.
        leaking.retain(|path| found.find(path) != known.find(path));
        self.put_back.lock().extend(leaking.clone());
        found.retain(|change| !leaking.contains(&change.path));
        for change in leaking.iter().filter_map(|path| known.find(path)) {
            found.insert(change.clone());
        }

        let screened = self.protection.screen(found, &known);
        if screened.needs_reset || !leaking.is_empty() {
            self.copy.reset(&screened.allowed)?;
        }
        if screened.allowed != known {
            *self.changes.lock() = screened.allowed;
        }
        Ok(TakenBack {
            protected: screened.taken_back,
            leaking,
        })
    }
}
