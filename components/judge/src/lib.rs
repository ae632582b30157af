//! The judge decides whether the task answers doubts that a machine can raise and not settle.

mod docket;

use std::cell::RefCell;
use std::rc::Rc;

use glm_crew_sdk::session::{Kit, Rules, Session};
use glm_crew_sdk::text::{paragraphs, section};
use glm_crew_sdk::{Brief, Failure, Kind, Outcome, Role, Task, export_role, project};

use crate::docket::Docket;

const RULES: Rules = Rules {
    // Some models make one call in a turn, and there may be 30 doubts.
    max_turns: 36,
    asks_again: false,
    kit: Kit::Read,
    ..Rules::WORKER
};

struct Judge;

impl Role for Judge {
    const NAME: &str = "judge";
    const DESCRIPTION: &str = "Rules on doubts about delegated work. The host runs it.";
    const PROMPT: &str = include_str!("../prompt.md");
    const KIND: Kind = Kind::Template;

    fn run(task: Task) -> Result<Outcome, Failure> {
        let docket = Rc::new(RefCell::new(Docket::of(&task)?));
        let system = Brief::of(Self::PROMPT).system_prompt("", &task);
        let mut session = Session::fresh(system, RULES);
        session.offer(docket.clone());
        let mut exam = String::new();
        for file in &task.files {
            exam += &format!(
                "`{}`\n{}\n",
                file.path,
                project::excerpt(&file.content, 20_000)
            );
        }
        let request = paragraphs(&[
            &section("The task", &task.text),
            &section("The other colleague's tests", &exam),
            &section("The doubts", &docket.borrow().list()),
        ]);
        let result = session.start(request);
        let docket = docket.borrow();
        // The rulings that were made before a failure are paid for, and still hold.
        if !docket.has_rulings() {
            result?;
        }
        Ok(Outcome {
            extras: vec![("rulings".into(), docket.rulings())],
            ..Outcome::from_text("")
        })
    }
}

export_role!(Judge);
