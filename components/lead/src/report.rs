use glm_crew_sdk::delivery::{Delivery, Review};
use glm_crew_sdk::findings;
use glm_crew_sdk::text::{clip, fenced, paragraphs, section};

use crate::plan::Plan;
use crate::team::{Team, Turn};

const LISTED_FILES: usize = 20;

/// Markdown whose first line is a one-sentence summary. The host adds the verdict and the cost.
pub fn write(
    plan: &Plan,
    delivery: &Delivery<Team>,
    reviews: &[Review],
    security: Option<&Review>,
) -> String {
    let turns = &delivery.editor.turns;
    let fallback = if plan.is_fallback {
        "The plan was unusable, so every member ran in the team's order."
    } else {
        ""
    };
    let members: String = turns.iter().map(describe_turn).collect();
    let mut cycles = String::new();
    for (index, review) in reviews.iter().enumerate() {
        cycles += &format!("### Cycle {}\n\n{}\n\n", index + 1, describe(review));
    }
    let security = security.map(describe).unwrap_or_default();
    paragraphs(&[
        &summary(turns),
        &section("Members", &paragraphs(&[fallback, &members])),
        &section("Review", &cycles),
        &section("Security review", &security),
        &section("What is left", &what_is_left(delivery)),
    ])
}

fn summary(turns: &[Turn]) -> String {
    let mut authors: Vec<&str> = Vec::new();
    let mut files = Vec::new();
    for turn in turns {
        if !turn.files.is_empty() && !authors.contains(&turn.member.as_str()) {
            authors.push(&turn.member);
        }
        files.extend_from_slice(&turn.files);
    }
    if files.is_empty() {
        return "No member changed a file.".into();
    }
    files.sort();
    files.dedup();
    format!("{} worked on {}.", authors.join(", "), list(&files, 3))
}

fn list(files: &[String], limit: usize) -> String {
    let named: Vec<_> = files
        .iter()
        .take(limit)
        .map(|path| format!("`{path}`"))
        .collect();
    let mut list = named.join(", ");
    if files.len() > limit {
        list += &format!(" and {} more", files.len() - limit);
    }
    list
}

fn describe_turn(turn: &Turn) -> String {
    let occasion = if turn.is_follow_up {
        " (follow-up)"
    } else {
        ""
    };
    let files = if turn.files.is_empty() {
        "none".into()
    } else {
        list(&turn.files, LISTED_FILES)
    };
    format!(
        "### {}{occasion}\n\n{}\n\nFiles changed: {files}\n\n",
        turn.member,
        turn.account()
    )
}

fn describe(review: &Review) -> String {
    match review {
        Review::Approved => "Approved, with no findings.".into(),
        Review::Skipped(reason) => format!("Not done: {reason}"),
        Review::Findings { findings, revised } => {
            let result = if *revised {
                "The change was revised for these."
            } else {
                "These were not acted on."
            };
            paragraphs(&[&clip(&findings::list(findings), 6_000), result])
        }
    }
}

fn what_is_left(delivery: &Delivery<Team>) -> String {
    let mut items = Vec::new();
    for blocker in delivery.editor.blockers() {
        items.push(format!("- {blocker}"));
    }
    let findings = clip(&findings::list(&delivery.open_findings()), 6_000);
    if !findings.is_empty() {
        items.push(format!(
            "- These findings are open:\n\n{}\n",
            fenced(&findings)
        ));
    }
    if let Some(verification) = &delivery.verification {
        for objection in &verification.objections {
            items.push(format!("- {objection}"));
        }
        match &verification.command {
            None => {
                let item = "- Checking the change: the project has no command to verify with.";
                items.push(item.into());
            }
            Some(command) if verification.verdict == "failed" => {
                let output = fenced(&clip(&verification.output, 2_000));
                items.push(format!("- `{command}` still fails.\n\n{output}"));
            }
            Some(_) => {}
        }
    }
    if items.is_empty() {
        "Nothing that the team knows of. The doubts under Evidence come on top.".into()
    } else {
        items.join("\n")
    }
}
