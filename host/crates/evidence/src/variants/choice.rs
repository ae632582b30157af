//! Chooses the variants that question a change, and their order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::comparison::Comparison;
use super::grouping::group_related;
use super::hunks::{Hunk, Owner, hunks};
use super::renames::Renaming;
use super::survey::Survey;
use super::variant::{Recipe, Variant, VariantKind};
use base::{Change, ChangeSet};
use languages::ecosystems::{FileKind, Purpose, kind_of, purpose};
use languages::syntax::{Kind, Splice, Token};

/// The time for all diffs of one change.
const DIFF_TIME: Duration = Duration::from_secs(10);

/// How telling a variant is, the most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    NewFunction,
    Removal,
    Hunk,
    /// Its hunks have mostly answered the question already.
    ChangedFunction,
    Mode,
}

/// The undone hunks and blanked functions of a change of behaviour, the most telling first. What no
/// test could notice yields none, and neither does what another variant questions better.
pub fn variants(changes: &ChangeSet) -> Vec<Variant> {
    variants_of(&Renaming::of(changes))
}

/// The same, for a caller that has the change's renames already.
pub fn variants_of(renaming: &Renaming) -> Vec<Variant> {
    let deadline = Instant::now() + DIFF_TIME;
    of_each_file(renaming, |change, file, ranked| {
        match file {
            Some(file) => {
                file.add_undone_hunks(deadline, ranked);
                file.add_blanks(ranked);
            }
            None if has_same_bytes(change) => {}
            None => ranked.push((Rank::Hunk, undone_file(change, 1))),
        }
        if let (Some(old), Some(new)) = (&change.before, &change.after)
            && old.mode != new.mode
            && (file.is_some() || has_same_bytes(change))
        {
            let mut variant = undone_file(change, 1);
            let mut blob = new.clone();
            blob.mode = old.mode;
            variant.recipe = Recipe::Whole(Some(Arc::new(blob)));
            variant.is_required = false;
            ranked.push((Rank::Mode, variant));
        }
    })
}

/// Only the new and changed functions, blanked. Undoing a refactoring ought to change nothing.
pub fn blanked_functions(changes: &ChangeSet) -> Vec<Variant> {
    of_each_file(&Renaming::of(changes), |_, file, ranked| {
        if let Some(file) = file {
            file.add_blanks(ranked);
        }
    })
}

/// `add` gets no `File` for one that is not text.
fn of_each_file(
    renaming: &Renaming,
    add: impl Fn(&Change, Option<&File>, &mut Vec<(Rank, Variant)>),
) -> Vec<Variant> {
    let sources = renaming
        .rest
        .iter()
        .filter(|it| purpose(it) == Purpose::Source);
    let files: Vec<_> = sources.map(|it| (it, Comparison::of(it))).collect();
    let survey = &Survey::of(files.iter().flat_map(|(_, comparison)| comparison));
    let mut ranked = Vec::new();
    for (change, comparison) in &files {
        let file = comparison.as_ref().map(|comparison| File {
            change,
            comparison,
            survey,
        });
        let start = ranked.len();
        add(change, file.as_ref(), &mut ranked);
        // A removal is a doubt of its own, if it is one.
        if kind_of(change) != FileKind::Source || change.after.is_none() {
            for (_, variant) in &mut ranked[start..] {
                variant.is_required = false;
            }
        }
    }
    in_order(ranked)
}

/// Whether the change is to a document or a lock file, or else only to comments, layout, imports,
/// type hints, incidental code or the tests inside a source file.
pub fn is_inert(change: &Change) -> bool {
    if matches!(purpose(change), Purpose::Document | Purpose::Lock) {
        return true;
    }
    let keeps_mode = match (&change.before, &change.after) {
        (Some(old), Some(new)) => old.mode == new.mode,
        _ => true,
    };
    keeps_mode
        && Comparison::of(change).is_some_and(|Comparison { old, new, .. }| {
            Token::are_alike(&old.outline.tokens, &new.outline.tokens)
        })
}

