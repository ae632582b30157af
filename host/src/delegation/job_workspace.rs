//! Where a role works: the `workspace` import, answered from the job's private copy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use globset::GlobSet;
use rusqlite::Connection;
use serde::Serialize;
use serde_json::Value;

use super::{copy_folder, follow_up, fresh_copy, merge};
use crate::app::App;
use crate::config::Settings;
use crate::copy::{Change, Lane, PrivateCopy};
use crate::db::{self, Json};
use crate::error::{Code, Result};
use crate::evidence::{Judgement, Verifier};
use crate::jobs::changes::{self, Stage};
use crate::jobs::spec::Edit;
use crate::jobs::{Job, JobId, VerifySummary};
use crate::roles::{Answer, CommandOutput, Entry, Hit, Import};
use crate::sandbox::Command;
use crate::text;
use crate::workspace::globs::globs;
use crate::workspace::{Charset, GrepQuery, Workspace};

const COMMAND_SECONDS: u32 = 120;
const LONGEST_COMMAND_SECONDS: u32 = 900;
const MOST_LISTED: usize = 20_000;
const MOST_HITS: usize = 2000;

pub struct JobWorkspace {
    id: JobId,
    settings: Arc<Settings>,
    copy: Arc<PrivateCopy>,
    files: Workspace,
    /// The snapshot's symlinks, and where each leads.
    links: Vec<(PathBuf, PathBuf)>,
    protected: GlobSet,
    verifier: Verifier,
    state: Mutex<State>,
}

struct State {
    changes: Arc<Vec<Change>>,
    /// The changes as the store has them.
    saved: Arc<Vec<Change>>,
    judged: Option<(Arc<Vec<Change>>, Judgement)>,
    attempts: u32,
}

/// What a step did to the copy, to be stored with the step.
pub struct Checkpoint {
    id: JobId,
    before: Arc<Vec<Change>>,
    after: Arc<Vec<Change>>,
    summary: VerifySummary,
}

impl JobWorkspace {
    /// Makes the copy or takes it over from a dead worker, verifies the snapshot, then puts in the changes so far.
    pub async fn set_up(
        app: &Arc<App>,
        settings: &Arc<Settings>,
        job: &Job,
        edit: &Edit,
    ) -> Result<Arc<Self>> {
        let id = job.id;
        let saved = Arc::new(changes::load(app, id, Stage::Diff)?);
        let is_first_run = job.snapshot_at.is_none();
        let so_far = if is_first_run {
            follow_up::unapplied(app, id)?
        } else {
            saved.to_vec()
        };
        id.report(app, "Copying the project");
        let (own_app, own_settings, known_at) = (app.clone(), settings.clone(), job.snapshot_at);
        let (copy, snapshot_at, changes) = tokio::task::spawn_blocking(move || -> Result<_> {
            let take_over = || {
                PrivateCopy::open(&copy_folder(&own_app, id))
                    .and_then(|copy| copy.reset(&[]).map(|_| copy))
            };
            let kept = known_at.and_then(|at| Some((take_over().ok()?, at)));
            let (now, fresh) = (db::now(), || fresh_copy(&own_app, &own_settings, id));
            let (copy, snapshot_at) = kept.map_or_else(|| fresh().map(|copy| (copy, now)), Ok)?;
            let changes = merge::rebase(so_far, |path| copy.original(path))?;
            Ok((Arc::new(copy), snapshot_at, Arc::new(changes)))
        })
        .await??;

        id.report(app, "Running the checks once before the change");
        let verifier = Verifier::with_baseline(settings, &copy, edit, changes.clone()).await?;
        let attempts = job.verify.as_ref().map_or(0, |summary| summary.attempts);
        let files = Workspace::scratch(copy.tree())?.known_as(&settings.directory);
        let links = copy
            .symlinks()
            .filter_map(|link| Some((link.into(), files.resolve(link).ok()?)))
            .collect();
        let workspace = Self {
            id,
            settings: settings.clone(),
            files,
            links,
            protected: globs(&edit.protect)?,
            copy,
            verifier,
            state: Mutex::new(State {
                changes,
                saved,
                judged: None,
                attempts,
            }),
        };
        let checkpoint = workspace.checkpoint();
        app.db.write(|transaction| {
            checkpoint.save(transaction)?;
            for change in checkpoint.after.iter().filter(|_| is_first_run) {
                changes::save(transaction, id, Stage::Inherited, change)?;
            }
            id.set(
                transaction,
                "snapshot_files",
                workspace.copy.source_count() as i64,
            )?;
            id.set(transaction, "snapshot_at", snapshot_at)
        })?;
        Ok(Arc::new(workspace))
    }

