//! The top folder of a project, as an ecosystem sees it when it looks for tests.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, mem};

/// Tests are looked for so many folders down.
const DEEPEST: usize = 6;

pub struct ProjectRoot<'a> {
    pub path: &'a Path,
    /// Reads a file's text. The caller provides this so that every read passes its path check.
    pub reader: &'a dyn Fn(&str) -> Option<String>,
    /// Whether a file or folder is there.
    pub exists: &'a dyn Fn(&str) -> bool,
    /// The names of what may be in a folder.
    pub lister: &'a dyn Fn(&str) -> BTreeSet<String>,
    /// The root of the monorepo, if this is a part of one.
    pub above: Option<&'a ProjectRoot<'a>>,
}

impl ProjectRoot<'_> {
    pub(super) fn has(&self, path: &str) -> bool {
        (self.exists)(path)
    }

    /// The text of a file, which is empty if the file cannot be read.
    pub(super) fn read(&self, path: &str) -> String {
        (self.reader)(path).unwrap_or_default()
    }

    /// The paths of the files in these folders whose names are `is_wanted`.
    pub(super) fn files_below(&self, folders: &[&str], is_wanted: fn(&str) -> bool) -> Vec<String> {
        let mut level: Vec<String> = folders.iter().map(|it| (*it).to_owned()).collect();
        let mut found = Vec::new();
        for _ in 0..DEEPEST {
            for folder in mem::take(&mut level) {
                for name in self.names_in(&folder) {
                    let path = format!("{folder}/{name}");
                    if is_wanted(&name) {
                        found.push(path);
                    } else if name != "node_modules" && !name.contains('.') {
                        level.push(path);
                    }
                }
            }
        }
        found
    }

    pub(super) fn names_in(&self, folder: &str) -> Vec<String> {
        let names = (self.lister)(folder).into_iter();
        names
            .filter(|name| self.has(&Path::new(folder).join(name).to_string_lossy()))
            .collect()
    }
}

/// The names in a folder on disk. One that cannot be read has none.
pub fn names_on_disk(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect()
}
