//! Dependencies, ignore rules and text that are gone.

use std::collections::{BTreeSet, HashMap};

use globset::{GlobBuilder, GlobSetBuilder};

use super::{listed, removed};
use crate::assessment::Doubt;
use base::workspace::Blob;
use base::{Change, ChangeSet, diff, text};
use languages::ecosystems::{FileKind, dependencies_in, kind_of, names_dependencies};

/// A document with fewer words is soon written again.
const LEAST_WORDS: usize = 10;

pub fn find(changes: &ChangeSet) -> Vec<Doubt> {
    let mut doubts = dependencies(changes);
    doubts.extend(changes.iter().filter_map(ignore_rules));
    doubts.extend(documents(changes));
    doubts
}

fn text_of(file: &Option<Blob>) -> String {
    text::decode(diff::bytes(file))
}

fn dependencies(changes: &ChangeSet) -> Vec<Doubt> {
    let named = |change: &Change, file| dependencies_in(&change.path, &text_of(file));
    let manifests = || changes.iter().filter(|it| names_dependencies(&it.path));
    let now: BTreeSet<String> = manifests().flat_map(|it| named(it, &it.after)).collect();
    let mut doubts = Vec::new();
    for change in manifests() {
        let lost = &named(change, &change.before) - &now;
        if !lost.is_empty() {
            doubts.push(removed(format!("the dependency on {}", listed(lost))).at_change(change));
        }
    }
    doubts
}

fn ignore_rules(change: &Change) -> Option<Doubt> {
    let name = change.path.rsplit('/').next()?;
    if !name.starts_with('.') || !name.ends_with("ignore") {
        return None;
    }
    let rules = |file| -> BTreeSet<String> {
        let text = text_of(file);
        let lines = text.lines().map(|line| line.trim().trim_matches('/'));
        lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(String::from)
            .collect()
    };
    let now = rules(&change.after);
    let mut lost = &rules(&change.before) - &now;
    // A wider rule may have taken its place.
    let mut wider = GlobSetBuilder::new();
    for rule in &now {
        if let Ok(glob) = GlobBuilder::new(rule).literal_separator(true).build() {
            wider.add(glob);
        }
    }
    let wider = wider.build().unwrap_or_default();
    lost.retain(|rule| rule.starts_with('!') || !wider.is_match(rule.replace('*', "x")));
    (!lost.is_empty()).then(|| removed(format!("the rule for {}", listed(lost))).at_change(change))
}

/// The documents and settings of which most is gone. Words that have moved to another file are not.
fn documents(changes: &ChangeSet) -> Vec<Doubt> {
    let is_text = |change: &&Change| {
        let kinds = [
            FileKind::Document,
            FileKind::Settings,
            FileKind::Housekeeping,
            FileKind::Style,
        ];
        kinds.contains(&kind_of(change)) && !diff::is_binary(diff::bytes(&change.before))
    };
    let files: Vec<_> = (changes.iter().filter(is_text))
        .map(|it| (it, text_of(&it.before), text_of(&it.after)))
        .collect();
    let mut now: HashMap<&str, usize> = HashMap::new();
    for word in files.iter().flat_map(|(_, _, after)| text::words(after)) {
        *now.entry(word).or_default() += 1;
    }
    let mut doubts = Vec::new();
    for (change, before, _) in &files {
        let (mut all, mut lost) = (0, 0);
        for word in text::words(before) {
            all += 1;
            match now.get_mut(word).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => lost += 1,
            }
        }
        if all >= LEAST_WORDS && 2 * lost > all && ignore_rules(change).is_none() {
            doubts.push(removed("most of this file".to_owned()).at_change(change));
        }
    }
    doubts
}
