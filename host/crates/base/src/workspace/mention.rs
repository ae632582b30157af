//! What an entry of `files` names in so many words.

use std::path::Path;

use globset::GlobMatcher;

use super::globs::glob_matcher;
use super::root::Workspace;

/// A file or a folder that exists, by its path from the root.
pub struct Mention {
    pub path: String,
    pub is_folder: bool,
    /// What is wanted of the folder, if not all of it.
    glob: Option<GlobMatcher>,
}

impl Mention {
    /// A symlink is named together with its target. A glob names only the folder that it starts with.
    pub fn all_in(tree: &Workspace, spec: &str) -> Vec<Self> {
        let without_range = spec.rsplit_once(':').map_or(spec, |(path, _)| path);
        for path in [spec, spec.trim(), without_range, without_range.trim()] {
            let found = Self::at(tree, path, None);
            if !found.is_empty() {
                return found;
            }
        }
        for (slash, _) in spec.rmatch_indices('/') {
            if let Ok(glob) = glob_matcher(&spec[slash + 1..])
                && tree.folder(&spec[..=slash]).is_ok()
            {
                return Self::at(tree, &spec[..=slash], Some(glob));
            }
        }
        Vec::new()
    }

    fn at(tree: &Workspace, path: &str, glob: Option<GlobMatcher>) -> Vec<Self> {
        let (Ok(entry), Ok(target)) = (tree.resolve_entry(path), tree.resolve(path)) else {
            return Vec::new();
        };
        let Ok(is_folder) = tree.is_folder(&target) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        if entry != target {
            found.push(Self {
                path: entry.to_string_lossy().into_owned(),
                is_folder: false,
                glob: None,
            });
        }
        found.push(Self {
            path: target.to_string_lossy().into_owned(),
            is_folder,
            glob,
        });
        found
    }

    pub fn covers(&self, file: &str) -> bool {
        let Ok(rest) = Path::new(file).strip_prefix(&self.path) else {
            return false;
        };
        self.glob.as_ref().is_none_or(|glob| glob.is_match(rest))
    }

    /// Whether it may cover something below `folder`.
    pub fn reaches_into(&self, folder: &str) -> bool {
        Path::new(&self.path).starts_with(folder) || Path::new(folder).starts_with(&self.path)
    }
}