    pub async fn answer(self: &Arc<Self>, import: Import) -> Answer {
        match import {
            Import::Run {
                command,
                timeout_seconds,
            } => json(self.run(command, timeout_seconds).await?),
            Import::Baseline => json(self.verifier.baseline().for_role()),
            Import::Verify => json(self.judge(true).await?.for_role()),
            import => {
                let workspace = self.clone();
                tokio::task::spawn_blocking(move || workspace.use_files(import)).await?
            }
        }
    }

    /// The deciding verification.
    pub async fn conclude(&self) -> Result<(Judgement, VerifySummary)> {
        let none_yet = self.state().attempts == 0;
        Ok((self.judge(none_yet).await?, self.summary()))
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let summary = self.summary();
        let mut state = self.state();
        let after = state.changes.clone();
        Checkpoint {
            id: self.id,
            before: std::mem::replace(&mut state.saved, after.clone()),
            after,
            summary,
        }
    }

    /// A file's own path, and those that symlinks give it.
    pub fn names_of(&self, path: &str) -> Vec<String> {
        let through = |(link, target): &(PathBuf, PathBuf)| {
            let whole: PathBuf = link
                .iter()
                .chain(Path::new(path).strip_prefix(target).ok()?)
                .collect();
            Some(whole.to_string_lossy().into_owned())
        };
        self.links
            .iter()
            .filter_map(through)
            .chain([path.to_owned()])
            .collect()
    }

    fn is_protected(&self, path: &str) -> bool {
        !self.protected.is_empty()
            && self
                .names_of(path)
                .iter()
                .any(|name| self.protected.is_match(name))
    }

    fn use_files(&self, import: Import) -> Answer {
        let redact = |text: &str| self.settings.redact(text);
        match import {
            Import::Read { path } => json(redact(&self.files.read_text(&path)?)),
            Import::Write { path, content } => {
                let existing = self.files.read(&path).and_then(|bytes| {
                    let charset = Charset::of(&bytes)?;
                    Ok((charset.decode(&bytes), charset))
                });
                let (old, charset) = existing.unwrap_or((String::new(), Charset::UTF_8));
                if redact(&old) != old {
                    return Err(Code::Forbidden.error(format!(
                        "`{path}` holds a key that a rewrite would lose. Edit parts of it instead"
                    )));
                }
                self.change(&path, || {
                    self.files.write(&path, &charset.encode(&content)?)
                })
            }
            Import::Edit { path, old, new } => {
                self.change(&path, || self.files.edit(&path, &old, &new))
            }
            Import::Delete { path } => self.change(&path, || self.files.delete(&path)),
            Import::ListFiles { path, limit } => {
                let files = self.files.files(&path, MOST_LISTED.min(limit as usize))?;
                json(
                    files
                        .into_iter()
                        .map(|(path, size)| Entry { path, size })
                        .collect::<Vec<_>>(),
                )
            }
            Import::Grep {
                pattern,
                path,
                limit,
            } => {
                let query = GrepQuery {
                    path,
                    max_results: MOST_HITS.min(limit as usize),
                    ..GrepQuery::new(pattern)
                };
                let hits = self.files.grep(&query)?.hits.into_iter();
                let hits = hits.map(|hit| Hit {
                    line_number: hit.line_number as u32,
                    line: redact(hit.line()),
                    path: hit.path,
                });
                json(hits.collect::<Vec<_>>())
            }
            Import::Diff => json(redact(&changes::unified(&changes::decoded(
                &self.state().changes,
            )))),
            _ => Err(Code::Internal.error("this is not an import of the workspace")),
        }
    }

    fn change<T>(&self, path: &str, write: impl FnOnce() -> Result<T>) -> Answer {
        let real = &*self.files.resolve(path)?.to_string_lossy().into_owned();
        if self.is_protected(real) {
            return Err(Code::Forbidden.error(format!(
                "`{path}` is protected: the task must be done without changing it"
            )));
        }
        write()?;
        self.copy.note_authored(real);
        self.rescan()?;
        let known = self.state().changes.clone();
        if changes::at(&known, real).is_some() {
            return Ok(Value::Null);
        }
        let now = self.files.inspect(real)?.map(|(bytes, _)| bytes);
        if now.is_some() && now != self.copy.original(real)?.map(|blob| blob.bytes) {
            self.copy.reset(&known)?;
            return Err(Code::Forbidden.error(format!(
                "`{path}` is ignored by git or is build output, so no change can hold it. It was not written"
            )));
        }
        Ok(Value::Null)
    }

