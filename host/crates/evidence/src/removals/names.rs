//! Definitions and imports that are gone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Removals, listed, removed};
use crate::assessment::Doubt;
use crate::lab::Lab;
use crate::variants::comparison::{Comparison, Side};
use crate::variants::hunks::{Owner, hunks};
use crate::variants::renames::{Holder, Renaming, holder_of};
use crate::variants::survey::{Survey, unmatched};
use base::workspace::Blob;
use base::{Change, ChangeSet, diff, text};
use languages::ecosystems::{FileKind, kind_of, language_of};
use languages::syntax::{Borrowed, Kind, Names};

/// It is more than a judge is asked about, so the rest cannot be cleared unseen.
const MOST_IN_A_FILE: usize = 50;

/// A name that a file no longer has.
struct Gone {
    path: String,
    name: String,
    holder: Holder,
}

impl Gone {
    /// Whether the file at `path` takes this name from where it no longer is.
    fn is_meant_by(&self, borrowed: &Borrowed, path: &str, files: &BTreeMap<&str, Names>) -> bool {
        // Any object may have a member of that name, so only its own file can tell.
        if self.holder != Holder::File {
            let is_inherited = self.holder == Holder::Subclass
                && (!self.name.starts_with('_')
                    || files.values().any(|it| it.members.contains(&self.name)));
            return path == self.path
                && matches!(&*borrowed.from, "self" | "cls" | "this")
                && !files[path].members.contains(&self.name)
                && !is_inherited;
        }
        let module = module_of(&self.path);
        // In `models.Q`, it matters where `models` came from.
        let mut imports = files[path].borrowed.iter();
        let origin = imports.find(|it| it.name == borrowed.from);
        let from = format!("{} {}", origin.map_or("", |it| &it.from), borrowed.from);
        let words: Vec<&str> = text::words(&from)
            .filter(|it| !matches!(*it, "js" | "ts" | "mjs" | "cjs" | "index"))
            .collect();
        let is_in_path = |word: &&str| text::has_word(&self.path, word);
        if words.last() != Some(&module) || !words.iter().all(is_in_path) {
            return false;
        }
        // The file may import it from its new home, and another folder may have a module of this name.
        let offers = |(path, names): &(&&str, &Names)| {
            module_of(path) == module && names.imported_or_defined.contains(&self.name)
        };
        let homes: Vec<&str> = files.iter().filter(offers).map(|(path, _)| *path).collect();
        let folder = self.path.rsplit('/').nth(1).unwrap_or_default();
        homes.is_empty()
            || !homes.contains(&&*self.path)
                && text::has_word(&borrowed.from, folder)
                && folder != module
    }

    fn of(path: &str, old: &Side, index: usize) -> Self {
        Self {
            path: path.to_owned(),
            name: old.outline.definitions[index].own_name().to_owned(),
            holder: holder_of(old, index),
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
            holder: it.holder,
        });
    }
    for (to, from) in &renaming.moved {
        let old = changes.find(from).and_then(Comparison::of);
        if let Some(Comparison { old, .. }) = old.filter(|_| module_of(to) != module_of(from)) {
            gone.extend(unmatched(&old).map(|index| Gone::of(from, &old, index)));
        }
    }
    let unasked = definitions(&renaming.rest, &mut gone);
    let mut still_used = Vec::new();
    for change in changes {
        let names = |file: &Option<Blob>| Names::of(&change.path, &file.as_ref()?.bytes);
        let Some((old, new)) =
            names(&change.before).and_then(|old| Some((old, names(&change.after)?)))
        else {
            continue;
        };
        // Other files may have taken through this one what it only imported.
        for name in &old.imported_or_defined - &new.imported_or_defined {
            if let Some(&line) = new.free.get(&name) {
                let doubt = removed(format!("`{name}`, which this line still uses"));
                still_used.push(doubt.at_lines(&change.path, &(line..=line)));
            }
            let (path, holder) = (change.path.clone(), Holder::File);
            gone.push(Gone { path, name, holder });
        }
    }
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
        doubts.extend(made_private(change, comparison));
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
        for index in public.into_iter().take(MOST_IN_A_FILE) {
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

/// Other projects may use what is no longer exported, so no test here need miss it.
fn made_private(change: &Change, Comparison { old, new, .. }: &Comparison) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for (index, was) in old.outline.definitions.iter().enumerate() {
        let is_hidden = |now: &usize| !new.outline.definitions[*now].is_public;
        if was.is_public
            && old.outline.definitions[was.parent].is_public
            && let Some(now) = old.counterparts[index].filter(is_hidden)
            && let Some(first) = new.tokens_of(now).first()
        {
            let name = listed([old.outline.qualified_name(index)]);
            let lines = new.numbered(&new.lines_of(&(first.start..first.start + 1)));
            doubts.push(removed(format!("public access to {name}")).at_lines_of(change, &lines));
        }
    }
    doubts.truncate(MOST_IN_A_FILE);
    doubts
}

/// A compiler would have found these, so only interpreted code is searched.
fn uses_elsewhere(gone: &[Gone], changes: &ChangeSet, lab: &dyn Lab) -> Vec<Doubt> {
    if gone.is_empty() {
        return Vec::new();
    }
    let mut paths = lab.paths();
    paths.extend(changes.paths().map(String::from));
    paths.retain(|path| language_of(path).is_interpreted() && !lab.hidden().contains(path));
    // A package offers its modules without importing them.
    let is_module = |it: &Gone| {
        let folder = it.path.strip_suffix("__init__.py");
        let exists = |rest| {
            folder.is_some_and(|folder| paths.contains(&format!("{folder}{}{rest}", it.name)))
        };
        exists(".py") || exists("/__init__.py")
    };
    let mut sought: BTreeMap<&str, Vec<&Gone>> = BTreeMap::new();
    for it in gone {
        if language_of(&it.path).is_interpreted() && !is_module(it) {
            sought.entry(&it.name).or_default().push(it);
        }
    }
    if sought.is_empty() {
        return Vec::new();
    }
    let modules: BTreeSet<&str> = gone.iter().map(|it| module_of(&it.path)).collect();
    let may_be_inherited = gone.iter().any(|it| it.holder == Holder::Subclass);
    let mut files = BTreeMap::new();
    for path in &paths {
        let file = match changes.find(path) {
            Some(change) => change.after.clone(),
            None => lab.original(path).ok().flatten(),
        };
        let source = text::decode(diff::bytes(&file));
        let is_near = may_be_inherited
            || modules.contains(module_of(path))
            || text::words(&source).any(|word| modules.contains(word));
        if is_near && text::words(&source).any(|word| sought.contains_key(word)) {
            files.extend(Names::of(path, source.as_bytes()).map(|names| (path.as_str(), names)));
        }
    }
    let mut doubts = Vec::new();
    for (path, names) in &files {
        let mut seen = BTreeSet::new();
        for borrowed in &names.borrowed {
            let mut candidates = sought.get(&*borrowed.name).into_iter().flatten();
            if let Some(it) = candidates.find(|it| it.is_meant_by(borrowed, path, &files))
                && seen.insert(&borrowed.name)
            {
                let what = format!(
                    "`{}` from {}, and this line still uses it",
                    it.name, it.path
                );
                doubts.push(removed(what).at_lines(path, &(borrowed.line..=borrowed.line)));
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
