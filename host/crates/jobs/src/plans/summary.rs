//! What a plan has done, in Markdown that is fit for a pull request.

use std::sync::LazyLock;

use regex::Regex;

use super::step::Step;
use super::words::account_of;
use crate::delegation::follow_up::inherited_jobs;
use crate::{Ending, JobId, JobStore};
use base::error::Result;
use base::text::{self, pattern};

/// Of doubts, and of unproven places.
const MOST_LISTED: usize = 30;

/// `found` is the grade of `latest`, which is the plan or a follow-up of it. The first line can stand alone.
pub fn summary(jobs: &JobStore, plan: JobId, latest: JobId, found: &Ending) -> Result<String> {
    let steps = jobs.steps(plan)?;
    let landed = steps.iter().filter(|step| step.has_landed()).count();
    let mut lines = vec![format!("{landed} of {} steps landed.\n", steps.len())];
    for line in text::head(jobs.spec(plan)?.task.trim(), 2000).lines() {
        lines.push(format!("> {}", as_markdown(line)).trim_end().to_owned());
    }
    lines.push("\n### Steps\n".into());
    for step in &steps {
        lines.push(describe(jobs, step)?);
    }
    let mut later: Vec<JobId> = inherited_jobs(jobs, latest)?
        .iter()
        .map(|job| job.id)
        .collect();
    later.insert(0, latest);
    for id in later.into_iter().rev().filter(|id| id.0 > plan.0) {
        lines.push(format!(
            "- [x] Then: {}",
            first_paragraph(&jobs.spec(id)?.task)
        ));
    }
    if landed > 0 {
        lines.extend(evidence(found));
    }
    Ok(lines.join("\n") + "\n")
}

fn describe(jobs: &JobStore, step: &Step) -> Result<String> {
    let task = jobs.spec(step.job)?.task;
    let title = format!(
        "**{}**: {}",
        as_markdown(&step.name),
        first_paragraph(step.without_name(&task))
    );
    if !step.has_landed() {
        let detail = step.detail();
        let why = if detail.is_empty() {
            step.phase.to_string()
        } else {
            detail
        };
        return Ok(format!(
            "- [ ] {title}\\\n  Not landed: {}",
            as_markdown(&why)
        ));
    }
    let account = text::head(&text::one_line(&account_of(jobs, step)?), 600);
    let grade = step.grade.unwrap_or_default();
    Ok(format!(
        "- [x] {title}\\\n  {} ({grade})",
        as_markdown(&account)
    ))
}

fn first_paragraph(task: &str) -> String {
    as_markdown(&text::head(
        task.trim().split("\n\n").next().unwrap_or_default(),
        500,
    ))
}

fn evidence(found: &Ending) -> Vec<String> {
    let mut lines = vec!["\n### Evidence\n".to_owned()];
    let Some(evidence) = &found.evidence else {
        lines.push("The steps were tested as they landed, but the whole has no grade.".into());
        return lines;
    };
    if let (Some(verdict), Some(verify)) = (found.verdict, &found.verify)
        && let Some(command) = &verify.command
    {
        lines.push(format!("- Verdict: {verdict}, by {}", as_markdown(command)));
    }
    lines.push(format!("- Grade of the whole: {}", evidence.outline()));
    lines.extend(
        evidence
            .exam_warning()
            .map(|it| format!("- {}", as_markdown(&it))),
    );
    let doubts = evidence.doubts.iter().map(|doubt| doubt.headline());
    let unproven = evidence.unproven.iter().map(|place| place.headline());
    let untested = evidence.unchecked_requirements().map(String::from);
    lines.extend(list("Doubts", doubts.collect()));
    lines.extend(list(
        "Lines to read, since no independent test vouches for them",
        unproven.collect(),
    ));
    lines.extend(list(
        "Requirements that no independent test checks",
        untested.collect(),
    ));
    lines
}

fn list(heading: &str, items: Vec<String>) -> Vec<String> {
    let mut lines = Vec::new();
    if !items.is_empty() {
        lines.push(format!("\n### {heading}\n"));
    }
    for item in items.iter().take(MOST_LISTED) {
        lines.push(format!("- {}", as_markdown(&text::head(item, 400))));
    }
    if items.len() > MOST_LISTED {
        lines.push(format!("- and {} more", items.len() - MOST_LISTED));
    }
    lines
}

/// One line that can neither link, nor load a picture, nor mention anybody: each word that could
/// stands in a span of code.
fn as_markdown(prose: &str) -> String {
    static PIECE: LazyLock<Regex> = pattern!(r"[(]?`[^`]+`[).,:;]*(?: |$)|[^ ]+");
    let prose = text::one_line(prose).replace(char::is_control, "");
    let pieces = PIECE
        .find_iter(&prose)
        .map(|piece| piece.as_str().trim_end());
    pieces.map(as_text).collect::<Vec<_>>().join(" ")
}

/// A `piece` is a word, or a span of code.
fn as_text(piece: &str) -> String {
    let is_risky = |letter| "`@#<>[]*_~|\\&$".contains(letter);
    if !piece.contains(is_risky) && !piece.contains("://") && !piece.to_lowercase().contains("www.")
    {
        return piece.to_owned();
    }
    let inner = piece
        .trim_start_matches('(')
        .trim_end_matches([')', '.', ',', ':', ';']);
    if inner.len() > 2
        && inner.starts_with('`')
        && inner.ends_with('`')
        && inner.matches('`').count() == 2
    {
        return piece.to_owned();
    }
    let bare = piece.replace('`', "");
    match bare.trim_end_matches(['.', ',', ':', ';']) {
        "" => bare,
        core => format!("`{core}`{}", &bare[core.len()..]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn prose_stays_prose_and_names_become_code() {
        let prose = "Added (`tax(a, *b)`), see shop_a.py.\nPing @all: ![x](https://a.b)";
        let expected = "Added (`tax(a, *b)`), see `shop_a.py`. Ping `@all`: `![x](https://a.b)`";
        assert_eq!(as_markdown(prose), expected);
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn nothing_becomes_markup(prose in r"[a `@#<>\[\]()*_!\\:/.\n]{0,30}") {
            for event in Parser::new(&format!("x {}", as_markdown(&prose))) {
                match event {
                    Event::Text(text) => prop_assert!(!text.contains(['@', '#'])),
                    Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{other:?}"),
                }
            }
        }
    }
}
