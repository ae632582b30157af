//! Answers a question about the project by reading it, with citations.

use glm_crew_sdk::delivery::{Editor, Ending};
use glm_crew_sdk::session::{Kit, Rules, Session};
use glm_crew_sdk::text::{clip, paragraphs, section};
use glm_crew_sdk::{
    Brief, Failure, Kind, Outcome, Role, Task, export_role, progress, project, source,
};

/// An answer is written from all that was read, so much more of it is kept than for a worker.
const RULES: Rules = Rules {
    max_turns: 40,
    asks_again: true,
    kit: Kit::Read,
    kept_output: 320_000,
};

struct Ask;

impl Role for Ask {
    const NAME: &str = "ask";
    const DESCRIPTION: &str = "Answers a question about the project, with citations, for glm_ask.";
    const PROMPT: &str = include_str!("../prompt.md");
    const KIND: Kind = Kind::Template;

    fn run(task: Task) -> Result<Outcome, Failure> {
        let system = Brief::of(Self::PROMPT).system_prompt("", &task);
        let mut session = Session::new(system, &task, RULES);
        let context = if session.is_new() {
            project::map(&task)?
        } else {
            "Files may have changed since you last read them.".into()
        };
        let question = section("The question", &task.with_numbered_attachments());
        let ending = session.start(paragraphs(&[&context, &question]))?;
        let mut answer = answer_at(ending, &mut session)?;

        let problems = source::check_citations(&answer)?;
        if !problems.is_empty() {
            progress::report("Correcting citations");
            let request = paragraphs(&[
                "These citations do not hold:",
                &clip(&problems.join("\n"), 4_000),
                "Look each up. Correct it, or drop the claim that rests on it. Then give the \
                 whole answer again, as if for the first time.",
            ]);
            // The first answer is paid for, and the host flags what is wrong with it.
            match session.edit(&request) {
                Ok(Ending::Done(corrected)) => answer = corrected,
                Ok(Ending::Stopped(_)) => {}
                Err(failure) => progress::warn(&format!(
                    "The citations could not be corrected. {}",
                    failure.explain()
                )),
            }
        }
        Ok(Outcome {
            text: answer,
            state: Some(session.save(&[])),
            extras: Vec::new(),
        })
    }
}

/// A search that was stopped still gives what it has found.
fn answer_at(ending: Ending, session: &mut Session) -> Result<String, Failure> {
    if let Ending::Done(answer) = ending {
        return Ok(answer);
    }
    let request = "Make no more calls. Answer from what you have seen, and say what is still open.";
    let Some(answer) = session.conclude(request)? else {
        return Err(Failure::new(
            "EMPTY_REPLY",
            "the model kept searching and gave no answer. Narrow the question, or name `files`",
        ));
    };
    progress::warn("The search was stopped before its end, so the answer may be incomplete.");
    Ok(answer)
}

export_role!(Ask);
