//! What a plan needs next. It follows from the stored steps, so a new worker goes on where a dead one
//! stopped. Nothing here does I/O.

use std::collections::HashSet;

use super::step::{Origin, Phase, Step};
use crate::id::JobId;

/// So many further steps may mend what is found in the whole.
const MOST_MENDS: usize = 2;

#[derive(Debug)]
pub enum Move<'a> {
    /// Have the lead make the steps.
    Split,
    /// Give the step its start on the head.
    Begin(&'a Step),
    /// Bring the step's job to its end.
    Run(&'a Step),
    /// Merge the step's work onto the head and test it there, or say why it cannot land.
    Land(&'a Step),
    SendBack(&'a Step),
    /// Wait until something that is under way has ended.
    Idle,
    /// Pause until the caller has answered the step's question.
    Ask(&'a Step),
    GradeWhole,
    /// Add a step for what was found in the whole.
    Mend,
    Conclude,
}

/// What the plan's worker knows besides the steps.
pub struct Situation<'a> {
    /// The jobs that it is running.
    pub running: &'a HashSet<JobId>,
    pub is_landing: bool,
    /// How many steps may be at work at once.
    pub width: usize,
    pub whole: Whole,
    pub share_a_file: &'a dyn Fn(&Step, &Step) -> bool,
}

/// The grade of the head as it is now.
#[derive(Clone, Copy, PartialEq)]
pub enum Whole {
    Ungraded,
    HasFaults,
    /// Nothing was found that a worker could mend.
    Settled,
}

pub fn next_move<'a>(steps: &'a [Step], now: &Situation) -> Move<'a> {
    if steps.is_empty() {
        return Move::Split;
    }
    let those = |phase: Phase| steps.iter().filter(move |step| step.phase == phase);
    if let Some(step) = those(Phase::Working).find(|step| !now.running.contains(&step.job)) {
        return Move::Run(step);
    }
    // A step that is sent back has its files to itself. Otherwise it could meet one conflict after
    // another, and be paid for each.
    let is_clear = |step: &&Step| {
        let mut returned = those(Phase::Working).filter(|other| other.returns > 0);
        !returned.any(|other| (now.share_a_file)(step, other))
    };
    let is_halted = steps.iter().any(|step| step.error_for_all().is_some());
    if !now.is_landing {
        let mut has_come_back = those(Phase::Landing).filter(|step| step.returns > 0);
        if let Some(step) = has_come_back.find(is_clear) {
            return Move::Land(step);
        }
        if !is_halted && let Some(step) = those(Phase::SentBack).find(is_clear) {
            return Move::SendBack(step);
        }
        if let Some(step) = those(Phase::Landing).find(is_clear) {
            return Move::Land(step);
        }
    }
    let landed: HashSet<&String> = those(Phase::Landed).map(|step| &step.name).collect();
    let can_begin = |step: &&Step| step.after.iter().all(|name| landed.contains(name));
    if !is_halted
        && those(Phase::Working).count() < now.width
        && let Some(step) = those(Phase::Pending).find(can_begin)
    {
        return Move::Begin(step);
    }
    if now.is_landing || !now.running.is_empty() {
        return Move::Idle;
    }
    if !is_halted && let Some(step) = those(Phase::Asking).next() {
        return Move::Ask(step);
    }
    let mends = steps.iter().filter(|step| step.origin == Origin::Mend);
    match now.whole {
        _ if landed.is_empty() => Move::Conclude,
        Whole::Ungraded => Move::GradeWhole,
        Whole::HasFaults if landed.len() == steps.len() && mends.count() < MOST_MENDS => Move::Mend,
        Whole::HasFaults | Whole::Settled => Move::Conclude,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plans::{Setback, with_phases};
    use crate::words::Status;
    use base::error::Code;

    /// A step is its name, and then words about it.
    fn step(position: u32, words: &str) -> Step {
        let mut words = words.split_whitespace();
        let mut step = Step {
            position,
            name: words.next().unwrap().into(),
            after: Vec::new(),
            origin: Origin::Caller,
            has_begun: false,
            returns: 0,
            setback: None,
            landing: None,
            job: JobId(position.into()),
            subject: String::new(),
            status: Status::Queued,
            grade: None,
            error: None,
            question: None,
            progress: String::new(),
            phase: Phase::Pending,
            held_back_by: None,
        };
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("after", name) => step.after.push(name.into()),
                ("file", path) => step.subject = path.into(),
                ("returns", count) => step.returns = count.parse().unwrap(),
                ("begun", _) => step.has_begun = true,
                ("running", _) => (step.has_begun, step.status) = (true, Status::Running),
                ("asks", _) => step.status = Status::Waiting,
                ("done", _) => step.status = Status::Done,
                ("landed", _) => step.landing = Some(1),
                ("mend", _) => step.origin = Origin::Mend,
                ("refused", how) => {
                    step.setback = Some(Setback {
                        reason: String::new(),
                        request: String::new(),
                        is_final: how == "final",
                        intent: None,
                    });
                }
                ("error", code) => {
                    let code: Code = serde_json::from_value(code.into()).unwrap();
                    (step.status, step.error) = (Status::Failed, Some(code.error("")));
                }
                _ => panic!("{word}"),
            }
        }
        step
    }

    fn next(list: &str, is_landing: bool, whole: Whole) -> String {
        let each = list.split(',').filter(|words| !words.is_empty());
        let steps = with_phases((0..).zip(each).map(|(n, words)| step(n, words)).collect());
        let running = steps.iter().filter(|step| step.status == Status::Running);
        let now = Situation {
            running: &running.map(|step| step.job).collect(),
            is_landing,
            width: 2,
            whole,
            share_a_file: &|one, other| one.subject == other.subject,
        };
        match next_move(&steps, &now) {
            Move::Begin(step) => format!("Begin {}", step.name),
            Move::Run(step) => format!("Run {}", step.name),
            Move::Land(step) => format!("Land {}", step.name),
            Move::SendBack(step) => format!("SendBack {}", step.name),
            Move::Ask(step) => format!("Ask {}", step.name),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn steps_go_side_by_side_and_a_failure_holds_back_only_what_needs_it() {
        for (steps, expected) in [
            ("", "Split"),
            ("a after=b, b", "Begin b"),
            ("a begun", "Run a"),
            ("a running, b after=a, c", "Begin c"),
            ("a running, b running, c", "Idle"),
            ("a done, b after=a", "Land a"),
            ("a landed, b after=a", "Begin b"),
            ("a refused=final, b after=a, c after=b, d", "Begin d"),
            ("a error=SERVER_ERROR, b after=a, c after=b", "Conclude"),
            ("a error=CONFLICT", "Land a"),
            ("a error=AUTH_FAILED, b", "Conclude"),
            ("a error=AUTH_FAILED, b done", "Land b"),
            ("a asks, b", "Begin b"),
            ("a asks, b running", "Idle"),
            ("a asks, b landed, c after=a", "Ask a"),
            ("a refused=final, b landed", "GradeWhole"),
        ] {
            assert_eq!(next(steps, false, Whole::Ungraded), expected, "{steps}");
        }
    }

    #[test]
    fn one_step_lands_at_a_time_and_none_over_a_step_that_was_sent_back() {
        for (steps, is_landing, expected) in [
            ("a done, b done", true, "Idle"),
            ("a done, b refused", true, "Idle"),
            ("a done, b refused", false, "SendBack b"),
            ("a done, b refused, c done returns=1", false, "Land c"),
            ("a refused returns=3", false, "Conclude"),
            (
                "a running returns=1 file=x, b done file=x, c refused file=x",
                false,
                "Idle",
            ),
            (
                "a running returns=1 file=x, b done file=x, c done file=y",
                false,
                "Land c",
            ),
            ("a running file=x, b done file=x", false, "Land b"),
        ] {
            assert_eq!(
                next(steps, is_landing, Whole::Ungraded),
                expected,
                "{steps}"
            );
        }
    }

    #[test]
    fn only_a_whole_plan_is_mended_and_not_for_ever() {
        for (steps, whole, expected) in [
            ("a landed", Whole::Settled, "Conclude"),
            ("a landed", Whole::HasFaults, "Mend"),
            ("a landed, b refused=final", Whole::HasFaults, "Conclude"),
            ("a landed, b mend landed", Whole::HasFaults, "Mend"),
            (
                "a landed, b mend landed, c mend landed",
                Whole::HasFaults,
                "Conclude",
            ),
        ] {
            assert_eq!(next(steps, false, whole), expected, "{steps}");
        }
    }
}
