//! The verifications of one job. Asking again about the same change costs nothing.

use std::sync::Arc;

use parking_lot::Mutex;

use super::ground::Ground;
use base::ChangeSet;
use base::error::{Code, Error, Result};
use evidence::{Examiner, Grader, Judgement, LocalLab, Submission, VerifySummary};

pub struct Verifications {
    grader: Grader,
    ground: Ground,
    /// What has the role's own copy. It is the ground's lab too, unless the job mends a checked change.
    bench: Arc<LocalLab>,
    /// The run on the snapshot, as a role sees it.
    baseline: Judgement,
    state: Mutex<State>,
}

struct State {
    count: u32,
    latest: Option<(ChangeSet, Judgement)>,
    /// The examiner's task at the latest judgement. A message changes it, and with it the exam.
    task: Option<String>,
    /// Changes that could not be verified, and why. Finding that out may have taken a whole time limit.
    unverifiable: Option<(ChangeSet, Error)>,
}

impl Verifications {
    /// `count` is how many verifications the job's earlier workers made.
    pub fn new(
        grader: Grader,
        ground: Ground,
        bench: Arc<LocalLab>,
        baseline: Judgement,
        count: u32,
    ) -> Self {
        Self {
            grader,
            ground,
            bench,
            baseline,
            state: Mutex::new(State {
                count,
                latest: None,
                task: None,
                unverifiable: None,
            }),
        }
    }

    pub fn grader(&self) -> &Grader {
        &self.grader
    }

    pub fn lab(&self) -> &Arc<LocalLab> {
        &self.ground.lab
    }

    pub fn baseline(&self) -> &Judgement {
        &self.baseline
    }

    /// A verification that the role asks for.
    pub async fn verify(
        &self,
        changes: ChangeSet,
        examiner: Option<&dyn Examiner>,
    ) -> Result<Judgement> {
        self.judge(changes, examiner, true).await
    }

    /// The deciding verification, which is counted only if there was none before.
    pub async fn conclude(
        &self,
        changes: ChangeSet,
        examiner: Option<&dyn Examiner>,
    ) -> Result<Judgement> {
        let is_first = self.state.lock().count == 0;
        self.judge(changes, examiner, is_first).await
    }

    pub fn summary(&self) -> VerifySummary {
        let state = self.state.lock();
        let mut summary = match &state.latest {
            Some((_, judgement)) => judgement.summary(),
            None => VerifySummary {
                command: self.baseline.summary().command,
                ..VerifySummary::default()
            },
        };
        // A check that is shown has a baseline of its own.
        if summary.command == self.baseline.summary().command {
            summary.baseline_exit_code = self.grader.baseline_exit_code();
        }
        summary.count = state.count;
        summary
    }

    async fn judge(
        &self,
        changes: ChangeSet,
        examiner: Option<&dyn Examiner>,
        counts: bool,
    ) -> Result<Judgement> {
        let task = examiner.map(Examiner::task).transpose()?;
        {
            let state = self.state.lock();
            if let Some((judged, judgement)) = &state.latest
                && *judged == changes
                && (task.is_none() || task == state.task)
            {
                return Ok(judgement.clone());
            }
            if let Some((tried, error)) = &state.unverifiable
                && *tried == changes
            {
                return Err(error.clone());
            }
        }
        let outcome = self.judge_anew(&changes, examiner).await;
        let mut state = self.state.lock();
        if let Err(error) = &outcome
            && error.code == Code::VerifyUnavailable
        {
            state.unverifiable = Some((changes.clone(), error.clone()));
        }
        let judgement = outcome?;
        state.count += u32::from(counts);
        state.task = task;
        state.latest = Some((changes, judgement.clone()));
        Ok(judgement)
    }

    /// The role's copy holds `changes` afterwards, and nothing else.
    async fn judge_anew(
        &self,
        changes: &ChangeSet,
        examiner: Option<&dyn Examiner>,
    ) -> Result<Judgement> {
        if changes.is_empty() {
            return Ok(self.baseline.clone().of_no_change());
        }
        let submission = Submission {
            left_out: self.bench.lend(changes).await?,
            ..Submission::of(self.ground.whole(changes), examiner)
        };
        let judgement = self.grader.judge(submission).await;
        self.bench.lend(changes).await?;
        judgement
    }
}
