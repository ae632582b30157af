//! What must be known of all changed files to tell a removal from a move or from tidying up.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::comparison::{Comparison, Side};
use base::Change;
use languages::syntax::hash;

#[derive(Default)]
pub struct Survey {
    added_files: HashSet<u64>,
    added_definitions: HashSet<u64>,
    /// How often each token occurs in the changed files.
    old_uses: HashMap<u64, usize>,
    new_uses: HashMap<u64, usize>,
}

impl Survey {
    pub fn of(files: &[(&Change, Option<Comparison>)]) -> Self {
        let mut survey = Self::default();
        for (change, comparison) in files {
            if let (None, Some(added)) = (&change.before, &change.after) {
                survey.added_files.insert(hash(&added.bytes));
            }
            let Some(Comparison { old, new, .. }) = comparison else {
                continue;
            };
            for token in &old.outline.tokens {
                *survey.old_uses.entry(token.text).or_default() += 1;
            }
            for token in &new.outline.tokens {
                *survey.new_uses.entry(token.text).or_default() += 1;
            }
            for (index, counterpart) in new.counterparts.iter().enumerate() {
                if counterpart.is_none() {
                    survey.added_definitions.insert(fingerprint(new, index));
                }
            }
        }
        survey
    }

    pub fn was_moved(&self, change: &Change) -> bool {
        match (&change.before, &change.after) {
            (Some(removed), None) => self.added_files.contains(&hash(&removed.bytes)),
            _ => false,
        }
    }

    /// Whether a removed definition lives on under another name or in another file, or was a
    /// private one whose last use the change took away.
    pub fn explains_removal(&self, old: &Side, index: usize) -> bool {
        let is_orphan = !old.outline.definitions[index].is_public
            && is_used_elsewhere(old, index, &self.old_uses)
            && !self.new_uses.contains_key(&name_token(old, index));
        is_orphan || self.added_definitions.contains(&fingerprint(old, index))
    }

    /// Whether new code uses an added definition, and no old code can depend on it.
    pub fn is_used_by_new_code(&self, new: &Side, index: usize) -> bool {
        is_used_elsewhere(new, index, &self.new_uses)
            && !self.old_uses.contains_key(&name_token(new, index))
    }
}

fn name_token(side: &Side, index: usize) -> u64 {
    let name = &side.outline.definitions[index].name;
    hash(name.rsplit('.').next().unwrap_or_default().as_bytes())
}

fn is_used_elsewhere(side: &Side, index: usize, uses: &HashMap<u64, usize>) -> bool {
    let name = name_token(side, index);
    let tokens = side.tokens_of(index);
    let own = tokens.iter().filter(|token| token.text == name).count();
    uses.get(&name).is_some_and(|all| *all > own)
}

/// A hash of a definition's code without its name.
fn fingerprint(side: &Side, index: usize) -> u64 {
    let name = name_token(side, index);
    let mut hasher = DefaultHasher::new();
    for token in side.tokens_of(index) {
        if token.text != name {
            token.text.hash(&mut hasher);
        }
    }
    hasher.finish()
}
