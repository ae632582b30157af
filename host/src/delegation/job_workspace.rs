//! Where a job's roles work: the `workspace` import, answered from the job's private copy.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::attempts::Attempts;
use super::checkpoints::Checkpoints;
use super::files::RoleFiles;
use super::working_copy::WorkingCopy;
use super::{copies, follow_up, merge};
use crate::config::Settings;
use crate::copy::{Change, PrivateCopy, sparse_warning};
use crate::db;
use crate::error::Result;
use crate::evidence::{Judgement, Verifier};
use crate::jobs::changes::Stage;
use crate::jobs::spec::Edit;
use crate::jobs::{Checkpoint, Job, JobId, JobStore, SnapshotRecord, VerifySummary};
use crate::roles::{Answer, Reply, WorkspaceCall};

pub struct JobWorkspace {
    working: Arc<WorkingCopy>,
    attempts: Attempts,
    checkpoints: Checkpoints,
}

/// A copy that is as its snapshot, and the job's changes so far as they apply to it.
struct Prepared {
    copy: Arc<PrivateCopy>,
    snapshot_at: i64,
    changes: Arc<Vec<Change>>,
}

impl JobWorkspace {
    /// Makes the copy or takes it over from a dead worker, verifies the snapshot, then puts in the
    /// changes so far.
    pub async fn set_up(
        jobs: &JobStore,
        settings: &Arc<Settings>,
        job: &Job,
        edit: &Edit,
    ) -> Result<Arc<Self>> {
        let id = job.id;
        let saved = Arc::new(jobs.changes(id, Stage::Diff)?);
        let is_first_run = job.snapshot_at.is_none();
        let so_far = if is_first_run {
            follow_up::unapplied(jobs, id)?
        } else {
            saved.to_vec()
        };

        jobs.set_progress(id, "Copying the project");
        let own_settings = settings.clone();
        let snapshot_at = job.snapshot_at;
        let Prepared {
            copy,
            snapshot_at,
            changes,
        } = spawn_blocking(move || prepare(&own_settings, id, snapshot_at, so_far)).await??;

        jobs.set_progress(id, "Running the checks once before the change");
        let verifier = Verifier::with_baseline(settings, &copy, edit, changes.clone()).await?;
        let earlier_attempts = job.verify.as_ref().map_or(0, |summary| summary.attempts);
        let workspace = Self {
            working: WorkingCopy::new(settings, copy.clone(), &edit.protect, changes.clone())?,
            attempts: Attempts::new(verifier, earlier_attempts),
            checkpoints: Checkpoints::new(saved),
        };
        let manifest = spawn_blocking(move || copy.manifest()).await??;
        let record = SnapshotRecord {
            taken_at: snapshot_at,
            manifest: &manifest,
            inherited: if is_first_run { &changes } else { &[] },
            checkpoint: &workspace.checkpoint().await?,
        };
        jobs.save_snapshot(id, &record)?;
        Ok(Arc::new(workspace))
    }

    pub async fn answer(&self, call: WorkspaceCall) -> Answer {
        use WorkspaceCall::{
            Baseline, Delete, Diff, Edit, Grep, ListFiles, Read, Run, Verify, Write,
        };

        Ok(match call {
            Read { path } => Reply::Text(self.with_files(move |files| files.read(&path)).await?),
            Write { path, content } => Reply::Done(
                self.with_files(move |files| files.write(&path, &content))
                    .await?,
            ),
            Edit { path, old, new } => Reply::Done(
                self.with_files(move |files| files.edit(&path, &old, &new))
                    .await?,
            ),
            Delete { path } => {
                Reply::Done(self.with_files(move |files| files.delete(&path)).await?)
            }
            ListFiles { path, limit } => Reply::Entries(
                self.with_files(move |files| files.list(&path, limit))
                    .await?,
            ),
            Grep {
                pattern,
                path,
                limit,
            } => Reply::Hits(
                self.with_files(move |files| files.grep(pattern, path, limit))
                    .await?,
            ),
            Diff => Reply::Text(self.with_files(|files| Ok(files.diff())).await?),
            Run {
                command,
                timeout_seconds,
            } => Reply::Command(self.working.run(command, timeout_seconds).await?),
            Baseline => Reply::Verification(self.attempts.baseline().for_role()),
            Verify => Reply::Verification(
                self.attempts
                    .attempt(self.working.changes())
                    .await?
                    .for_role(),
            ),
        })
    }

    /// The deciding verification.
    pub async fn conclude(&self) -> Result<(Judgement, VerifySummary)> {
        let judgement = self.attempts.conclude(self.working.changes()).await?;
        Ok((judgement, self.attempts.summary()))
    }

    /// What has happened to the copy since the last checkpoint, to be stored with the step.
    pub async fn checkpoint(&self) -> Result<Checkpoint> {
        self.checkpoints
            .next(self.working.changes(), self.attempts.summary())
            .await
    }

    /// The paths of the changed files, and those that symlinks give them.
    pub fn changed_names(&self) -> Vec<String> {
        let changes = self.working.changes();
        changes
            .iter()
            .flat_map(|change| self.working.protection.names_of(&change.path))
            .collect()
    }

    /// A warning if the job creates files that a sparse checkout has left out.
    pub async fn sparse_warning(&self) -> Result<Option<String>> {
        let project = self.working.settings.directory.clone();
        let changes = self.working.changes();
        Ok(spawn_blocking(move || sparse_warning(&project, &changes)).await?)
    }

    async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(RoleFiles) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let working = self.working.clone();
        spawn_blocking(move || work(RoleFiles(&working))).await?
    }
}

fn prepare(
    settings: &Settings,
    id: JobId,
    snapshot_at: Option<i64>,
    so_far: Vec<Change>,
) -> Result<Prepared> {
    let (copy, snapshot_at) = if let Some(at) = snapshot_at
        && let Ok(copy) = copies::take_over(&settings.home, id)
    {
        (copy, at)
    } else {
        let now = db::now();
        (copies::create(settings, id)?, now)
    };
    let changes = merge::rebase(so_far, |path| copy.original(path))?;
    Ok(Prepared {
        copy: Arc::new(copy),
        snapshot_at,
        changes: Arc::new(changes),
    })
}
