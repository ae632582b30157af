//! What each numbered job is, and what it does to the project's files.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::Project;

#[derive(Clone, Copy)]
pub struct Plan {
    pub seed: u64,
    pub jobs: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Generate,
    Answer,
    Delegate(Apply),
    Dispatch(Apply),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Apply {
    Never,
    ByWorker,
    ByLead,
    ThenUndo,
}

/// How a job goes about its work.
#[derive(Clone, Copy)]
pub struct Attempts {
    /// Whether it begins with [`BUNGLER`].
    pub climbs: bool,
    pub candidates: usize,
    /// Whether a pass has the best grade possible, and so stops the other candidates.
    pub races: bool,
}

/// A model that gets every job wrong.
pub const BUNGLER: &str = "glm-4.7-flash";

/// What the lead says to a steered job.
pub const ADVICE: &str = "Mind the gap";
pub const ANSWER: &str = "Yes, go ahead";

/// A file of one job: `None` on a side means that it is not there.
pub struct Edit {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Plan {
    pub fn from_environment(jobs: usize) -> Self {
        let seed = setting("SOAK_SEED", 1) as u64;
        Self { seed, jobs }
    }

    /// Each purpose has its own generator, so that threads do not disturb each other's numbers.
    pub fn random(self, purpose: impl std::hash::Hash) -> StdRng {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        StdRng::seed_from_u64(
            BuildHasherDefault::<DefaultHasher>::new().hash_one((self.seed, purpose)),
        )
    }

    pub fn kind(self, number: usize) -> Kind {
        let mut random = self.random(("kind", number));
        let apply = [
            Apply::Never,
            Apply::ByWorker,
            Apply::ByLead,
            Apply::ThenUndo,
        ][random.random_range(0..4)];
        match random.random_range(0..10) {
            0..3 => Kind::Generate,
            3..5 => Kind::Answer,
            5..8 => Kind::Delegate(apply),
            _ => Kind::Dispatch(apply),
        }
    }

    /// Delegations take the forms in turn, so that a short run has them all.
    pub fn attempts(self, number: usize) -> Attempts {
        let is_delegation = |number: &usize| matches!(self.kind(*number), Kind::Delegate(_));
        let (climbs, candidates, races) = match (0..number).filter(is_delegation).count() % 5 {
            _ if !is_delegation(&number) => (false, 1, false),
            0 => (true, 1, false),
            1 => (false, 3, true),
            2 => (true, 2, true),
            3 => (false, 2, false),
            _ => (false, 1, false),
        };
        Attempts {
            climbs,
            candidates,
            races,
        }
    }

    /// Whether the job's worker first asks a question, and the lead also tells it something unasked.
    pub fn is_steered(self, number: usize) -> bool {
        let edits = |number: &usize| !self.edits(*number).is_empty();
        edits(&number) && (0..number).filter(edits).count() % 3 == 0
    }

    pub fn edits(self, number: usize) -> Vec<Edit> {
        if matches!(self.kind(number), Kind::Generate | Kind::Answer) {
            return Vec::new();
        }
        // Longer than a page, so that a write can stop halfway.
        let text =
            |word: &str| Some(format!("{word} {number}, {}\n", "and so on ".repeat(9)).repeat(50));
        let edit = |name, before, after| Edit {
            path: format!("parts/{number}-{name}.txt"),
            before,
            after,
        };
        vec![
            edit("changed", text("old"), text("new")),
            edit("added", None, text("new")),
            edit("removed", text("old"), None),
        ]
    }

    pub fn write_files(self, project: &Project) {
        for edit in (0..self.jobs).flat_map(|number| self.edits(number)) {
            if let Some(content) = &edit.before {
                project.write(&edit.path, content);
            }
        }
    }
}

pub fn setting(name: &str, default: usize) -> usize {
    let Ok(given) = std::env::var(name) else {
        return default;
    };
    given
        .parse()
        .unwrap_or_else(|_| panic!("{name} must be a number"))
}

pub fn task(number: usize) -> String {
    format!("Do job #{number}#")
}

/// The number of the job whose task is in `text`.
pub fn number_in(text: &str) -> Option<usize> {
    text.split_once("Do job #")?
        .1
        .split_once('#')?
        .0
        .parse()
        .ok()
}

impl Edit {
    /// Whether the project has the file as it is after the job. Anything but one of its two forms fails the test.
    #[track_caller]
    pub fn is_applied(&self, project: &Project) -> bool {
        let now = std::fs::read_to_string(project.root.join(&self.path)).ok();
        assert!(
            now == self.before || now == self.after,
            "{} is half written: {now:?}",
            self.path
        );
        now == self.after
    }
}
