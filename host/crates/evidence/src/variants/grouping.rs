//! Joins the hunks of a function that are halves of one change. Undoing such a half either proves
//! only that a name is used, or changes nothing.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::comparison::{Comparison, Side};
use super::hunks::{Hunk, Owner};
use languages::syntax::{Kind, hash};

/// Shorter lines, such as `} else {`, recur by chance.
const MIN_TOKENS_OF_MOVED_LINE: usize = 4;

/// What a hunk can have in common with another of its function.
#[derive(PartialEq, Eq, Hash)]
enum Link {
    Variable(u64),
    AddedLine(Vec<u64>),
    RemovedLine(Vec<u64>),
}

/// A hunk joins an earlier one if it uses a variable that that one introduces, if a line moved
/// from one to the other, or if only an `if` parts them, as it does a value and the branch on it.
pub fn group_related(comparison: &Comparison, hunks: Vec<Hunk>) -> Vec<Vec<Hunk>> {
    let Comparison { old, new, .. } = comparison;
    let mut groups: Vec<Vec<Hunk>> = Vec::new();
    let mut old_names: HashMap<usize, HashSet<u64>> = HashMap::new();
    let mut group_of_link: HashMap<_, usize> = HashMap::new();
    let mut previous: Option<(Owner, usize, usize)> = None;
    for hunk in hunks {
        let mut group = groups.len();
        if let Owner::Kept(function) = hunk.owner
            && new.outline.definitions[function].kind == Kind::Function
            && let Some(counterpart) = new.counterparts[function]
        {
            let known = old_names.entry(function).or_insert_with(|| {
                let tokens = old.tokens_of(counterpart);
                tokens.iter().map(|token| token.text).collect()
            });
            let earlier = sought_links(comparison, &hunk)
                .into_iter()
                .find_map(|link| group_of_link.get(&(function, link)));
            let neighbour = previous
                .filter(|(owner, end, _)| {
                    *owner == hunk.owner && hunk.new.start == end + 1 && is_condition(new, *end)
                })
                .map(|(.., group)| group);
            group = earlier.copied().or(neighbour).unwrap_or(group);
            if let Some(other) = neighbour.filter(|other| *other != group) {
                let members = std::mem::take(&mut groups[other]);
                groups[group].extend(members);
                groups[group].sort_by_key(|member| member.new.start);
                for joined in group_of_link.values_mut().filter(|each| **each == other) {
                    *joined = group;
                }
            }
            for link in offered_links(comparison, &hunk, known) {
                group_of_link.insert((function, link), group);
            }
        }
        previous = Some((hunk.owner, hunk.new.end, group));
        match groups.get_mut(group) {
            Some(members) => members.push(hunk),
            None => groups.push(vec![hunk]),
        }
    }
    groups.retain(|members| !members.is_empty());
    groups
}

fn is_condition(side: &Side, line: usize) -> bool {
    let tokens = side.outline.tokens_in(&side.bytes_of(&(line..line + 1)));
    tokens
        .first()
        .is_some_and(|token| token.text == hash(b"if"))
}

fn offered_links(comparison: &Comparison, hunk: &Hunk, old_names: &HashSet<u64>) -> Vec<Link> {
    let Comparison { old, new, .. } = comparison;
    let assignments = [hash(b"="), hash(b":=")];
    let mut links = Vec::new();
    for pair in new.outline.tokens_in(&new.bytes_of(&hunk.new)).windows(2) {
        if assignments.contains(&pair[1].text) && !old_names.contains(&pair[0].text) {
            links.push(Link::Variable(pair[0].text));
        }
    }
    links.extend(long_lines(new, &hunk.new).map(Link::AddedLine));
    links.extend(long_lines(old, &hunk.old).map(Link::RemovedLine));
    links
}

fn sought_links(comparison: &Comparison, hunk: &Hunk) -> Vec<Link> {
    let Comparison { old, new, .. } = comparison;
    let mut links = Vec::new();
    for token in new.outline.tokens_in(&new.bytes_of(&hunk.new)) {
        links.push(Link::Variable(token.text));
    }
    links.extend(long_lines(new, &hunk.new).map(Link::RemovedLine));
    links.extend(long_lines(old, &hunk.old).map(Link::AddedLine));
    links
}

fn long_lines(side: &Side, lines: &Range<usize>) -> impl Iterator<Item = Vec<u64>> {
    lines
        .clone()
        .map(|line| side.outline.tokens_in(&side.bytes_of(&(line..line + 1))))
        .filter(|tokens| tokens.len() >= MIN_TOKENS_OF_MOVED_LINE)
        .map(|tokens| tokens.iter().map(|token| token.text).collect())
}