    async fn run(
        self: &Arc<Self>,
        script: String,
        timeout_seconds: Option<u32>,
    ) -> Result<CommandOutput> {
        let timeout = Duration::from_secs(
            timeout_seconds
                .unwrap_or(COMMAND_SECONDS)
                .clamp(1, LONGEST_COMMAND_SECONDS)
                .into(),
        );
        let finished = self
            .copy
            .run(
                &self.settings,
                Lane::Work,
                Command {
                    timeout,
                    ..Command::shell(script)
                },
            )
            .await;
        let workspace = self.clone();
        let restored = tokio::task::spawn_blocking(move || workspace.rescan()).await??;
        let finished = finished?;
        let mut output = crate::evidence::transcript(&finished);
        if !restored.is_empty() {
            output += &format!(
                "\nThese files are protected and were put back: {}",
                text::head(&restored.join(", "), 500)
            );
        }
        Ok(CommandOutput {
            exit_code: finished.exit_code,
            output,
        })
    }

    /// Reads the changes from the copy, and takes back those to protected files, which it returns. A command can make
    /// those, so this is where `protect` really holds.
    fn rescan(&self) -> Result<Vec<String>> {
        let known = self.state().changes.clone();
        let found = match self.copy.changes() {
            Ok(found) => found,
            Err(error) => {
                self.copy.reset(&known)?;
                return Err(error
                    .code
                    .error(format!("{}. This step was taken back", error.message)));
            }
        };
        let (touched, mut changes): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|change| self.is_protected(&change.path));
        // A job that is continued may bring changes to files that only this one protects.
        let inherited: Vec<_> = known
            .iter()
            .filter(|change| self.is_protected(&change.path))
            .cloned()
            .collect();
        let restored: Vec<_> = touched
            .iter()
            .filter(|change| !inherited.contains(change))
            .map(|change| change.path.clone())
            .collect();
        let must_reset = touched != inherited;
        changes.extend(inherited);
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        if must_reset {
            self.copy.reset(&changes)?;
        }
        if changes != *known {
            self.state().changes = Arc::new(changes);
        }
        Ok(restored)
    }

    async fn judge(&self, counts_as_attempt: bool) -> Result<Judgement> {
        let (changes, judged) = {
            let state = self.state();
            (state.changes.clone(), state.judged.clone())
        };
        if let Some((_, judgement)) = judged.filter(|(judged, _)| *judged == changes) {
            return Ok(judgement);
        }
        let judgement = self.verifier.judge(changes.clone()).await?;
        let mut state = self.state();
        state.attempts += u32::from(counts_as_attempt);
        state.judged = Some((changes, judgement.clone()));
        Ok(judgement)
    }

    fn summary(&self) -> VerifySummary {
        let (state, baseline) = (self.state(), self.verifier.baseline().summary());
        let latest = state
            .judged
            .as_ref()
            .map(|(_, judgement)| judgement.summary());
        let latest = latest.unwrap_or(VerifySummary {
            command: baseline.command,
            ..VerifySummary::default()
        });
        VerifySummary {
            baseline_exit_code: baseline.exit_code,
            attempts: state.attempts,
            ..latest
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Checkpoint {
    /// True if any file differs from the checkpoint before.
    pub fn save(&self, connection: &Connection) -> Result<bool> {
        self.id.set(connection, "verify", Json(&self.summary))?;
        if self.before == self.after {
            return Ok(false);
        }
        let paths: BTreeSet<&str> = self
            .after
            .iter()
            .map(|change| change.path.as_str())
            .collect();
        for gone in self
            .before
            .iter()
            .filter(|change| !paths.contains(change.path.as_str()))
        {
            changes::remove(connection, self.id, Stage::Diff, &gone.path)?;
        }
        for change in self
            .after
            .iter()
            .filter(|change| changes::at(&self.before, &change.path) != Some(change))
        {
            changes::save(connection, self.id, Stage::Diff, change)?;
        }
        Ok(true)
    }
}

fn json(value: impl Serialize) -> Answer {
    Ok(serde_json::to_value(value)?)
}
