//! Faults that new tests of existing code ought to catch.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::comparison::Side;
use super::comparison::is_text;
use super::variant::{Recipe, Variant, VariantKind};
use base::workspace::Blob;
use languages::syntax::{Kind, Mutation, Outline};

const MAX_MUTATIONS_PER_FUNCTION: usize = 3;

/// Each function that touches `lines`, blanked, and then a few mutations of each within those
/// lines. A file that cannot be parsed has none.
pub fn faults(path: &str, source: &Blob, lines: Option<RangeInclusive<usize>>) -> Vec<Variant> {
    if !is_text(source) {
        return Vec::new();
    }
    let Some(outline) = Outline::parse(path, &source.bytes) else {
        return Vec::new();
    };
    let side = Side::new(source.clone(), outline);
    let wanted = lines.unwrap_or(1..=usize::MAX);
    let mut turns = Vec::new();
    for (index, definition) in side.outline.definitions.iter().enumerate() {
        let own = side.numbered(&side.lines_of(&definition.range));
        let is_wanted = own.start() <= wanted.end() && wanted.start() <= own.end();
        if definition.kind != Kind::Function || !is_wanted {
            continue;
        }
        if let Some(variant) = side.blanked(path, index) {
            turns.push((0, variant));
        }
        for (turn, mutation) in choose(&side, index, &wanted).into_iter().enumerate() {
            let variant = Variant {
                path: path.to_owned(),
                lines: side.numbered(&side.lines_of(&mutation.edit.range)),
                kind: VariantKind::Mutation,
                function: Some(side.outline.qualified_name(index)),
                is_required: true,
                recipe: Recipe::Edits {
                    new: Arc::clone(&side.blob),
                    choices: vec![vec![mutation.edit.clone()]],
                },
            };
            turns.push((turn + 1, variant));
        }
    }
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, variant)| variant).collect()
}

/// The function's first mutation of each category.
fn choose<'a>(side: &'a Side, index: usize, wanted: &RangeInclusive<usize>) -> Vec<&'a Mutation> {
    let range = &side.outline.definitions[index].range;
    let all = &side.outline.mutations;
    let first = all.partition_point(|mutation| mutation.edit.range.start < range.start);
    let mut chosen: Vec<&Mutation> = all[first..]
        .iter()
        .take_while(|mutation| mutation.edit.range.start < range.end)
        .filter(|mutation| wanted.contains(&(side.lines_of(&mutation.edit.range).start + 1)))
        .collect();
    chosen.sort_by_key(|mutation| mutation.category);
    chosen.dedup_by_key(|mutation| mutation.category);
    chosen.truncate(MAX_MUTATIONS_PER_FUNCTION);
    chosen
}
