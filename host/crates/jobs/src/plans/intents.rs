//! Which intent a step has where nobody has named one, and which each file of the whole is held to.

use std::sync::LazyLock;

use regex::Regex;

use super::step::{Origin, Step};
use crate::JobStore;
use crate::changes::Stage;
use crate::spec::Delegation;
use base::error::Result;
use base::text::pattern;
use evidence::grading::{Grading, Intent};
use languages::ecosystems::{FileKind, classify};

static ABOUT_DOCUMENTS: LazyLock<Regex> =
    pattern!(r"(?i)^\W*(readme|changelog|docs?|documentation)\b|\.(md|rst)\W*$");

/// Most backlogs have a step for the documents, which no test can show. Its first words give it away.
pub fn guess_intent(task: &str) -> Option<Intent> {
    let mut words = task
        .split_whitespace()
        .take(6)
        .take_while(|word| *word != "and");
    let begins_so = task.trim_start().to_lowercase().starts_with("document ");
    (begins_so || words.any(|word| ABOUT_DOCUMENTS.is_match(word))).then_some(Intent::Other)
}

/// A file has the intent of the steps that changed it. Only the caller can spare code its exam.
pub fn grading_of_whole(jobs: &JobStore, plan: &Delegation, steps: &[Step]) -> Result<Grading> {
    let called_for = plan
        .plan
        .as_ref()
        .and_then(|it| it.intent)
        .unwrap_or_default();
    let mut parts = Vec::new();
    for step in steps.iter().filter(|step| step.has_landed()) {
        let Delegation {
            mut grading,
            step: terms,
            ..
        } = jobs.spec(step.job)?.work.into_edit()?;
        let diff = jobs.changes(step.job, Stage::Diff)?;
        if !terms.unwrap_or_default().is_intent_callers
            && !grading.intent.has_exam()
            && called_for.has_exam()
            && evidence::intent_of(&diff).has_exam()
        {
            grading.intent = called_for;
        }
        let paths = diff.paths().filter(|it| classify(it) != FileKind::Document);
        parts.push((grading, paths.map(String::from).collect()));
    }
    // The whole's own intent is the one that asks least. That of tests has questions of its own, which
    // fit only a whole that is nothing else.
    let is_used = |intent: &Intent| parts.iter().any(|(it, _)| it.own_intent() == *intent);
    let least = [Intent::Other, Intent::Refactor, Intent::Change]
        .into_iter()
        .find(is_used);
    let mut whole = Grading {
        intent: least.unwrap_or(Intent::Tests),
        mixed_intents: None,
        subjects: Vec::new(),
        steps: u32::try_from(parts.len()).unwrap_or(u32::MAX),
        ..plan.grading.clone()
    };
    for (part, paths) in parts {
        whole.inherit_intents(&part, paths);
        for subject in part.subjects {
            if least.is_none() && !whole.subjects.contains(&subject) {
                whole.subjects.push(subject);
            }
        }
    }
    let is_leads = steps.iter().any(|step| step.origin == Origin::Lead);
    if is_leads && steps.iter().all(Step::has_landed) && called_for.asks_more_than(whole.intent) {
        whole.intent = called_for;
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_about_documents_only_if_it_begins_with_them() {
        for (task, expected) in [
            ("docs: say how", true),
            ("Describe both in the README.", true),
            ("Document `tax` and `gross`", true),
            ("Update `guide/tax.md`", true),
            ("Add tax and update the README", false),
            ("Upload a document", false),
            (
                "Add `tax(total)`, a fifth of the total. See the docs",
                false,
            ),
        ] {
            assert_eq!(guess_intent(task).is_some(), expected, "{task}");
        }
    }
}
