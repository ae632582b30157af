//! Reads the project and divides a task into the steps of a plan.

use std::cell::RefCell;
use std::rc::Rc;

use glm_crew_sdk::caller::Note;
use glm_crew_sdk::delivery::{Editor, Ending};
use glm_crew_sdk::session::{Kit, Rules, Session};
use glm_crew_sdk::text::{paragraphs, section};
use glm_crew_sdk::{Brief, Description, Failure, Outcome, Task, caller, extras, progress, project};

use crate::draft::Draft;

const RULES: Rules = Rules {
    max_turns: 40,
    asks_again: true,
    kit: Kit::Read,
    kept_output: 320_000,
};
/// A question may have 1,600 bytes as JSON.
const ROOM_IN_A_QUESTION: usize = 1200;

pub fn run(brief: Brief, task: &Task, members: &[Description]) -> Result<Outcome, Failure> {
    progress::report("Planning");
    let draft = Rc::new(RefCell::new(Draft::new(members)));
    let mut session = Session::new(
        brief.system_prompt(include_str!("../splitting.md"), task),
        task,
        RULES,
    );
    session.offer(draft.clone());
    let ending = session.start(paragraphs(&[
        &project::map(task)?,
        &section("The team", &crate::plan::roster(members)),
        &section(
            "The commands that test the project",
            task.extra("split").unwrap_or(""),
        ),
        &extras::environment(task),
        &section("The task", &task.with_attachments_in_brief()),
    ]))?;
    if draft.borrow().is_empty() || matches!(ending, Ending::Stopped(_)) {
        session.wind_up(
            "Read no more. Add the steps that are missing with add_step, and then reply.",
            8,
        )?;
    }

    let notes = caller::notes(0);
    revise(&mut session, &notes)?;
    // A job that goes on after its question finds the answer here already.
    let was_shown = notes.iter().any(|note| note.question.is_some());
    if task.extra("may-ask").is_some() && !was_shown && !draft.borrow().is_empty() {
        show(&draft.borrow())?;
        let heard = notes.last().map_or(0, |note| note.id);
        revise(&mut session, &caller::notes(heard))?;
    }
    let draft = draft.borrow();
    if draft.is_empty() {
        return Err(Failure::new(
            "ROLE_FAILED",
            "the lead has left the plan without a step. Give `steps` yourself, or choose another `model`",
        ));
    }
    Ok(Outcome {
        extras: vec![("steps".into(), draft.to_json())],
        ..Outcome::from_text(draft.outline(20_000))
    })
}

/// Returns once the caller has answered.
fn show(draft: &Draft) -> Result<(), Failure> {
    let question = |room| {
        format!(
            "Shall I start this plan? Say yes, or what to change.\n{}",
            draft.outline(room)
        )
    };
    // Quotes take more room in JSON, and the host refuses what is too long.
    caller::ask(&question(ROOM_IN_A_QUESTION))
        .or_else(|_| caller::ask(&question(ROOM_IN_A_QUESTION / 2)))
}

fn revise(session: &mut Session, notes: &[Note]) -> Result<(), Failure> {
    if notes.is_empty() {
        return Ok(());
    }
    let said: Vec<&str> = notes.iter().map(|note| note.text.as_str()).collect();
    session.edit(&paragraphs(&[
        &section("The caller has written", &said.join("\n\n")),
        "If that asks for a change, make it with your tools, since the workers will see only the steps. If \
         it calls the work off, remove every step. Then reply with one sentence.",
    ]))?;
    Ok(())
}
