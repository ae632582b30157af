//! What the changed lines of one file of code need.

use std::collections::HashSet;
use std::ops::Range;

use super::ledger::Need;
use super::unproven::Reason;
use crate::variants::comparison::{Comparison, Side};
use crate::variants::hunks::{Hunk, Owner, hunks};
use crate::variants::survey::Survey;
use crate::variants::{Variant, VariantKind};
use base::{diff, text};
use languages::ecosystems::language_of;
use languages::syntax::{self, Token};

/// The variants of the file, each with its number.
pub type Numbered<'a> = [(usize, &'a Variant)];

/// Lines are counted from 1. A harmless one is left out.
pub fn needs(
    path: &str,
    comparison: &Comparison,
    survey: &Survey,
    variants: &Numbered,
) -> Vec<(usize, Need)> {
    let Comparison { old, new, .. } = comparison;
    let steps = syntax::steps(path, &new.blob.bytes).filter(|_| comparison.is_parsed);
    let file = File {
        new,
        is_parsed: steps.is_some(),
        steps: Steps::new(steps.unwrap_or_default()),
        variants,
    };
    let old_steps = syntax::steps(path, &old.blob.bytes).unwrap_or_default();
    let old_steps: Vec<usize> = old_steps.iter().map(|step| step.start).collect();
    let losses = Losses::of(path, comparison);
    let mut found = Vec::new();
    for hunk in hunks(comparison, diff::deadline()) {
        let (before, after) = (old.bytes_of(&hunk.old), new.bytes_of(&hunk.new));
        let (old_code, new_code) = (
            old.outline.tokens_in(&before),
            new.outline.tokens_in(&after),
        );
        let is_same_code = Token::are_same(old_code, new_code);
        let place = *new.numbered(&hunk.new).start();
        match hunk.owner {
            Owner::Removed(index)
                if survey.has_moved_away(old, index) || survey.is_orphan(old, index) => {}
            Owner::Removed(_) if !old_code.is_empty() => {
                found.push((place, Need::Reading(Reason::Removed)))
            }
            _ if new_code.is_empty() && !is_same_code => {
                let start = old_code.first().map(|token| token.start);
                let statement = start.filter(|start| old_steps.binary_search(start).is_ok());
                let indent = statement.map(|start| column_of(old, start));
                found.push((place, file.of_removal(&hunk, place, indent)));
            }
            _ if is_same_code
                && new.outline.declarations_in(&after).is_empty()
                && losses.has_any_in(old, &before) =>
            {
                found.push((place, Need::Reading(Reason::Removed)));
            }
            _ if is_same_code
                && Token::are_same(
                    old.outline.declarations_in(&before),
                    new.outline.declarations_in(&after),
                ) => {}
            _ => {
                for index in hunk.new {
                    found.extend(
                        file.of_line(index, is_same_code)
                            .map(|need| (index + 1, need)),
                    );
                }
            }
        }
    }
    found
}

/// The numbers of the variants that undo this line.
pub fn undoing(variants: &Numbered, line: usize) -> Vec<usize> {
    let undoes = |it: &Variant| it.kind != VariantKind::BlankedFunction && it.lines.contains(&line);
    variants
        .iter()
        .filter(|(_, it)| undoes(it))
        .map(|(number, _)| *number)
        .collect()
}

struct File<'a> {
    new: &'a Side,
    is_parsed: bool,
    steps: Steps,
    variants: &'a Numbered<'a>,
}