fn has_same_bytes(change: &Change) -> bool {
    matches!((&change.before, &change.after), (Some(old), Some(new)) if old.bytes == new.bytes)
}

/// Within a rank, each function gets one turn before any gets a second.
fn in_order(ranked: Vec<(Rank, Variant)>) -> Vec<Variant> {
    let mut turns: HashMap<_, usize> = HashMap::new();
    let mut keyed = Vec::new();
    for (rank, variant) in ranked {
        let place = (variant.path.clone(), variant.function.clone(), rank as u8);
        let turn = turns.entry(place).or_default();
        keyed.push(((rank, *turn), variant));
        *turn += 1;
    }
    keyed.sort_by_key(|(key, _)| *key);
    keyed.into_iter().map(|(_, variant)| variant).collect()
}

fn undone_file(change: &Change, line_count: usize) -> Variant {
    Variant {
        path: change.path.clone(),
        lines: 1..=line_count.max(1),
        kind: VariantKind::UndoneHunk,
        function: None,
        is_required: true,
        recipe: Recipe::Whole(change.before.clone().map(Arc::new)),
    }
}

struct File<'a> {
    change: &'a Change,
    comparison: &'a Comparison,
    survey: &'a Survey,
}

impl File<'_> {
    fn add_blanks(&self, ranked: &mut Vec<(Rank, Variant)>) {
        let Comparison { old, new, .. } = self.comparison;
        for (index, counterpart) in new.counterparts.iter().enumerate() {
            if !self.comparison.is_unchanged[index]
                && let Some(mut variant) = new.blanked(&self.change.path, index)
            {
                let (rank, before) = match counterpart {
                    Some(counterpart) => (Rank::ChangedFunction, old.tokens_of(*counterpart)),
                    None => (Rank::NewFunction, &[][..]),
                };
                variant.is_required = !Token::are_alike(before, new.tokens_of(index))
                    && !self.survey.has_moved_here(new, index);
                ranked.push((rank, variant));
            }
        }
    }

    fn add_undone_hunks(&self, deadline: Instant, ranked: &mut Vec<(Rank, Variant)>) {
        if self.comparison.has_same_code() {
            return;
        }
        let mut hunks = hunks(self.comparison, deadline);
        hunks.retain_mut(|hunk| self.join_move(hunk) && self.is_telling(hunk));
        if hunks.is_empty() {
            return;
        }
        if self.change.after.is_none() {
            ranked.push((Rank::Removal, undone_file(self.change, 1)));
            return;
        }
        if self.change.before.is_none() && !self.comparison.is_parsed {
            let line_count = self.comparison.new.line_count();
            ranked.push((Rank::Hunk, undone_file(self.change, line_count)));
            return;
        }
        let mut wider_undos = HashMap::new();
        for group in group_related(self.comparison, hunks) {
            let hunk = &group[0];
            let end = group[group.len() - 1].new.end;
            let around = self.kept_definition(hunk.owner);
            let undo_definition = wider_undos
                .entry(around)
                .or_insert_with(|| self.undo_definition(around));
            let rank = match hunk.owner {
                Owner::Removed(_) => Rank::Removal,
                _ => Rank::Hunk,
            };
            let function = self.function(hunk.owner);
            // A new function that can be blanked has no hunk by now.
            let kind = match hunk.owner {
                Owner::Added(_) if function.is_some() && group.len() == 1 => {
                    VariantKind::UndoneStub
                }
                _ => VariantKind::UndoneHunk,
            };
            let variant = Variant {
                path: self.change.path.clone(),
                lines: self.comparison.new.numbered(&(hunk.new.start..end)),
                kind,
                function,
                is_required: group.iter().any(|hunk| self.needs_test(hunk)),
                recipe: Recipe::Hunk {
                    old: Arc::clone(&self.comparison.old.blob),
                    new: Arc::clone(&self.comparison.new.blob),
                    undo: group
                        .iter()
                        .map(|each| each.undo(self.comparison))
                        .collect(),
                    undo_definition: undo_definition.clone(),
                },
            };
            ranked.push((rank, variant));
        }
    }

    /// A definition that moved within its file is a removal and an addition. This gives the
    /// addition the old text, and returns `false` for the removal.
    fn join_move(&self, hunk: &mut Hunk) -> bool {
        let Some(whole) = self.whole_definition(hunk.owner) else {
            return true;
        };
        if hunk.owner == Owner::Kept(0) {
            return true;
        }
        if hunk.old.is_empty() && hunk.new == whole.new {
            hunk.old = whole.old;
            return true;
        }
        !(hunk.new.is_empty() && hunk.old == whole.old)
    }

    /// The hunk that covers both versions of a kept definition.
    fn whole_definition(&self, owner: Owner) -> Option<Hunk> {
        let Comparison { old, new, .. } = self.comparison;
        let Owner::Kept(index) = owner else {
            return None;
        };
        Some(Hunk {
            old: old.lines_of(&old.outline.definitions[new.counterparts[index]?].range),
            new: new.lines_of(&new.outline.definitions[index].range),
            owner,
        })
    }

    /// The owner if it is on both sides, or else its container.
    fn kept_definition(&self, owner: Owner) -> Owner {
        let Comparison { old, new, .. } = self.comparison;
        Owner::Kept(match owner {
            Owner::Kept(index) => index,
            Owner::Added(index) => new.outline.definitions[index].parent,
            Owner::Removed(index) => {
                old.counterparts[old.outline.definitions[index].parent].unwrap_or(0)
            }
        })
    }

    fn undo_definition(&self, owner: Owner) -> Option<Arc<Splice>> {
        let whole = self.whole_definition(owner)?;
        Some(Arc::new(whole.undo(self.comparison)))
    }

    fn is_telling(&self, hunk: &Hunk) -> bool {
        let Comparison { old, new, .. } = self.comparison;
        let old_tokens = old.outline.tokens_in(&old.bytes_of(&hunk.old));
        let new_tokens = new.outline.tokens_in(&new.bytes_of(&hunk.new));
        if Token::are_same(old_tokens, new_tokens) {
            return false;
        }
        match hunk.owner {
            Owner::Kept(index) => !self.comparison.is_unchanged[index],
            Owner::Added(index) => !self.is_subsumed(index),
            Owner::Removed(index) => {
                !self.survey.has_moved_away(old, index) && !self.survey.is_orphan(old, index)
            }
        }
    }

    fn needs_test(&self, hunk: &Hunk) -> bool {
        let Comparison { old, new, .. } = self.comparison;
        let old_tokens = old.outline.tokens_in(&old.bytes_of(&hunk.old));
        let new_tokens = new.outline.tokens_in(&new.bytes_of(&hunk.new));
        !Token::are_alike(old_tokens, new_tokens)
            && match hunk.owner {
                Owner::Kept(_) if new_tokens.is_empty() => !self.survey.is_spent(old_tokens),
                Owner::Kept(_) => true,
                Owner::Added(index) => !self.survey.has_moved_here(new, index),
                Owner::Removed(_) => false,
            }
    }

    /// Undoing a new definition proves only that its name is used. Blanking says more of a
    /// function, and the variants of the code that uses it say more of a constant.
    fn is_subsumed(&self, index: usize) -> bool {
        let new = &self.comparison.new;
        let definitions = &new.outline.definitions;
        let definition = &definitions[index];
        match definition.kind {
            Kind::Type => true,
            Kind::Value => self.survey.is_used_by_new_code(new, index),
            _ => definitions[index..]
                .iter()
                .take_while(|member| member.range.start < definition.range.end)
                .any(|member| !member.blanks.is_empty()),
        }
    }

    fn function(&self, owner: Owner) -> Option<String> {
        let (outline, index) = match owner {
            Owner::Kept(index) | Owner::Added(index) => (&self.comparison.new.outline, index),
            Owner::Removed(index) => (&self.comparison.old.outline, index),
        };
        if outline.definitions[index].kind != Kind::Function {
            return None;
        }
        Some(outline.qualified_name(index))
    }
}
