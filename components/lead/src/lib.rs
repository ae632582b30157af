//! The lead of a team: plans, runs the members in turn, then verifies and reviews their work as one change.

mod plan;
mod report;
mod team;

use glm_crew_sdk::delivery::Delivery;
use glm_crew_sdk::{Brief, Failure, Kind, Outcome, Role, Task, crew, export_role, progress};

use crate::team::Team;

struct Lead;

impl Role for Lead {
    const NAME: &str = "lead";
    const DESCRIPTION: &str =
        "Splits a team's task among its members and delivers one verified change.";
    const PROMPT: &str = include_str!("../prompt.md");
    const CHECKLIST: &str = include_str!("../checklist.md");
    const KIND: Kind = Kind::Lead;

    fn run(task: Task) -> Result<Outcome, Failure> {
        let members = crew::members();
        if members.is_empty() {
            return Err(Failure::new(
                "INVALID_ARGUMENT",
                "A lead needs members. Dispatch to a team that has some.",
            ));
        }
        let brief = Brief {
            prompt: Self::PROMPT,
            checklist: Self::CHECKLIST,
            format: "",
        };
        let plan = plan::make(brief, &task, &members)?;
        let (team, ending) = Team::work_through(&plan, &task)?;

        let mut delivery = Delivery::verify(team, ending, &task)?;
        let extra_cycles = if matches!(task.level.as_str(), "critical" | "security") {
            2
        } else {
            0
        };
        let reviews = delivery.review_cycles(
            brief,
            task.review_cycles.saturating_add(extra_cycles).min(3),
        )?;
        // Last, so that it sees what the other reviews changed.
        let security = (task.level == "security").then(|| {
            progress::report("Security review");
            delivery.review(Brief {
                checklist: include_str!("../security.md"),
                ..brief
            })
        });
        let security = security.transpose()?;
        Ok(Outcome::from_text(report::write(
            &plan,
            &delivery,
            &reviews,
            security.as_ref(),
        )))
    }
}

export_role!(Lead);
