//! The lead of a team: plans, runs the members in turn, then verifies and reviews their work as one
//! change. For `split` it only makes the steps, and the host runs those.

mod draft;
mod plan;
mod report;
mod split;
mod team;

use glm_crew_sdk::delivery::Delivery;
use glm_crew_sdk::{Brief, Failure, Kind, Outcome, Role, Task, crew, export_role, progress};

use crate::team::Team;

const MAX_REVIEW_CYCLES: u8 = 3;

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
        if task.extra("split").is_some() {
            return split::run(brief, &task, &members);
        }
        let plan = plan::make(brief, &task, &members)?;
        let (team, ending) = Team::work_through(&plan, &task)?;

        let mut delivery = Delivery::verify(team, ending, &task)?;
        let reviews = delivery.review_cycles(brief, review_cycles(&task))?;
        // The security review comes last, so that it sees what the other reviews changed.
        let mut security = None;
        if task.level == "security" {
            progress::report("Security review");
            let security_brief = Brief {
                checklist: include_str!("../security.md"),
                ..brief
            };
            security = Some(delivery.review(security_brief)?);
            while delivery.catch_up()? {
                security = Some(delivery.review(security_brief)?);
            }
        }
        let report = report::write(&plan, &delivery, &reviews, security.as_ref());
        let mut extras = delivery.review_extras();
        extras.extend(delivery.heard_extra());
        let blockers = delivery.editor.blockers();
        if !blockers.is_empty() {
            extras.push(("stopped".into(), blockers.join("\n")));
        }
        if delivery.editor.is_blocked() {
            extras.push(("blocked".into(), "true".into()));
        }
        Ok(Outcome {
            text: report,
            state: None,
            extras,
        })
    }
}

fn review_cycles(task: &Task) -> u8 {
    let added = match task.level.as_str() {
        "critical" | "security" => 2,
        _ => 0,
    };
    task.review_cycles
        .saturating_add(added)
        .min(MAX_REVIEW_CYCLES)
}

export_role!(Lead);
