//! Runs that are made ahead, on a core that the whole suite leaves idle.
//!
//! A run depends on its spec alone. So a question that later asks for the same spec can have the
//! run that was made ahead, and a wrong guess at the questions costs only that core's time.

use std::sync::atomic::{AtomicBool, Ordering};

use futures::channel::oneshot;
use parking_lot::Mutex;

use crate::lab::{Lab, RunSpec, TestCommand};
use crate::run::Run;

#[derive(Default)]
pub struct HeadStart {
    /// Each is handed out once, since a rerun has to be another run.
    runs: Mutex<Vec<(RunSpec, oneshot::Receiver<Run>)>>,
    is_over: AtomicBool,
}

impl HeadStart {
    /// Makes a run and keeps it, unless the head start is over or the lab has nothing to spare.
    pub async fn make(&self, lab: &dyn Lab, spec: RunSpec) -> Option<Run> {
        if self.is_over.load(Ordering::Relaxed) {
            return None;
        }
        let (sender, receiver) = oneshot::channel();
        self.runs.lock().push((spec.clone(), receiver));
        let Some(run) = lab.run_if_idle(spec).await else {
            self.end();
            return None;
        };
        let _ = sender.send(run.clone());
        Some(run)
    }

    /// A run that is under way still ends.
    pub fn end(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }

    /// The run that was made ahead for `spec`, once it has ended.
    pub async fn take(&self, spec: &RunSpec) -> Option<Run> {
        let receiver = {
            let mut runs = self.runs.lock();
            let place = runs.iter().position(|(made, _)| answers(made, spec))?;
            runs.remove(place).1
        };
        // A run that met a limit may have done so only because it had to share the machine.
        let has_ended = |run: &Run| {
            run.exit_code.is_some_and(|code| code < 128) && run.rounds.iter().all(Option::is_some)
        };
        receiver.await.ok().filter(has_ended)
    }
}

/// The limits of an early run follow the baseline, and those of a later one the change. They leave
/// so much room that only a change that doubles them could make a difference.
fn answers(made: &RunSpec, wanted: &RunSpec) -> bool {
    let has_had_room = 2 * made.test.timeout >= wanted.test.timeout
        && made.test.memory_limit.is_some() == wanted.test.memory_limit.is_some()
        && made.test.memory_limit.map(|kib| 2 * kib) >= wanted.test.memory_limit;
    let with_wanted_limits = RunSpec {
        test: TestCommand {
            timeout: wanted.test.timeout,
            round_timeout: wanted.test.round_timeout,
            memory_limit: wanted.test.memory_limit,
            ..made.test.clone()
        },
        ..made.clone()
    };
    has_had_room && with_wanted_limits == *wanted
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use base::{Change, ChangeSet};

    fn spec(content: &str, seconds: u64) -> RunSpec {
        let changes = ChangeSet::from([Change::of("a.py", "0", content)]);
        let test = TestCommand::new("pytest", Duration::from_secs(seconds));
        RunSpec::asking(test, &changes)
    }

    #[test]
    fn an_early_run_answers_only_the_same_question_with_about_the_same_limits() {
        assert!(answers(&spec("1", 20), &spec("1", 30)));
        assert!(!answers(&spec("1", 20), &spec("1", 50)));
        assert!(!answers(&spec("1", 20), &spec("2", 20)));
        let mut quick = spec("1", 20);
        quick.test.fail_fast = true;
        assert!(!answers(&quick, &spec("1", 20)));
    }
}
