//! The examiner writes tests of a task without seeing the work that they will judge.

mod requirements;

use std::cell::RefCell;
use std::rc::Rc;

use glm_crew_sdk::delivery::Ending;
use glm_crew_sdk::session::{Kit, Rules, Session};
use glm_crew_sdk::text::{clip, paragraphs, section};
use glm_crew_sdk::{Brief, Failure, Kind, Outcome, Role, Task, export_role, project};

use crate::requirements::Requirements;

/// An exam is paid for on top of every job that passes, so it gets few turns and no reminders.
const RULES: Rules = Rules {
    max_turns: 12,
    asks_again: false,
    kit: Kit::NewFiles,
    ..Rules::WORKER
};
const SUMMARY_BYTES: usize = 1_500;

struct Examiner;

impl Role for Examiner {
    const NAME: &str = "examiner";
    const DESCRIPTION: &str = "Writes independent tests of a delegated task. The host runs it.";
    const PROMPT: &str = include_str!("../prompt.md");
    const KIND: Kind = Kind::Template;

    fn run(task: Task) -> Result<Outcome, Failure> {
        if !task.delegated {
            return Err(Failure::new(
                "INVALID_ARGUMENT",
                "The examiner needs a private copy to write in. Delegate a task, and it is run \
                 for you.",
            ));
        }
        let budget = format!("You have at most {} turns.", RULES.max_turns);
        let system = Brief::of(Self::PROMPT).system_prompt(&budget, &task);
        let mut session = Session::new(system, &task, RULES);
        let requirements = Rc::new(RefCell::new(Requirements::default()));
        session.offer(requirements.clone());
        let mut request = String::new();
        if session.is_new() || task.extra("exam-problem").is_none() {
            request = assignment(&task)?;
        }
        if let Some(problem) = task.extra("exam-problem") {
            request = paragraphs(&[&request, &second_round(problem)?]);
        }

        let mut extras = Vec::new();
        let text = match session.start(request)? {
            Ending::Done(summary) => clip(summary.trim(), SUMMARY_BYTES),
            Ending::Stopped(reason) => {
                extras.push(("stopped".into(), reason.clone()));
                reason
            }
        };
        extras.extend(requirements.borrow().extra());
        Ok(Outcome {
            text,
            state: Some(session.save(&[])),
            extras,
        })
    }
}

fn assignment(task: &Task) -> Result<String, Failure> {
    let aim = match task.extra("intent") {
        Some("refactor" | "tests") => include_str!("../same_behaviour.md"),
        _ => include_str!("../new_behaviour.md"),
    };
    let command = project::excerpt(task.extra("test-command").unwrap_or(""), 2_000);
    let signatures = project::excerpt(task.extra("signatures").unwrap_or(""), 8_000);
    Ok(paragraphs(&[
        &project::map(task)?,
        &section("The test command", &command),
        &section(
            "The task that your colleague was given",
            &task.with_attachments_in_brief(),
        ),
        &section(
            "Signatures that your colleague added or changed, which your copy lacks",
            &signatures,
        ),
        &section("Your job", aim),
    ]))
}

fn second_round(problem: &str) -> Result<String, Failure> {
    Ok(paragraphs(&[
        &project::change_so_far()?,
        &section(
            "Why your tests could not be used",
            &project::excerpt(problem, 8_000),
        ),
        include_str!("../second_round.md"),
    ]))
}

export_role!(Examiner);
