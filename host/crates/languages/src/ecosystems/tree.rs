//! The project's files as a test run sees them, for turning a runner's names into paths.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

type Reader = Box<dyn Fn(&str) -> Option<String> + Send>;

pub struct Tree {
    /// Where the files are on disk.
    pub folder: PathBuf,
    /// The project's own path, at which a sandbox with mounts shows them.
    pub mounted_at: PathBuf,
    /// Relative to the root.
    pub files: BTreeSet<String>,
    /// Reads a file's text. The caller provides this so that every read passes its path check.
    pub reader: Reader,
}

impl Tree {
    pub(super) fn roots(&self) -> [&Path; 2] {
        [&self.folder, &self.mounted_at]
    }

    /// A path that a runner gave, if it is an absolute one in the project.
    pub(super) fn relative(&self, path: &str) -> Option<String> {
        for root in self.roots() {
            if let Ok(rest) = Path::new(path).strip_prefix(root) {
                return join("", rest.to_str()?);
            }
        }
        None
    }

    /// The one file whose path is or ends in `ending`.
    pub(super) fn find(&self, ending: &str) -> Option<String> {
        let ending = ending.trim_start_matches("./");
        if self.files.contains(ending) {
            return Some(ending.to_owned());
        }
        let ending = format!("/{ending}");
        let mut found = self.files.iter().filter(|file| file.ends_with(&ending));
        match (found.next(), found.next()) {
            (Some(file), None) => Some(file.clone()),
            _ => None,
        }
    }

    /// The folders that hold a file of this name.
    pub(super) fn folders_with(&self, name: &str) -> Vec<&str> {
        let parts = self.files.iter().map(|file| split(file));
        let named = parts.filter(|(_, file_name)| *file_name == name);
        named.map(|(folder, _)| folder).collect()
    }

    /// The file's text, which is empty if it cannot be read.
    pub(super) fn read(&self, path: &str) -> String {
        (self.reader)(path).unwrap_or_default()
    }

    /// Takes the copy's place out of a name or message, which is then the same in any copy.
    pub fn without_roots(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for root in self.roots() {
            text = text.replace(&format!("{}/", root.display()), "");
        }
        text
    }
}

/// A relative path's folder, which is empty for the root, and its name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// `path` as seen from the relative `folder`, unless it leaves the project.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in Path::new(folder)
        .components()
        .chain(Path::new(path).components())
    {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::CurDir => {}
            Component::ParentDir => {
                parts.pop()?;
            }
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(parts.join("/"))
}
