//! Finds the files of Cargo's targets and tests, and narrows a run to them.

use std::collections::BTreeSet;

use crate::ecosystems::TestId;
use crate::ecosystems::results::Selection;
use crate::ecosystems::tree::{Tree, join, split};

/// The file of the innermost module on the test's path that has one, below the target's `root`.
pub fn file_of(root: &str, test: &str, tree: &Tree) -> Option<String> {
    let mut file = tree.files.get(root)?;
    let mut folder = split(root).0.to_owned();
    for module in test.rsplit_once("::").unwrap_or_default().0.split("::") {
        folder = join(&folder, module)?;
        let candidates = [format!("{folder}.rs"), format!("{folder}/mod.rs")];
        // A file of that name may lie unused beside a module that is written inline.
        let is_inline = |source: String| source.contains(&format!("mod {module} {{"));
        if let Some(found) = candidates.iter().find_map(|path| tree.files.get(path))
            && !(tree.reader)(file).is_some_and(is_inline)
        {
            file = found;
        }
    }
    Some(file.clone())
}

/// The files that `cargo.sh` reads in a narrowed run. Without them it runs no test.
pub fn narrow(selection: &Selection, tree: &Tree) -> Vec<(&'static str, String)> {
    // A `None` among them means that the run cannot be narrowed in that way.
    let mut targets = BTreeSet::new();
    let mut names = BTreeSet::new();
    for file in selection.files.iter().filter(|file| file.ends_with(".rs")) {
        targets.insert(integration_target(file, tree));
        names.insert(None);
    }
    for (root, name) in selection.ids.iter().filter_map(TestId::parts) {
        let is_doctest = name.contains("(doctest)");
        if !root.ends_with(".rs") && !is_doctest {
            continue;
        }
        if is_doctest || !name.split("::").all(is_plain) {
            targets.insert(None);
            names.insert(None);
            continue;
        }
        names.insert(Some(name.to_owned()));
        if root.ends_with("src/lib.rs") {
            targets.insert(Some("--lib".to_owned()));
        } else {
            targets.insert(integration_target(root, tree));
        }
    }
    if targets.is_empty() {
        return Vec::new();
    }
    vec![
        ("cargo-targets", words(targets)),
        ("cargo-tests", words(names)),
    ]
}

fn words(words: BTreeSet<Option<String>>) -> String {
    let all: Option<Vec<String>> = words.into_iter().collect();
    all.unwrap_or_default().join(" ")
}

fn is_plain(name: &str) -> bool {
    let allowed = |character: char| character.is_alphanumeric() || "_-".contains(character);
    !name.starts_with('-') && name.chars().all(allowed)
}

/// The flag for `tests/NAME.rs`, if Cargo finds that target by itself.
fn integration_target(file: &str, tree: &Tree) -> Option<String> {
    let (folder, name) = split(file);
    let (package, folder_name) = split(folder);
    let manifest = tree.read(&join(package, "Cargo.toml")?);
    let is_default = !manifest.contains("[[test]]") && !manifest.contains("autotests");
    let name = name.strip_suffix(".rs")?;
    if folder_name == "tests" && !manifest.is_empty() && is_default && is_plain(name) {
        return Some(format!("--test={name}"));
    }
    None
}
