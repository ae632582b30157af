//! Asks the questions while the whole suite still runs, on the guess that it will pass.

use std::time::Duration;

use super::{Grader, Submission};
use crate::Panel;
use crate::facts::{CommandRuns, Evidence};
use crate::findings::Findings;
use crate::head_start::HeadStart;
use crate::lab::{RunSpec, TestCommand};
use crate::probe::Timing;
use crate::run::Run;
use crate::trial::select_files;
use crate::variants::{Purpose, purpose};
use base::ChangeSet;
use languages::ecosystems::language_of;

/// A quicker suite is over before the first guess is made.
const LEAST_SUITE_TIME: Duration = Duration::from_secs(2);

impl Grader {
    /// What this finds is thrown away. Only its runs are kept, in the `head_start`.
    pub(super) async fn look_ahead(
        &self,
        submission: &Submission,
        mut commands: Vec<CommandRuns>,
        head_start: &HeadStart,
    ) -> Option<()> {
        let baselines = commands.iter().filter_map(|runs| runs.before.as_ref());
        let suite_time: Duration = baselines.map(|run| run.duration).sum();
        // A compiler leaves no core idle.
        let mut languages = submission.changes.paths().map(language_of);
        let is_compiled = languages.any(|it| it.is_compiled());
        if suite_time < LEAST_SUITE_TIME || is_compiled || submission.was_questioned {
            return None;
        }
        for runs in &mut commands {
            runs.after = Some(self.guess(runs, &submission.changes, head_start).await?);
        }
        let mut evidence = Evidence {
            commands,
            ..Evidence::default()
        };
        // No model is paid on a guess.
        let alone = Submission::of(submission.changes.clone(), Panel::default());
        let timing = Timing::Early(head_start);
        self.question(&mut evidence, &alone, timing, &mut Findings::default())
            .await;
        Some(())
    }

    /// The baseline, with what the changed files of tests give in a run of their own.
    async fn guess(
        &self,
        runs: &CommandRuns,
        changes: &ChangeSet,
        head_start: &HeadStart,
    ) -> Option<Run> {
        let mut guess = runs.before.clone().filter(|_| runs.report.is_none())?;
        let results = guess.results.as_mut().ok()?;
        let tests = changes.iter();
        let tests = tests.filter(|it| purpose(it) == Purpose::Tests && it.after.is_some());
        let selection = select_files(tests.map(|change| &change.path));
        if selection.files.is_empty() {
            return Some(guess);
        }
        results.tests.retain(|_, test| {
            let file = test.file.as_ref();
            !file.is_some_and(|file| selection.files.contains(file))
        });
        let test = TestCommand {
            selection: Some(selection),
            ..runs.test_command()
        };
        let spec = RunSpec::asking(test, changes);
        let own = head_start.make(&*self.lab, spec).await?;
        let own = own.results.ok().filter(|it| !it.is_cut_short())?;
        results.tests.extend(own.tests);
        Some(guess)
    }
}
