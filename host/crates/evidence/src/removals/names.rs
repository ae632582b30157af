//! Definitions and imports that are gone.

use std::collections::BTreeSet;

use super::{Removals, listed, removed};
use crate::assessment::Doubt;
use crate::lab::Lab;
use crate::variants::comparison::{Comparison, Side};
use crate::variants::hunks::{Owner, hunks};
use crate::variants::renames::Renaming;
use crate::variants::survey::{Survey, unmatched};
use base::workspace::Blob;
use base::{Change, ChangeSet, diff, text};
use languages::ecosystems::{FileKind, kind_of, language_of};
use languages::syntax::{Borrowed, Kind, Names};

/// A name that a file no longer has.
struct Gone {
    path: String,
    name: String,
    is_member: bool,
}

impl Gone {
    fn of(path: &str, old: &Side, index: usize) -> Self {
        let definition = &old.outline.definitions[index];
        Self {
            path: path.to_owned(),
            name: definition
                .name
                .rsplit('.')
                .next()
                .unwrap_or_default()
                .to_owned(),
            is_member: definition.parent != 0,
        }
    }
}

pub fn find(changes: &ChangeSet, renaming: &Renaming, lab: &dyn Lab) -> Removals {
    let mut gone = Vec::new();
    for it in &renaming.renamed {
        let (path, name) = (it.path.clone(), it.from.clone());
        gone.push(Gone {
            path,
            name,
            is_member: it.is_member,
        });
    }
    for (to, from) in &renaming.moved {
        let old = changes.find(from).and_then(Comparison::of);
        if let Some(Comparison { old, .. }) = old.filter(|_| module_of(to) != module_of(from)) {
            gone.extend(unmatched(&old).map(|index| Gone::of(from, &old, index)));
        }
    }
    let unasked = definitions(&renaming.rest, &mut gone);
    let mut still_used: Vec<Doubt> = changes.iter().flat_map(unbound_names).collect();
    still_used.extend(uses_elsewhere(&gone, changes, lab));
    Removals {
        unasked,
        still_used,
    }
}

/// The doubts about public ones. All that are removed go into `gone`.
fn definitions(changes: &ChangeSet, gone: &mut Vec<Gone>) -> Vec<Doubt> {
    let code = changes.iter().filter(|it| kind_of(it) == FileKind::Source);
    let files: Vec<_> = code
        .filter_map(|it| Some((it, Comparison::of(it)?)))
        .collect();
    let survey = Survey::of(files.iter().map(|(_, comparison)| comparison));
    let sides = files.iter().map(|(_, it)| &it.new);
    // One that turns up elsewhere under its name has moved, and has been edited on the way.
    let added: BTreeSet<&str> = sides
        .flat_map(|new| unmatched(new).map(|index| new.outline.definitions[index].name.as_str()))
        .collect();
    let mut doubts = Vec::new();
    for (change, comparison) in &files {
        let old = &comparison.old;
        if change.after.is_none() && !comparison.is_parsed && !old.outline.tokens.is_empty() {
            doubts.push(removed("this file".to_owned()).at_change(change));
        }
        let mut public = Vec::new();
        for index in unmatched(old) {
            let definition = &old.outline.definitions[index];
            if old.counterparts[definition.parent].is_none() || definition.kind == Kind::Test {
                continue;
            }
            let is_called = matches!(
                definition.kind,
                Kind::Function | Kind::Container | Kind::Type
            );
            let has_moved = survey.has_moved_away(old, index) || added.contains(&*definition.name);
            let is_stub = old.tokens_of(index).iter().all(|token| token.is_incidental);
            // An overload, or a member that a class now inherits, leaves its name behind.
            let is_left = comparison.new.outline.definitions.iter().any(|it| {
                it.name == definition.name && Some(it.parent) == old.counterparts[definition.parent]
            });
            if !(is_left || has_moved && definition.parent != 0) {
                gone.push(Gone::of(&change.path, old, index));
            }
            let container = &old.outline.definitions[definition.parent];
            if definition.is_public
                && container.is_public
                && is_called
                && !has_moved
                && !is_stub
                && !is_left
            {
                public.push(index);
            }
        }
        if public.is_empty() {
            continue;
        }
        let hunks = hunks(comparison, diff::deadline());
        for index in public {
            let doubt = removed(format!(
                "the public {}",
                listed([old.outline.qualified_name(index)])
            ));
            let hunk = hunks
                .iter()
                .find(|hunk| hunk.owner == Owner::Removed(index));
            doubts.push(match hunk.filter(|_| change.after.is_some()) {
                Some(hunk) => doubt.at_lines_of(change, &comparison.new.numbered(&hunk.new)),
                None => doubt.at_change(change),
            });
        }
    }
    doubts
}

