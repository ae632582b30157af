//! The subagent files in the subfolders of a roles folder, as a cloned collection has them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::name::{self, Format};
use crate::prompt_file;

/// Of the files and folders below one roles folder.
pub const MOST_ENTRIES: usize = 20_000;
const DEEPEST: usize = 8;
/// These hold Markdown that is not an agent, often with the same front matter as one.
const OTHER_FOLDERS: [&str; 9] = [
    "skills",
    "commands",
    "tools",
    "docs",
    "references",
    "templates",
    "output-styles",
    "node_modules",
    "target",
];

/// What lies in the subfolders of one roles folder, sorted.
#[derive(Default)]
pub(super) struct Subfolders {
    pub folders: Vec<PathBuf>,
    pub markdown: Vec<PathBuf>,
    /// Whether there is more than [`MOST_ENTRIES`].
    pub is_cut: bool,
}

impl Subfolders {
    pub fn of(folder: &Path) -> Self {
        let walk = WalkBuilder::new(folder)
            .standard_filters(false)
            .follow_links(true)
            .max_depth(Some(DEEPEST))
            .filter_entry(may_hold_agents)
            .sort_by_file_name(Ord::cmp)
            .build();
        let mut found = Self::default();
        for (count, entry) in walk.flatten().skip(1).enumerate() {
            if count == MOST_ENTRIES {
                found.is_cut = true;
                break;
            }
            let is_markdown = matches!(name::of_file(entry.path()), Some((_, Format::Prompt)));
            if is_folder(&entry) {
                found.folders.push(entry.into_path());
            } else if is_markdown && entry.depth() > 1 {
                found.markdown.push(entry.into_path());
            }
        }
        found
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn may_hold_agents(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let is_hidden = name.starts_with('.') && name != ".claude";
    !is_hidden && !OTHER_FOLDERS.contains(&name.as_str())
}

/// Whether Markdown in a subfolder is meant as a role. Most of a repository's is not.
pub(super) fn is_agent(path: &Path) -> bool {
    !has_name_in_capitals(path) && prompt_file::is_meant_as_one(path)
}

/// Whether Markdown directly in a roles folder is one of a repository's documents.
pub(super) fn is_document(path: &Path) -> bool {
    has_name_in_capitals(path) && !prompt_file::starts_with_front_matter(path)
}

/// As in CONTRIBUTING.md and SKILL.md, and not in QA.md.
fn has_name_in_capitals(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.len() > 3 && stem.contains(char::is_uppercase) && !stem.contains(char::is_lowercase)
}

/// Gives each agent of a collection a name that no other role has.
pub(super) struct Namer {
    /// These are folded as [`name::key`] does.
    taken: HashSet<String>,
    by_path: HashMap<PathBuf, Names>,
}

#[derive(Clone)]
pub(super) struct Names {
    pub name: String,
    /// The name with its folder's before it, which stays the same whatever else is installed.
    pub alias: Option<String>,
}

impl Namer {
    pub fn beside(keys: impl Iterator<Item = String>) -> Self {
        Self {
            taken: keys.collect(),
            by_path: HashMap::new(),
        }
    }

    /// `path` starts at the roles folder. The same one in another roles folder is the same role.
    pub fn name(&mut self, path: &Path) -> Names {
        if let Some(known) = self.by_path.get(path) {
            return known.clone();
        }
        let choices = choices(path);
        let mut free = choices.iter().filter(|choice| {
            !name::is_of_a_fixed_tool(choice) && !self.taken.contains(&name::key(choice))
        });
        let name = free.next().or(choices.last()).cloned().unwrap_or_default();
        let alias = free
            .next()
            .filter(|next| Some(*next) == choices.get(1))
            .cloned();
        self.taken.insert(name::key(&name));
        self.taken.extend(alias.as_deref().map(name::key));
        let names = Names { name, alias };
        self.by_path.insert(path.to_owned(), names.clone());
        names
    }
}

/// The file's stem, and then that with more and more of its folders before it. A folder named
/// `agents` tells none apart, so it comes only into the last.
fn choices(path: &Path) -> Vec<String> {
    let mut parts = Vec::new();
    for part in &path.with_extension("") {
        let part = part.to_string_lossy().to_lowercase();
        let part = part.trim_start_matches('.');
        parts.push(part.replace(|character| !name::allows(character), "-"));
    }
    let whole = parts.join("-");
    let mut choice = parts.pop().unwrap_or_default();
    let mut choices = vec![choice.clone()];
    for folder in parts.iter().rev().filter(|folder| *folder != "agents") {
        choice = format!("{folder}-{choice}");
        choices.push(choice.clone());
    }
    if choice != whole {
        choices.push(whole);
    }
    choices
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_that_is_taken_gets_its_folder_before_it() {
        let mut namer = Namer::beside(["backend".to_owned()].into_iter());
        for (path, expected, alias) in [
            ("c/plugins/git/agents/fixer.md", "fixer", Some("git-fixer")),
            ("c/plugins/tdd/agents/fixer.md", "tdd-fixer", None),
            ("d/tdd/fixer.md", "d-tdd-fixer", None),
            ("c/plugins/tdd/agents/fixer.md", "tdd-fixer", None),
            ("agents/Backend.md", "agents-backend", None),
            ("my team/job.md", "my-team-job", None),
            ("c/net-4.8.md", "net-4.8", Some("c-net-4.8")),
        ] {
            let names = namer.name(Path::new(path));
            assert_eq!((&*names.name, names.alias.as_deref()), (expected, alias));
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn any_path_gives_a_tool_that_clients_accept(path in "([a-zA-Z가 .+_-]{0,30}a/){1,3}[a-z. ]{0,30}b\\.md") {
            let Names { name, alias } = Namer::beside(std::iter::empty()).name(Path::new(&path));
            for name in alias.into_iter().chain([name]) {
                prop_assert!(name::check_file(&name).is_ok());
                let key = name::key(&name);
                prop_assert!(name::check(&key).is_ok());
                prop_assert_eq!(name::key(&key), key);
            }
        }
    }
}
