//! What must be known of all changed files to tell a removal from a move or from tidying up.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::comparison::{Comparison, Side};
use languages::syntax::{Token, hash};

/// In tokens, as in `let items = [];`.
const LONGEST_PLAIN_ASSIGNMENT: usize = 6;

#[derive(Default)]
pub struct Survey {
    added_definitions: HashSet<u64>,
    removed_definitions: HashSet<u64>,
    /// How often each token occurs in the changed files.
    old_uses: HashMap<u64, usize>,
    new_uses: HashMap<u64, usize>,
}

impl Survey {
    pub fn of<'a>(files: impl Iterator<Item = &'a Comparison>) -> Self {
        let mut survey = Self::default();
        for Comparison { old, new, .. } in files {
            for token in &old.outline.tokens {
                *survey.old_uses.entry(token.text).or_default() += 1;
            }
            for token in &new.outline.tokens {
                *survey.new_uses.entry(token.text).or_default() += 1;
            }
            survey
                .added_definitions
                .extend(unmatched(new).map(|index| identity(new, index)));
            survey
                .removed_definitions
                .extend(unmatched(old).map(|index| identity(old, index)));
        }
        survey
    }

    /// Whether a removed definition lives on in another place.
    pub fn has_moved_away(&self, old: &Side, index: usize) -> bool {
        self.added_definitions.contains(&identity(old, index))
    }

    pub fn has_moved_here(&self, new: &Side, index: usize) -> bool {
        self.removed_definitions.contains(&identity(new, index))
    }

    /// Whether a removed definition was a private one whose last use the change took away.
    pub fn is_orphan(&self, old: &Side, index: usize) -> bool {
        !old.outline.definitions[index].is_public
            && is_used_elsewhere(old, index, &self.old_uses)
            && !self.new_uses.contains_key(&name_token(old, index))
    }

    /// Whether removed code only gave a plain value to a variable whose last use the change took away.
    pub fn is_spent(&self, removed: &[Token]) -> bool {
        let is = |token: &Token, text: &str| token.text == hash(text.as_bytes());
        let assigns = |token: &Token| is(token, "=") || is(token, ":=");
        let Some(place @ 1..) = removed.iter().position(assigns) else {
            return false;
        };
        let name = removed[place - 1].text;
        removed.len() <= LONGEST_PLAIN_ASSIGNMENT
            && !removed.iter().any(|token| is(token, "(") || is(token, "."))
            && self.old_uses.get(&name).is_some_and(|uses| *uses > 1)
            && !self.new_uses.contains_key(&name)
    }

    /// Whether new code uses an added definition, and no old code can depend on it.
    pub fn is_used_by_new_code(&self, new: &Side, index: usize) -> bool {
        is_used_elsewhere(new, index, &self.new_uses)
            && !self.old_uses.contains_key(&name_token(new, index))
    }
}

/// The definitions that the other side lacks.
pub fn unmatched(side: &Side) -> impl Iterator<Item = usize> {
    (0..side.counterparts.len()).filter(|index| side.counterparts[*index].is_none())
}

fn identity(side: &Side, index: usize) -> u64 {
    fingerprint(side, index) ^ name_token(side, index)
}

fn name_token(side: &Side, index: usize) -> u64 {
    hash(side.outline.definitions[index].own_name().as_bytes())
}

fn is_used_elsewhere(side: &Side, index: usize, uses: &HashMap<u64, usize>) -> bool {
    let name = name_token(side, index);
    let tokens = side.tokens_of(index);
    let own = tokens.iter().filter(|token| token.text == name).count();
    uses.get(&name).is_some_and(|all| *all > own)
}

/// A hash of a definition's code without its name.
pub fn fingerprint(side: &Side, index: usize) -> u64 {
    let name = name_token(side, index);
    let mut hasher = DefaultHasher::new();
    for token in side.tokens_of(index) {
        if token.text != name {
            token.text.hash(&mut hasher);
        }
    }
    hasher.finish()
}
