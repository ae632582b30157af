//! Two versions of a file, with each definition matched to its counterpart.

use std::collections::{HashMap, VecDeque};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::variant::{Recipe, Variant, VariantKind};
use base::Change;
use base::workspace::Blob;
use languages::syntax::{Kind, Outline, Token};

/// A larger file is one hunk.
const MAX_COMPARED_BYTES: usize = 8 << 20;

/// One version of a file. A file that is not there is an empty one.
pub struct Side {
    pub blob: Arc<Blob>,
    pub outline: Outline,
    /// The offset at which each line starts, and last the length of the file.
    pub line_starts: Vec<usize>,
    /// For each definition, its index on the other side.
    pub counterparts: Vec<Option<usize>>,
}

impl Side {
    pub fn new(blob: Blob, outline: Outline) -> Self {
        let mut line_starts = vec![0];
        let mut offset = 0;
        for line in blob.bytes.split_inclusive(|byte| *byte == b'\n') {
            offset += line.len();
            line_starts.push(offset);
        }
        Self {
            blob: Arc::new(blob),
            counterparts: vec![None; outline.definitions.len()],
            outline,
            line_starts,
        }
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len() - 1
    }

    /// The lines, counted from 0, that a range of bytes touches.
    pub fn lines_of(&self, bytes: &Range<usize>) -> Range<usize> {
        let first = self
            .line_starts
            .partition_point(|start| *start <= bytes.start)
            - 1;
        first..self.line_starts.partition_point(|start| *start < bytes.end)
    }

    pub fn bytes_of(&self, lines: &Range<usize>) -> Range<usize> {
        self.line_starts[lines.start]..self.line_starts[lines.end]
    }

    /// The same lines as people count them. An empty range gives the line that follows it.
    pub fn numbered(&self, lines: &Range<usize>) -> RangeInclusive<usize> {
        let first = (lines.start + 1).min(self.line_count().max(1));
        first..=lines.end.max(first)
    }

    pub fn tokens_of(&self, definition: usize) -> &[Token] {
        self.outline
            .tokens_in(&self.outline.definitions[definition].range)
    }

    /// The innermost function that holds this byte.
    pub fn function_at(&self, offset: usize) -> Option<usize> {
        let definitions = &self.outline.definitions;
        let mut index = definitions.partition_point(|it| it.range.start <= offset) - 1;
        while index != 0 && !definitions[index].range.contains(&offset) {
            index = definitions[index].parent;
        }
        (definitions[index].kind == Kind::Function).then_some(index)
    }

    /// The variant that blanks a definition, if it is a function that can be blanked.
    pub fn blanked(&self, path: &str, index: usize) -> Option<Variant> {
        let definition = &self.outline.definitions[index];
        if definition.blanks.is_empty() {
            return None;
        }
        // The lines start with the code, since doc comments can be long.
        let start = self.tokens_of(index).first()?.start;
        Some(Variant {
            path: path.to_owned(),
            lines: self.numbered(&self.lines_of(&(start..definition.range.end))),
            kind: VariantKind::BlankedFunction,
            function: Some(self.outline.qualified_name(index)),
            is_required: true,
            recipe: Recipe::Edits {
                new: Arc::clone(&self.blob),
                choices: definition.blanks.clone(),
            },
        })
    }
}

pub struct Comparison {
    pub old: Side,
    pub new: Side,
    pub is_parsed: bool,
    /// For each new definition, whether its counterpart has the same code.
    pub is_unchanged: Vec<bool>,
}

impl Comparison {
    /// `None` means that a version is binary, a symlink or too large.
    pub fn of(change: &Change) -> Option<Self> {
        let old = text_or_empty(change.before.as_ref())?;
        let new = text_or_empty(change.after.as_ref())?;
        let parsed =
            Outline::parse(&change.path, &old.bytes).zip(Outline::parse(&change.path, &new.bytes));
        let is_parsed = parsed.is_some();
        let (old_outline, new_outline) = parsed.unwrap_or_else(|| {
            (
                Outline::plain(&change.path, &old.bytes),
                Outline::plain(&change.path, &new.bytes),
            )
        });
        let mut old = Side::new(old, old_outline);
        let mut new = Side::new(new, new_outline);
        match_definitions(&mut old, &mut new);
        let mut is_unchanged = Vec::new();
        for (index, counterpart) in new.counterparts.iter().enumerate() {
            is_unchanged.push(counterpart.is_some_and(|counterpart| {
                Token::are_same(old.tokens_of(counterpart), new.tokens_of(index))
            }));
        }
        Some(Self {
            old,
            new,
            is_parsed,
            is_unchanged,
        })
    }

    pub fn has_same_code(&self) -> bool {
        Token::are_same(&self.old.outline.tokens, &self.new.outline.tokens)
    }
}

fn text_or_empty(blob: Option<&Blob>) -> Option<Blob> {
    match blob {
        Some(blob) if is_text(blob) && blob.bytes.len() <= MAX_COMPARED_BYTES => Some(blob.clone()),
        Some(_) => None,
        None => Some(Blob {
            bytes: Default::default(),
            mode: 0o644,
        }),
    }
}

/// Matches the members of each pair of containers, starting with the files.
fn match_definitions(old: &mut Side, new: &mut Side) {
    let old_members = members(&old.outline);
    let new_members = members(&new.outline);
    old.counterparts[0] = Some(0);
    new.counterparts[0] = Some(0);
    // A container comes before its members, so it has its match by the time of its turn.
    for (container, members) in new_members.iter().enumerate() {
        let Some(old_container) = new.counterparts[container] else {
            continue;
        };
        for is_strict in [true, false] {
            let mut unmatched: HashMap<_, VecDeque<usize>> = HashMap::new();
            for &index in &old_members[old_container] {
                if old.counterparts[index].is_none() {
                    let key = key(&old.outline, index, is_strict);
                    unmatched.entry(key).or_default().push_back(index);
                }
            }
            for &index in members {
                let key = key(&new.outline, index, is_strict);
                if new.counterparts[index].is_none()
                    && let Some(counterpart) = unmatched.get_mut(&key).and_then(VecDeque::pop_front)
                {
                    new.counterparts[index] = Some(counterpart);
                    old.counterparts[counterpart] = Some(index);
                }
            }
        }
    }
}

fn members(outline: &Outline) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); outline.definitions.len()];
    for (index, definition) in outline.definitions.iter().enumerate().skip(1) {
        members[definition.parent].push(index);
    }
    members
}

/// Overloads share a name, and so do `impl` blocks. A strict key tells them apart by their
/// signatures and their first members.
fn key(outline: &Outline, index: usize, is_strict: bool) -> (bool, Vec<&str>) {
    let definition = &outline.definitions[index];
    let mut words = vec![definition.name.as_str()];
    if is_strict {
        words.push(&definition.signature);
        if let Some(member) = outline.definitions.get(index + 1)
            && member.parent == index
        {
            words.push(&member.name);
        }
    }
    (definition.kind == Kind::Test, words)
}

pub fn is_text(blob: &Blob) -> bool {
    const SYMLINK_MODE: u32 = 0o120000;
    blob.mode != SYMLINK_MODE && !blob.bytes.contains(&0)
}