impl File<'_> {
    /// With `only_declares`, it is enough that the line is loaded.
    fn of_line(&self, index: usize, only_declares: bool) -> Option<Need> {
        let (outline, bytes) = (&self.new.outline, self.new.bytes_of(&(index..index + 1)));
        let code = outline.tokens_in(&bytes);
        let start = code
            .first()
            .or(outline.declarations_in(&bytes).first())?
            .start;
        if syntax::states_version(&text::decode(&self.new.blob.bytes[bytes.clone()]))
            && code.iter().all(|it| it.is_incidental)
        {
            return None;
        }
        let steps = match only_declares || code.is_empty() {
            true => Vec::from_iter(self.steps.around(start)),
            false => self.steps_of(start, &bytes),
        };
        if !steps.is_empty() {
            return Some(self.run(steps, index + 1));
        }
        let undoing = undoing(self.variants, index + 1);
        if code.iter().any(|token| token.is_incidental) {
            Some(Need::Reading(Reason::Style))
        } else if !undoing.is_empty() && !code.is_empty() {
            Some(Need::Notice(undoing, Reason::NotNoticedIndependently))
        } else if self.is_parsed {
            // The compiler has checked it, and the code that uses it has an account of its own.
            None
        } else {
            let any = self.variants.iter().map(|(number, _)| *number);
            Some(Need::Notice(any.collect(), Reason::NotNoticedIndependently))
        }
    }

    /// The steps that have to run for all of a line to have run. Its code begins at `start`.
    fn steps_of(&self, start: usize, line: &Range<usize>) -> Vec<usize> {
        let steps = &self.steps;
        let around = steps.around(start);
        let mut found = Vec::from_iter(around);
        found.extend(steps.starting_in(start..line.end));
        // The head of a clause, such as `except`, counts with what follows it.
        if steps.starting_in(line.clone()).is_empty()
            && let Some(next) = steps.starting_in(line.end..usize::MAX).next()
            && around.is_some_and(|around| steps.parents[next] == Some(around))
            && self
                .new
                .outline
                .tokens_in(&(line.end..steps.all[next].start))
                .is_empty()
        {
            found.push(next);
        }
        // A signature counts with the start of its function.
        if let Some(mut inside) = self.steps_inside_function_at(start)
            && around.is_none_or(|around| !inside.contains(&around))
        {
            found.extend(inside.next());
        }
        found
    }

    fn steps_inside_function_at(&self, offset: usize) -> Option<Range<usize>> {
        let range = &self.new.outline.definitions[self.new.function_at(offset)?].range;
        Some(self.steps.starting_in(range.start + 1..range.end))
    }

    /// A statement that was removed would have run with its neighbours, which have its `indent`. Anything
    /// else was a part of the step around it.
    fn of_removal(&self, hunk: &Hunk, line: usize, indent: Option<usize>) -> Need {
        let offset = self.new.bytes_of(&hunk.new).start;
        let inside = match hunk.owner {
            Owner::Kept(index) => {
                self.steps_inside_function_at(self.new.outline.definitions[index].range.start)
            }
            _ => None,
        };
        let step = inside.and_then(|inside| {
            let next = self
                .steps
                .starting_in(offset..usize::MAX)
                .start
                .clamp(inside.start, inside.end);
            let Some(indent) = indent else {
                let around = self
                    .steps
                    .around(offset)
                    .filter(|step| inside.contains(step));
                return around.or(inside.clone().next());
            };
            let column = |step: &usize| column_of(self.new, self.steps.all[*step].start);
            let following =
                Some(next).filter(|step| inside.contains(step) && column(step) == indent);
            following.or((inside.start..next)
                .rev()
                .find(|step| column(step) <= indent)
                .filter(|step| column(step) == indent))
        });
        match step {
            Some(step) => self.run(vec![step], line),
            None => Need::Notice(
                undoing(self.variants, line),
                Reason::NotNoticedIndependently,
            ),
        }
    }

    fn run(&self, steps: Vec<usize>, line: usize) -> Need {
        // A test that notices a function has run it as far as its first branch.
        let is_before_any_branch = |step: &usize| {
            let inside = self.steps_inside_function_at(self.steps.all[*step].start);
            let first = inside.map_or(*step, |inside| inside.start.min(*step));
            let level = self.steps.parents[first];
            (first..=*step).all(|earlier| self.steps.parents[earlier] == level)
        };
        let mut stand_ins = Vec::new();
        if steps.iter().all(is_before_any_branch) {
            let covering = self
                .variants
                .iter()
                .filter(|(_, it)| it.lines.contains(&line));
            stand_ins.extend(covering.map(|(number, _)| *number).take(1));
        }
        let steps = steps
            .iter()
            .map(|step| self.steps.all[*step].clone())
            .collect();
        Need::Run { steps, stand_ins }
    }
}

fn column_of(side: &Side, offset: usize) -> usize {
    offset - side.line_starts[side.lines_of(&(offset..offset + 1)).start]
}

/// Tells a declaration that was there for its own sake, such as a field or an import that registers
/// something, from one that only served code which is gone too.
struct Losses {
    /// Where no compiler checks, the declarations that the file still has.
    kept: Option<HashSet<u64>>,
    words_gone: HashSet<u64>,
}

impl Losses {
    fn of(path: &str, Comparison { old, new, .. }: &Comparison) -> Self {
        let texts =
            |tokens: &[Token]| -> HashSet<u64> { tokens.iter().map(|it| it.text).collect() };
        Self {
            kept: language_of(path)
                .is_interpreted()
                .then(|| texts(&new.outline.declarations)),
            words_gone: &texts(&old.outline.tokens) - &texts(&new.outline.tokens),
        }
    }

    fn has_any_in(&self, old: &Side, bytes: &Range<usize>) -> bool {
        let is_lost = |declaration: &Token| {
            let line = old.bytes_of(&old.lines_of(&(declaration.start..declaration.start + 1)));
            let line = text::decode(&old.blob.bytes[line]);
            let has_served = |word: &str| self.words_gone.contains(&syntax::hash(word.as_bytes()));
            self.kept
                .as_ref()
                .is_some_and(|kept| !kept.contains(&declaration.text))
                && !matches!(line.trim(), "pass" | "return" | "return None")
                && text::words(&line).next().is_some()
                && !text::words(&line).any(has_served)
        };
        old.outline.declarations_in(bytes).iter().any(is_lost)
    }
}

/// A step is known by its place in `all`.
struct Steps {
    all: Vec<Range<usize>>,
    parents: Vec<Option<usize>>,
}

impl Steps {
    fn new(all: Vec<Range<usize>>) -> Self {
        let (mut parents, mut open) = (Vec::new(), Vec::<usize>::new());
        for (index, step) in all.iter().enumerate() {
            while open.pop_if(|outer| all[*outer].end <= step.start).is_some() {}
            parents.push(open.last().copied());
            open.push(index);
        }
        Self { all, parents }
    }

    fn starting_in(&self, bytes: Range<usize>) -> Range<usize> {
        let count_before = |offset| self.all.partition_point(|step| step.start < offset);
        count_before(bytes.start)..count_before(bytes.end)
    }

    /// The innermost step that holds this byte.
    fn around(&self, offset: usize) -> Option<usize> {
        let mut step = self.starting_in(0..offset + 1).next_back()?;
        while self.all[step].end <= offset {
            step = self.parents[step]?;
        }
        Some(step)
    }
}
