//! Finds the parts of a monorepo that are tested with other tools than its root.

use super::all::{ALL, is_listed};
use super::commands;
use super::project_root::ProjectRoot;

/// Parts are at most this many folders down, as in `services/api`.
const DEEPEST: usize = 2;
/// A Python project may have no more than one of these.
const OTHER_SIGNS: [&str; 3] = ["requirements.txt", "pytest.ini", "tox.ini"];
/// What these folders hold is not the product.
const NOT_PARTS: &[&str] = &[
    "docs",
    "doc",
    "examples",
    "example",
    "samples",
    "tests",
    "test",
    "testdata",
    "fixtures",
    "templates",
    "third_party",
    "vendor",
    "node_modules",
    "benchmarks",
    "bench",
    "fuzz",
];

#[derive(Debug, PartialEq)]
pub struct Part {
    pub folder: String,
    pub command: String,
}

/// `subfolders` lists the folders in one that git does not ignore.
pub fn parts(root: &ProjectRoot, subfolders: &dyn Fn(&str) -> Vec<String>) -> Vec<Part> {
    let mut found = Vec::new();
    let mut level = vec![String::new()];
    for _ in 0..DEEPEST {
        let folders = level.iter().flat_map(|folder| subfolders(folder));
        let mut next = Vec::new();
        for folder in folders {
            let name = folder.rsplit('/').next().unwrap_or_default();
            if name.starts_with('.') || NOT_PARTS.contains(&name) {
                continue;
            }
            match command_for_part(root, &folder) {
                Some(command) => found.push(Part { folder, command }),
                None => next.push(folder),
            }
        }
        level = next;
    }
    found.sort_by(|left, right| left.folder.cmp(&right.folder));
    found
}

/// Whether the root's tests may depend on its parts, as Python's do on an extension in Rust.
pub fn may_test_other_languages(root: &ProjectRoot) -> bool {
    let mut found = ALL
        .iter()
        .filter(|ecosystem| (ecosystem.test_command)(root).is_some())
        .peekable();
    found.peek().is_none() || found.any(|ecosystem| !ecosystem.tests_only_itself)
}

fn command_for_part(root: &ProjectRoot, folder: &str) -> Option<String> {
    let part = ProjectRoot {
        path: &root.path.join(folder),
        reader: &|path| (root.reader)(&format!("{folder}/{path}")),
        above: Some(root),
    };
    let names = part.names_in(".");
    let is_manifest = |name: &String| {
        is_listed(name, |ecosystem| ecosystem.manifests) || OTHER_SIGNS.contains(&name.as_str())
    };
    if !names.iter().any(is_manifest) {
        return None;
    }
    let mut own = Vec::new();
    for ecosystem in ALL {
        // The root's own command is taken to cover its workspace or its modules.
        if (ecosystem.test_command)(root).is_none() || !ecosystem.tests_its_parts {
            own.extend((ecosystem.test_command)(&part));
        }
    }
    commands::joined(own)
}
