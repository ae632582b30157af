//! A few slips in the conditions that a change brings.

use std::collections::HashMap;
use std::sync::Arc;

use super::comparison::Comparison;
use super::renames::Renaming;
use super::variant::{Recipe, Variant, VariantKind};
use languages::ecosystems::{FileKind, kind_of};
use languages::syntax::{self, Token};

/// Real faults are mostly missing code, which no mutant shows, so these stay few.
const MOST_FOR_A_FUNCTION: usize = 4;
const MOST: usize = 12;

pub fn conditions(renaming: &Renaming) -> Vec<Variant> {
    let mut turns = Vec::new();
    for change in &renaming.rest {
        if kind_of(change) == FileKind::Source
            && let Some(comparison) = Comparison::of(change)
        {
            turns.extend(of_file(&change.path, &comparison));
        }
    }
    turns.sort_by_key(|(turn, _)| *turn);
    turns
        .into_iter()
        .take(MOST)
        .map(|(_, variant)| variant)
        .collect()
}

/// Each with its place among those of its function.
fn of_file(path: &str, comparison: &Comparison) -> Vec<(usize, Variant)> {
    let Comparison { old, new, .. } = comparison;
    let mut counts: HashMap<usize, usize> = HashMap::new();
    let mut found = Vec::new();
    for condition in syntax::conditions(path, &new.blob.bytes) {
        let Some(function) = new.function_at(condition.subject.start) else {
            continue;
        };
        let subject = new.outline.tokens_in(&condition.subject);
        let count = counts.entry(function).or_default();
        if *count == MOST_FOR_A_FUNCTION || subject.iter().all(|token| token.is_incidental) {
            continue;
        }
        let before = new.counterparts[function].map_or(&[][..], |index| old.tokens_of(index));
        let is_subject =
            |tokens: &[Token]| tokens.iter().zip(subject).all(|(a, b)| a.text == b.text);
        if before.windows(subject.len()).any(is_subject) {
            continue;
        }
        let code = base::text::one_line(&base::text::decode(
            &new.blob.bytes[condition.subject.clone()],
        ));
        let code = base::text::head(&code, 80);
        let slip = match condition.operator {
            Some(operator) => format!("`{code}` has `{operator}` in the place of its operator"),
            None => format!("`{code}` is left out of its condition"),
        };
        let variant = Variant {
            path: path.to_owned(),
            lines: new.numbered(&new.lines_of(&condition.subject)),
            kind: VariantKind::Condition(slip),
            function: Some(new.outline.qualified_name(function)),
            is_required: false,
            recipe: Recipe::Edits {
                new: Arc::clone(&new.blob),
                choices: vec![vec![condition.edit]],
            },
        };
        found.push((*count, variant));
        *count += 1;
    }
    found
}
