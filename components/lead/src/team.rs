use std::cmp::Reverse;

use glm_crew_sdk::delivery::{Editor, Ending};
use glm_crew_sdk::text::{clip, paragraphs, section};
use glm_crew_sdk::{Failure, Task, caller, crew, diff, extras, progress, workspace};

use crate::plan::{Plan, Step};

const ACCOUNT_BYTES: usize = 1_500;
const FOLLOW_UP_SCOPE: &str =
    "Every member has had a turn. Make this right for the team, in whichever files it takes.";

/// Failures that belong to one member's turn, so that the next member may still succeed.
const MEMBER_FAILURES: &[&str] = &[
    "ROLE_FAILED",
    "EMPTY_REPLY",
    "CONTENT_FILTERED",
    "CONTEXT_TOO_LONG",
];

const LEFT_OPEN: &[&str] = &[
    "earlier-review",
    "earlier-open-findings",
    "earlier-findings",
    "earlier-stopped",
];

/// The members at work, and what each has done.
pub struct Team<'a> {
    task: &'a Task,
    pub turns: Vec<Turn>,
    /// The id of the last of the caller's notes that a member has heard.
    heard: u64,
}

pub struct Turn {
    pub member: String,
    pub ending: Ending,
    pub files: Vec<String>,
    /// The member was asked to fix something after the plan's steps.
    pub is_follow_up: bool,
    /// It stopped for want of something that it has named.
    is_blocked: bool,
    request: String,
    /// The text of the member's outcome, which tells of finished work even if it then gave up.
    summary: String,
    state: Option<Vec<u8>>,
}

