use std::cmp::Reverse;

use glm_crew_sdk::delivery::{Editor, Ending};
use glm_crew_sdk::text::{clip, paragraphs, section};
use glm_crew_sdk::{Failure, Task, crew, diff, progress, workspace};

use crate::plan::{Plan, Step};

/// Failures that belong to one member's turn, so that the next member may still succeed.
const MEMBER_FAILURES: &[&str] = &[
    "ROLE_FAILED",
    "EMPTY_REPLY",
    "CONTENT_FILTERED",
    "CONTEXT_TOO_LONG",
];

/// The members at work, and what each has done.
pub struct Team<'a> {
    task: &'a Task,
    pub turns: Vec<Turn>,
}

pub struct Turn {
    pub member: String,
    pub ending: Ending,
    pub files: Vec<String>,
    /// The member was asked to fix something after the plan's steps.
    pub is_follow_up: bool,
    state: Option<Vec<u8>>,
}

impl<'a> Team<'a> {
    /// Runs every step. Nobody verifies yet, since the checks may need the work of a later member.
    pub fn work_through(plan: &Plan, task: &'a Task) -> Result<(Self, Ending), Failure> {
        let mut team = Self {
            task,
            turns: Vec::new(),
        };
        let mut failures = Vec::new();
        for (index, step) in plan.steps.iter().enumerate() {
            progress::report(&format!(
                "Step {} of {}: {}",
                index + 1,
                plan.steps.len(),
                step.member
            ));
            let assignment = team.assignment(step, &plan.steps[index + 1..]);
            failures.extend(team.take_turn(&step.member, &assignment, false)?);
        }
        if failures.len() == plan.steps.len()
            && let Some(failure) = failures.pop()
        {
            return Err(failure);
        }
        let ending = team.ending();
        Ok((team, ending))
    }

    fn assignment(&self, step: &Step, later: &[Step]) -> String {
        let done: String = self
            .turns
            .iter()
            .map(|turn| format!("- {}: {}\n", turn.member, turn.account()))
            .collect();
        let later: String = later
            .iter()
            .map(|step| format!("- {}: {}\n", step.member, step.task))
            .collect();
        paragraphs(&[
            &section("What your teammates did", &done),
            &section(&format!("Your part, as {}", step.member), &step.task),
            &section(
                "Left to those after you, so checks that need it may fail for now",
                &later,
            ),
        ])
    }

    /// Runs a member, in its earlier conversation if it has one. Gives its failure, if the team can go on despite it.
    fn take_turn(
        &mut self,
        member: &str,
        request: &str,
        is_follow_up: bool,
    ) -> Result<Option<Failure>, Failure> {
        let state = self
            .turns
            .iter_mut()
            .rev()
            .find(|turn| turn.member == member)
            .and_then(|turn| turn.state.take());
        let (text, files) = match state {
            Some(_) => (request.into(), Vec::new()),
            None => (
                paragraphs(&[&self.task.text, request]),
                self.task.files.clone(),
            ),
        };
        let before = workspace::diff()?;
        let task = Task {
            text,
            files,
            state,
            review_cycles: 0,
            max_attempts: 0,
            ..self.task.clone()
        };
        let (ending, state, failure) = match crew::run(member, &task) {
            Ok(outcome) => {
                let stopped = outcome
                    .extras
                    .into_iter()
                    .find(|(name, _)| name == "stopped");
                (
                    stopped.map_or(Ending::Done(outcome.text), |(_, reason)| {
                        Ending::Stopped(reason)
                    }),
                    outcome.state,
                    None,
                )
            }
            Err(failure) if MEMBER_FAILURES.contains(&failure.code.as_str()) => {
                progress::warn(&format!("{member} failed. {}", failure.explain()));
                (
                    Ending::Stopped(format!("Failed. {}", failure.explain())),
                    None,
                    Some(failure),
                )
            }
            Err(failure) => return Err(failure),
        };
        let files = changed_between(&before, &workspace::diff()?);
        self.turns.push(Turn {
            member: member.into(),
            ending,
            files,
            is_follow_up,
            state,
        });
        Ok(failure)
    }

    /// The latest turn of each member who could not finish.
    pub fn stopped(&self) -> impl Iterator<Item = &Turn> {
        let is_latest = |index: usize, turn: &Turn| {
            self.turns[index + 1..]
                .iter()
                .all(|later| later.member != turn.member)
        };
        let turns = self.turns.iter().enumerate();
        turns
            .filter(move |(index, turn)| {
                matches!(turn.ending, Ending::Stopped(_)) && is_latest(*index, turn)
            })
            .map(|(_, turn)| turn)
    }

    /// The members who can still be asked for something, once for each of their turns.
    fn available(&self) -> impl Iterator<Item = &Turn> {
        self.turns
            .iter()
            .filter(|turn| self.stopped().all(|stopped| stopped.member != turn.member))
    }

    fn ending(&self) -> Ending {
        match self.available().last() {
            Some(turn) => Ending::Done(turn.account()),
            None => Ending::Stopped("No member could finish.".into()),
        }
    }

    /// Who should deal with `request`: one whose files it names, else one who changed any. Equals take turns.
    fn responsible_for(&self, request: &str) -> Option<String> {
        let claim = |turn: &&Turn| {
            let follow_ups = self
                .turns
                .iter()
                .filter(|other| other.is_follow_up && other.member == turn.member);
            let is_named = turn.files.iter().any(|path| request.contains(path));
            (
                is_named,
                !turn.files.is_empty(),
                Reverse(follow_ups.count()),
            )
        };
        self.available()
            .max_by_key(claim)
            .map(|turn| turn.member.clone())
    }
}

impl Editor for Team<'_> {
    fn edit(&mut self, request: &str) -> Result<Ending, Failure> {
        let Some(member) = self.responsible_for(request) else {
            return Ok(self.ending());
        };
        progress::report(&format!("Back to {member}"));
        let scope = "Every member has had a turn. Make this right for the team, in whichever files it takes.";
        self.take_turn(&member, &paragraphs(&[scope, request]), true)?;
        Ok(self
            .turns
            .last()
            .map_or_else(|| self.ending(), |turn| turn.ending.clone()))
    }
}

impl Turn {
    /// What the member said, bounded.
    pub fn account(&self) -> String {
        let (Ending::Done(text) | Ending::Stopped(text)) = &self.ending;
        clip(text.trim(), 1_500)
    }
}

fn changed_between(before: &str, after: &str) -> Vec<String> {
    let (before, after) = (diff::files(before), diff::files(after));
    let changed = after.iter().filter(|file| !before.contains(file));
    let reverted = before
        .iter()
        .filter(|file| after.iter().all(|other| other.path != file.path));
    changed
        .chain(reverted)
        .map(|file| file.path.into())
        .collect()
}
