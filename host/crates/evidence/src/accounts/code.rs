//! What the changed lines of one file of code need.

use std::collections::{HashMap, HashSet};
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
        styles: syntax::styles(path, &new.blob.bytes),
        variants,
    };
    let old_steps = Steps::new(syntax::steps(path, &old.blob.bytes).unwrap_or_default());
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
        if let Owner::Removed(index) = hunk.owner
            && (survey.has_moved_away(old, index) || survey.is_orphan(old, index))
        {
            continue;
        }
        let is_replaced = !new_code.is_empty() || !new.outline.declarations_in(&after).is_empty();
        if losses.has_any_in(old, &before, is_replaced) {
            found.push((place, Need::Reading(Reason::Removed)));
        }
        match hunk.owner {
            Owner::Removed(_) if !old_code.is_empty() => {
                found.push((place, Need::Reading(Reason::Removed)))
            }
            _ if new_code.is_empty() && !is_same_code => {
                let start = old_code.first().map_or(before.start, |token| token.start);
                let first = old_steps.starting_in(start..before.end).next();
                let offset = after.start;
                let step = match first {
                    None => file.step_around_removal(&hunk, offset),
                    Some(first) if old_steps.all[first].start == start => {
                        file.neighbour(&hunk, offset, column_of(old, start))
                    }
                    // A whole clause is gone, and nothing that is left runs just when it did.
                    Some(_) => None,
                };
                let need = match step {
                    Some(step) => file.run(vec![step], place),
                    None => Need::Notice(undoing(variants, place), Reason::NotNoticedIndependently),
                };
                found.push((place, need));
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
    styles: Vec<Range<usize>>,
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
            let is_style = self.styles.iter().any(|style| style.contains(&start));
            Some(Need::Reading(if is_style {
                Reason::Style
            } else {
                Reason::Incidental
            }))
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

    fn steps_inside_owner(&self, hunk: &Hunk) -> Option<Range<usize>> {
        let Owner::Kept(index) = hunk.owner else {
            return None;
        };
        self.steps_inside_function_at(self.new.outline.definitions[index].range.start)
    }

    /// The step of which the code that was removed at `offset` was a part.
    fn step_around_removal(&self, hunk: &Hunk, offset: usize) -> Option<usize> {
        let inside = self.steps_inside_owner(hunk)?;
        let around = self.steps.around(offset);
        // What lies in no step of a function is a part of its signature.
        around
            .filter(|step| inside.contains(step))
            .or(inside.clone().next())
    }

    /// A statement of the same block as the one that was removed at `offset`, and right beside it.
    fn neighbour(&self, hunk: &Hunk, offset: usize, indent: usize) -> Option<usize> {
        let mut steps = self.steps_inside_owner(hunk)?.rev();
        steps.find(|step| {
            let step = &self.steps.all[*step];
            let between = step.end.min(offset)..step.start.max(offset);
            (step.end <= offset || offset <= step.start)
                && column_of(self.new, step.start) == indent
                && self.new.outline.tokens_in(&between).is_empty()
        })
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
    /// The declarations of which the file has fewer. There are none where a compiler checks.
    fewer: HashSet<u64>,
    /// The words of the old file's code that the new one's lacks.
    gone_from_code: HashSet<u64>,
    words_left: HashSet<String>,
}

impl Losses {
    fn of(path: &str, Comparison { old, new, .. }: &Comparison) -> Self {
        let texts =
            |tokens: &[Token]| -> HashSet<u64> { tokens.iter().map(|it| it.text).collect() };
        let mut surplus: HashMap<u64, isize> = HashMap::new();
        for (side, sign) in [(old, 1), (new, -1)] {
            for declaration in &side.outline.declarations {
                *surplus.entry(declaration.text).or_default() += sign;
            }
        }
        surplus.retain(|_, count| *count > 0 && language_of(path).is_interpreted());
        Self {
            fewer: surplus.into_keys().collect(),
            gone_from_code: &texts(&old.outline.tokens) - &texts(&new.outline.tokens),
            words_left: text::words(&text::decode(&new.blob.bytes))
                .map(String::from)
                .collect(),
        }
    }

    /// Where other lines have their place, a declaration may only have been reworded.
    fn has_any_in(&self, old: &Side, bytes: &Range<usize>, is_replaced: bool) -> bool {
        let is_lost = |declaration: &Token| {
            let bytes = old.bytes_of(&old.lines_of(&(declaration.start..declaration.start + 1)));
            let line = text::decode(&old.blob.bytes[bytes.clone()]);
            let words: Vec<&str> = text::words(&line).collect();
            let has_served =
                |word: &&str| self.gone_from_code.contains(&syntax::hash(word.as_bytes()));
            let is_reworded = is_replaced
                && (!old.outline.tokens_in(&bytes).is_empty()
                    || words.iter().all(|it| self.words_left.contains(*it)));
            self.fewer.contains(&declaration.text)
                && !matches!(line.trim(), "pass" | "return" | "return None")
                && !words.is_empty()
                && !words.iter().any(has_served)
                && !is_reworded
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