impl<'a> Team<'a> {
    /// Runs every step. Nobody verifies yet, since the checks may need a later member's work.
    pub fn work_through(plan: &Plan, task: &'a Task) -> Result<(Self, Ending), Failure> {
        let mut team = Self {
            task,
            turns: Vec::new(),
            heard: 0,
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
            if let Some(failure) = team.take_turn(&step.member, &assignment, false)? {
                failures.push(failure);
            }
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

    /// Runs a member, in its earlier conversation if it has one. Returns its failure, if the team
    /// can go on despite it.
    fn take_turn(
        &mut self,
        member: &str,
        request: &str,
        is_follow_up: bool,
    ) -> Result<Option<Failure>, Failure> {
        let task = self.task_for(member, request);
        let diff_before = workspace::diff()?;
        let mut state = None;
        let mut summary = String::new();
        let mut survived_failure = None;
        let mut is_blocked = false;
        let ending = match crew::run(member, &task) {
            Ok(outcome) => {
                let ending = match outcome.extra("stopped") {
                    Some(reason) => Ending::Stopped(reason.into()),
                    None => Ending::Done(outcome.text.clone()),
                };
                let heard = outcome.extra("heard").and_then(|id| id.parse().ok());
                self.heard = self.heard.max(heard.unwrap_or(0));
                is_blocked = outcome.extra("blocked").is_some();
                summary = outcome.text;
                state = outcome.state;
                ending
            }
            Err(failure) if MEMBER_FAILURES.contains(&failure.code.as_str()) => {
                let cause = failure.explain();
                progress::warn(&format!("{member} failed. {cause}"));
                survived_failure = Some(failure);
                Ending::Stopped(format!("Failed. {cause}"))
            }
            Err(failure) => return Err(failure),
        };
        self.turns.push(Turn {
            member: member.into(),
            ending,
            files: changed_between(&diff_before, &workspace::diff()?),
            is_follow_up,
            is_blocked,
            request: request.into(),
            summary,
            state,
        });
        Ok(survived_failure)
    }

    /// A member that goes on with its conversation has heard the team's task already.
    fn task_for(&mut self, member: &str, request: &str) -> Task {
        let mut task = Task {
            state: None,
            review_cycles: 0,
            max_attempts: 0,
            ..self.task.clone()
        };
        // The lead answers for what an earlier job left open, so a member only hears of it.
        task.extras
            .retain(|(name, _)| !LEFT_OPEN.contains(&name.as_str()));
        if let Some(latest) = self.turns.iter_mut().rfind(|turn| turn.member == member) {
            task.state = latest.state.take();
        }
        if task.state.is_some() {
            task.text = request.into();
            task.files.clear();
        } else {
            task.text = paragraphs(&[&self.task.text, &extras::left_open(self.task), request]);
        }
        task
    }

    /// Why members gave up, where that was never resolved. Only the member itself resolves it, by
    /// finishing a later turn in which it changes a file.
    pub fn blockers(&self) -> Vec<String> {
        let mut blockers = Vec::new();
        if let Some(reason) = self.task.extra("earlier-stopped")
            && self.turns.iter().all(|turn| turn.files.is_empty())
        {
            blockers.push(reason.into());
        }
        for (index, turn) in self.turns.iter().enumerate() {
            let Ending::Stopped(reason) = &turn.ending else {
                continue;
            };
            let is_resolved = self.turns[index + 1..]
                .iter()
                .any(|later| later.member == turn.member && later.delivered());
            let blocker = format!("{}: {}", turn.member, clip(reason.trim(), ACCOUNT_BYTES));
            if !is_resolved && !blockers.contains(&blocker) {
                blockers.push(blocker);
            }
        }
        blockers
    }

    /// Whether a member still waits for something that no other model could bring.
    pub fn is_blocked(&self) -> bool {
        self.stopped().iter().any(|turn| turn.is_blocked)
    }

    /// The latest turn of each member who could not finish.
    fn stopped(&self) -> Vec<&Turn> {
        let mut stopped: Vec<&Turn> = Vec::new();
        for turn in &self.turns {
            stopped.retain(|earlier| earlier.member != turn.member);
            if matches!(turn.ending, Ending::Stopped(_)) {
                stopped.push(turn);
            }
        }
        stopped
    }

    /// The turns of the members who can still be asked for something.
    fn available(&self) -> Vec<&Turn> {
        let stopped = self.stopped();
        self.turns
            .iter()
            .filter(|turn| stopped.iter().all(|other| other.member != turn.member))
            .collect()
    }

    fn ending(&self) -> Ending {
        match self.available().last() {
            Some(turn) => Ending::Done(turn.account()),
            None => Ending::Stopped("No member could finish.".into()),
        }
    }

    /// The member who should deal with `request`: one whose files it names, or else one who
    /// changed any. Equals take turns.
    fn responsible_for(&self, request: &str) -> Option<String> {
        let best = self.available().into_iter().max_by_key(|turn| {
            let is_named = turn.files.iter().any(|path| request.contains(path));
            let changed_any = !turn.files.is_empty();
            let follow_ups = self.follow_ups_of(&turn.member);
            (is_named, changed_any, Reverse(follow_ups))
        })?;
        Some(best.member.clone())
    }

    fn follow_ups_of(&self, member: &str) -> usize {
        self.turns
            .iter()
            .filter(|turn| turn.is_follow_up && turn.member == member)
            .count()
    }
}

impl Editor for Team<'_> {
    fn edit(&mut self, request: &str) -> Result<Ending, Failure> {
        let mut member = self.responsible_for(request);
        // A note may bring what a member who has stopped was missing.
        if member.is_none() && !caller::notes(self.heard).is_empty() {
            member = self.turns.last().map(|turn| turn.member.clone());
        }
        let Some(member) = member else {
            return Ok(self.ending());
        };
        progress::report(&format!("Back to {member}"));
        self.take_turn(&member, &paragraphs(&[FOLLOW_UP_SCOPE, request]), true)?;
        match self.turns.last() {
            Some(turn) => Ok(turn.ending.clone()),
            None => Ok(self.ending()),
        }
    }

    fn heard(&self) -> u64 {
        self.heard
    }

    fn has_another_to_ask(&self, request: &str) -> bool {
        let Some(member) = self.responsible_for(request) else {
            return false;
        };
        !self
            .turns
            .iter()
            .any(|turn| turn.member == member && turn.request.ends_with(request))
    }
}

impl Turn {
    /// What the member said, bounded: its summary, and why it gave up if it did.
    pub fn account(&self) -> String {
        let mut account = self.summary.clone();
        if let Ending::Stopped(reason) = &self.ending
            && !account.contains(reason)
        {
            account = paragraphs(&[&account, reason]);
        }
        clip(account.trim(), ACCOUNT_BYTES)
    }

    fn delivered(&self) -> bool {
        matches!(self.ending, Ending::Done(_)) && !self.files.is_empty()
    }
}

fn changed_between(before: &str, after: &str) -> Vec<String> {
    let before = diff::files(before);
    let after = diff::files(after);
    let mut paths = Vec::new();
    for file in &after {
        if !before.contains(file) {
            paths.push(file.path.into());
        }
    }
    // A file that has left the diff was changed back.
    for file in &before {
        if after.iter().all(|other| other.path != file.path) {
            paths.push(file.path.into());
        }
    }
    paths
}