/// The names that a file has stopped importing or defining, and goes on using.
fn unbound_names(change: &Change) -> Vec<Doubt> {
    let names = |file: &Option<Blob>| Names::of(&change.path, &file.as_ref()?.bytes);
    let Some((old, new)) = names(&change.before).and_then(|old| Some((old, names(&change.after)?)))
    else {
        return Vec::new();
    };
    let lost = new
        .free
        .into_iter()
        .filter(|(name, _)| old.imported_or_defined.contains(name));
    let doubt = |(name, line)| {
        removed(format!("`{name}`, which this line still uses")).at_lines_of(change, &(line..=line))
    };
    lost.map(doubt).collect()
}

/// A compiler would have found these, so only interpreted code is searched.
fn uses_elsewhere(gone: &[Gone], changes: &ChangeSet, lab: &dyn Lab) -> Vec<Doubt> {
    let current = |path: &str| match changes.find(path) {
        Some(change) => change.after.clone(),
        None => lab.original(path).ok().flatten(),
    };
    // A module that imports the name from its new home still offers it.
    let is_offered = |it: &Gone| {
        let names = current(&it.path).and_then(|file| Names::of(&it.path, &file.bytes));
        !it.is_member && names.is_some_and(|names| names.imported_or_defined.contains(&it.name))
    };
    let mut sought: Vec<&Gone> = gone
        .iter()
        .filter(|it| language_of(&it.path).is_interpreted())
        .collect();
    sought.retain(|it| !is_offered(it));
    if sought.is_empty() {
        return Vec::new();
    }
    let mut doubts = Vec::new();
    let mut paths = lab.paths();
    paths.extend(changes.paths().map(String::from));
    paths.retain(|path| language_of(path).is_interpreted() && !lab.hidden().contains(path));
    for path in paths {
        let Some(file) = current(&path) else {
            continue;
        };
        let source = text::decode(&file.bytes);
        let may_use = |it: &&&Gone| {
            // Any object may have a member of that name, so only its own file can tell.
            let is_near = match it.is_member {
                true => it.path == path,
                false => it.path != path && text::has_word(&source, module_of(&it.path)),
            };
            is_near && text::has_word(&source, &it.name)
        };
        let candidates: Vec<&&Gone> = sought.iter().filter(may_use).collect();
        let Some(names) = (!candidates.is_empty())
            .then(|| Names::of(&path, &file.bytes))
            .flatten()
        else {
            continue;
        };
        for it in candidates {
            let owners = match it.is_member {
                true => vec!["self", "cls", "this"],
                false => vec![module_of(&it.path)],
            };
            let is_use = |use_: &&Borrowed| {
                use_.name == it.name && owners.iter().any(|owner| text::has_word(&use_.from, owner))
            };
            let is_replaced = it.is_member && names.members.contains(&it.name);
            if let Some(found) = names.borrowed.iter().find(is_use).filter(|_| !is_replaced) {
                let line = source
                    .lines()
                    .nth(found.line - 1)
                    .unwrap_or_default()
                    .trim();
                let doubt = removed(format!(
                    "`{}` from {}, and this line still uses it",
                    it.name, it.path
                ));
                doubts.push(
                    doubt
                        .at_lines(&path, &(found.line..=found.line))
                        .showing(text::head(line, 200)),
                );
            }
        }
    }
    doubts
}

/// The word by which other files import this one.
fn module_of(path: &str) -> &str {
    let mut names = path
        .rsplit('/')
        .map(|name| name.split('.').next().unwrap_or_default());
    let name = names
        .find(|name| !matches!(*name, "__init__" | "index"))
        .unwrap_or_default();
    text::words(name).last().unwrap_or(name)
}
