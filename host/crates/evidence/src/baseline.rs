//! A command's run on the snapshot: made once, kept for later jobs, and explained if it fails.

mod hooks;

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use crate::diagnosis::{Advice, diagnose};
use crate::facts::CommandRuns;
use crate::run::Run;
use crate::runner::Runner;
use base::error::{Code, Result};
use base::text;

#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub run: Run,
    /// The files that the run wrote, which stay out of the diff.
    artifacts: Vec<String>,
    #[serde(skip)]
    pub advice: Vec<Advice>,
}

impl Baseline {
    /// The copy must be as the snapshot. Afterwards it is so again, though it may lack the hidden tests.
    pub async fn find_or_make(runner: &Runner, runs: &CommandRuns) -> Result<Self> {
        let name = name_of(runs);
        let siblings = runner.copy.sibling_shelf(&name).await?;
        if let Some(shared) = siblings.as_ref().and_then(|(shelf, _)| shelf.find()) {
            return Ok(Self::adopted(shared, runner));
        }
        let shelf = block_in_place(|| runner.copy.baseline_shelf(&runner.settings, &name))?;
        let baseline = match shelf.as_ref().and_then(|shelf| shelf.find::<Self>()) {
            Some(kept) => {
                runner.copy.note_test_artifacts(kept.artifacts.clone());
                kept
            }
            None => {
                let baseline = Self::make(runner, runs).await?;
                if let Some(shelf) = shelf
                    && baseline.is_worth_keeping()
                {
                    block_in_place(|| shelf.keep(&baseline))?;
                }
                baseline
            }
        };
        if let Some((shelf, _turn)) = siblings {
            block_in_place(|| shelf.keep(&baseline))?;
        }
        Ok(baseline)
    }

    /// The run as a role would make it, without the hidden tests.
    pub async fn find_or_make_visible(runner: &Runner, runs: &CommandRuns) -> Result<Self> {
        let name = format!("visible {}", name_of(runs));
        let siblings = runner.copy.sibling_shelf(&name).await?;
        if let Some(shared) = siblings.as_ref().and_then(|(shelf, _)| shelf.find()) {
            return Ok(Self::adopted(shared, runner));
        }
        // The hidden tests are still there if a sibling made the other baseline.
        runner.reset_for_role(Default::default()).await?;
        let baseline = Self::make(runner, runs).await?;
        if let Some((shelf, _turn)) = siblings {
            block_in_place(|| shelf.keep(&baseline))?;
        }
        Ok(baseline)
    }

    pub async fn make(runner: &Runner, runs: &CommandRuns) -> Result<Self> {
        let test = runner.test_command(runs);
        let mut artifacts = Vec::new();
        // An earlier baseline has settled whether the command gets hooks.
        let run = match runs.before {
            Some(_) => runner.run(&test).await?,
            None => hooks::run_unharmed(runner, &test, &mut artifacts).await?,
        };
        artifacts.extend(runner.reset_for_role(Default::default()).await?);
        let baseline = Self {
            run,
            artifacts,
            advice: Vec::new(),
        };
        Ok(baseline.adopted(runner))
    }

    /// Makes a run on the same snapshot this copy's own.
    fn adopted(self, runner: &Runner) -> Self {
        runner.copy.note_test_artifacts(self.artifacts.clone());
        let advice = block_in_place(|| diagnose(&self.run, &runner.copy, &runner.settings));
        Self { advice, ..self }
    }

    /// The user may be about to mend a run that did not get through its tests, in a way that the
    /// shelf cannot see.
    fn is_worth_keeping(&self) -> bool {
        let results = self.run.results.as_ref();
        let is_whole = results.is_ok_and(|results| !results.is_cut_short());
        self.advice.is_empty() && (self.run.succeeded() || is_whole)
    }

    pub fn add_to(&self, runs: &mut CommandRuns) {
        runs.before = Some(self.run.clone());
        runs.advice = self.advice.iter().map(|each| each.text.clone()).collect();
    }

    /// Refuses a job that would be paid for in vain.
    pub fn require_chance(&self) -> Result<()> {
        let Some(advice) = self.advice.iter().find(|advice| advice.is_certain) else {
            return Ok(());
        };
        Err(Code::VerifyUnavailable.error(format!(
            "`{}` cannot pass in a private copy: {}. If the task is to make the tests do without \
             it, pass them in `may_change_tests`",
            text::head(&self.run.command, 200),
            advice.text
        )))
    }
}

fn name_of(runs: &CommandRuns) -> String {
    format!("{:?}", (&runs.command, &runs.cwd, &runs.report))
}
