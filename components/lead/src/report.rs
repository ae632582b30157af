use glm_crew_sdk::delivery::{Delivery, Review};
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
    let cycles = reviews.iter().enumerate();
    let cycles: String = cycles
        .map(|(n, review)| format!("### Cycle {}\n\n{}\n\n", n + 1, describe(review)))
        .collect();
    paragraphs(&[
        &summary(turns),
        &section("Members", &paragraphs(&[fallback, &members])),
        &section("Review", &cycles),
        &section(
            "Security review",
            &security.map(describe).unwrap_or_default(),
        ),
        &section(
            "What is left",
            &left(delivery, reviews.last().into_iter().chain(security)),
        ),
    ])
}

fn summary(turns: &[Turn]) -> String {
    let mut authors: Vec<&str> = Vec::new();
    for turn in turns.iter().filter(|turn| !turn.files.is_empty()) {
        if !authors.contains(&turn.member.as_str()) {
            authors.push(&turn.member);
        }
    }
    let mut files: Vec<_> = turns.iter().flat_map(|turn| turn.files.clone()).collect();
    files.sort();
    files.dedup();
    if files.is_empty() {
        return "No member changed a file.".into();
    }
    format!("{} worked on {}.", authors.join(", "), list(&files, 3))
}

fn list(files: &[String], limit: usize) -> String {
    let named: Vec<_> = files
        .iter()
        .take(limit)
        .map(|path| format!("`{path}`"))
        .collect();
    let more = if files.len() > limit {
        format!(" and {} more", files.len() - limit)
    } else {
        String::new()
    };
    named.join(", ") + &more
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
            paragraphs(&[&clip(findings.trim(), 6_000), result])
        }
    }
}

fn left<'a>(
    delivery: &Delivery<Team>,
    mut last_reviews: impl Iterator<Item = &'a Review>,
) -> String {
    let mut items: Vec<_> = delivery
        .editor
        .stopped()
        .map(|turn| format!("- {}: {}", turn.member, turn.account()))
        .collect();
    if last_reviews.any(|review| matches!(review, Review::Findings { revised: false, .. })) {
        items.push("- The findings above that were not acted on.".into());
    }
    if let Some(verification) = &delivery.verification {
        items.extend(
            verification
                .objections
                .iter()
                .map(|objection| format!("- {objection}")),
        );
        match &verification.command {
            None => items
                .push("- Checking the change: the project has no command to verify with.".into()),
            Some(command) if verification.verdict == "failed" => {
                items.push(format!(
                    "- `{command}` still fails.\n\n{}",
                    fenced(&clip(&verification.output, 2_000))
                ));
            }
            Some(_) => {}
        }
    }
    if items.is_empty() {
        "Nothing known.".into()
    } else {
        items.join("\n")
    }
}
