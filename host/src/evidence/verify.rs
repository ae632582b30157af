//! Gathers the evidence on a change: which commands to run, on what, and in which order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::decide::decide;
use super::facts::{CommandRuns, Evidence};
use super::judgement::Judgement;
use super::run::Run;
use super::runner::Runner;
use super::symlinks::{self, RefusedLink};
use crate::config::{Check, Settings};
use crate::copy::{Change, PrivateCopy};
use crate::ecosystems::{self, ProjectRoot};
use crate::error::Result;
use crate::jobs::spec::Edit;
use crate::jobs::{Ending, VerifySummary};
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::globs::globs;

pub struct Verifier {
    runner: Runner,
    /// The main command's run on the snapshot alone.
    baseline: Option<Run>,
    checks: Vec<CheckWithBaseline>,
}

struct CheckWithBaseline {
    check: Check,
    /// The check's run on the snapshot alone, which is made when a change first touches it.
    baseline: OnceCell<Run>,
}

impl Verifier {
    /// Runs the command on a copy that is as its snapshot, then leaves it holding `changes`.
    pub async fn with_baseline(
        settings: &Arc<Settings>,
        copy: &Arc<PrivateCopy>,
        edit: &Edit,
        changes: Arc<Vec<Change>>,
    ) -> Result<Self> {
        let runner = Runner {
            settings: settings.clone(),
            copy: copy.clone(),
        };
        let mut baseline = None;
        if let Some(command) = &edit.verify {
            let run = runner.run_on_snapshot(command, Path::new("")).await?;
            // What a continued job has written so far may be the very program that is missing.
            if changes.is_empty() {
                run.require_program()?;
            }
            baseline = Some(run);
        }
        if !changes.is_empty() {
            runner.reset(changes).await?;
        }
        let checks = edit.checks.iter().map(|check| CheckWithBaseline {
            check: check.clone(),
            baseline: OnceCell::new(),
        });
        Ok(Self {
            runner,
            baseline,
            checks: checks.collect(),
        })
    }

    pub fn baseline(&self) -> Judgement {
        Judgement::of_run(self.baseline.as_ref())
    }

    pub async fn judge(&self, changes: Arc<Vec<Change>>) -> Result<Judgement> {
        if changes.is_empty() {
            let decision = decide(&Evidence::default(), &changes);
            return Ok(Judgement::new(decision, self.baseline.as_ref()));
        }
        let evidence = self.gather(&changes).await?;
        let decision = decide(&evidence, &changes);
        let failed = evidence.runs_after().find(|run| !run.succeeded());
        let shown = failed.or(evidence.runs_after().next());
        Ok(Judgement::new(decision, shown))
    }

    /// Every command starts from the snapshot plus `changes` and nothing else, and what it writes
    /// is removed again.
    async fn gather(&self, changes: &Arc<Vec<Change>>) -> Result<Evidence> {
        let left_out = self.runner.reset(changes.clone()).await?;
        let refused_links = self.refused_links(changes.clone()).await?;
        let mut commands = self.commands_for(changes).await?;
        for runs in &mut commands {
            let run = self.runner.run(&runs.command, &runs.cwd).await?;
            self.runner.reset(changes.clone()).await?;
            // If the program was there before, the change removed it, and that is a plain failure.
            if runs.before.as_ref().is_some_and(Run::lacks_its_program) {
                run.require_program()?;
            }
            let succeeded = run.succeeded();
            runs.after = Some(run);
            if !succeeded {
                break;
            }
        }
        Ok(Evidence {
            commands,
            left_out,
            refused_links,
        })
    }

    /// The copy must hold `changes`.
    async fn refused_links(&self, changes: Arc<Vec<Change>>) -> Result<Vec<RefusedLink>> {
        let settings = self.runner.settings.clone();
        let copy = self.runner.copy.clone();
        tokio::task::spawn_blocking(move || {
            let mut roots = vec![copy.tree()];
            // A project that was moved meanwhile must not cost the job its verdict.
            if settings.directory.is_dir() {
                roots.push(&settings.directory);
            }
            symlinks::refused(&changes, &roots, &private_places(&settings))
        })
        .await?
    }

    /// The main command and the checks that `changes` touch, each with its baseline.
    async fn commands_for(&self, changes: &Arc<Vec<Change>>) -> Result<Vec<CommandRuns>> {
        let mut commands = Vec::new();
        if let Some(baseline) = &self.baseline {
            commands.push(CommandRuns {
                command: baseline.command.clone(),
                cwd: PathBuf::new(),
                before: Some(baseline.clone()),
                after: None,
            });
        }
        for CheckWithBaseline { check, baseline } in &self.checks {
            let paths = globs(&check.paths)?;
            if !changes.iter().any(|change| paths.is_match(&change.path)) {
                continue;
            }
            let cwd = check.cwd.clone().unwrap_or_default();
            if !baseline.initialized() {
                let first_run = async || {
                    self.runner.reset(Arc::default()).await?;
                    self.runner.run_on_snapshot(&check.command, &cwd).await
                };
                // The check's folder may not exist in the snapshot, so it can lack a baseline.
                if let Err(error) = baseline.get_or_try_init(first_run).await {
                    tracing::debug!("a check has no baseline: {error}");
                }
                self.runner.reset(changes.clone()).await?;
            }
            commands.push(CommandRuns {
                command: check.command.clone(),
                cwd,
                before: baseline.get().cloned(),
                after: None,
            });
        }
        Ok(commands)
    }
}

/// The real paths that an apply guards besides those with guarded names.
fn private_places(settings: &Settings) -> Vec<PathBuf> {
    let mut places = settings.home.folders().map(Path::to_owned).to_vec();
    if let Some(env_file) = settings.env_file() {
        places.push(env_file);
    }
    places
        .into_iter()
        .map(|place| place.canonicalize().unwrap_or(place))
        .collect()
}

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
    let run = runner.run(command, Path::new("")).await?;
    run.require_program()?;
    let judgement = Judgement::of_run(Some(&run));
    Ok(Ending {
        verdict: Some(judgement.verdict),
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
