//! Finds the parts of a monorepo that are tested with other tools than its root.

use super::all::toolchains;
use super::commands;
use super::lists::is_listed;
use super::project_root::ProjectRoot;
use super::toolchain::{Guess, Toolchain};

/// Parts are at most this many folders down, as in `services/api`.
const DEEPEST: usize = 2;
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
    let mut found = toolchains()
        .filter(|toolchain| toolchain.obvious_command(root).is_some())
        .peekable();
    let tests_only_itself = |toolchain: &Toolchain| matches!(toolchain.test_command, Guess::Obvious { tests_only_itself, .. } if tests_only_itself);
    found.peek().is_none() || !found.all(tests_only_itself)
}

fn command_for_part(root: &ProjectRoot, folder: &str) -> Option<String> {
    let part = ProjectRoot {
        path: &root.path.join(folder),
        reader: &|path| (root.reader)(&format!("{folder}/{path}")),
        exists: &|path| root.has(&format!("{folder}/{path}")),
        lister: &|path| (root.lister)(&format!("{folder}/{path}")),
        above: Some(root),
    };
    let names = part.names_in(".");
    if !names.iter().any(|name| shows_a_part(name)) {
        return None;
    }
    let mut own = Vec::new();
    for toolchain in toolchains() {
        // The root's own command is taken to cover its workspace or its modules.
        if let Guess::Obvious {
            find,
            tests_its_parts,
            ..
        } = toolchain.test_command
            && (find(root).is_none() || !tests_its_parts)
        {
            own.extend(find(&part));
        }
    }
    commands::joined(own)
}

fn shows_a_part(name: &str) -> bool {
    toolchains().any(|toolchain| {
        let other_signs = match toolchain.test_command {
            Guess::Obvious { other_signs, .. } => other_signs,
            Guess::None | Guess::LastResort(_) => &[],
        };
        is_listed(name, toolchain.manifests.names) || is_listed(name, other_signs)
    })
}
