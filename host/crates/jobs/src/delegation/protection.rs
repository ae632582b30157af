//! The files that a job must not change.

use std::path::{Path, PathBuf};

use globset::GlobSet;

use base::ChangeSet;
use base::error::Result;
use base::workspace::globs::protected_in;

pub struct Protection {
    globs: GlobSet,
    /// The snapshot's symlinks, and where each leads.
    links: Vec<(PathBuf, PathBuf)>,
}

/// The changes in a copy, once those to protected files are taken back.
#[derive(Debug, PartialEq)]
pub struct Screened {
    /// Sorted by path.
    pub allowed: ChangeSet,
    pub taken_back: Vec<String>,
    /// Whether the copy holds anything else than `allowed`.
    pub needs_reset: bool,
}

impl Protection {
    pub fn new(root: &Path, patterns: &[String], links: Vec<(PathBuf, PathBuf)>) -> Result<Self> {
        Ok(Self {
            globs: protected_in(root, patterns)?,
            links,
        })
    }

    /// The paths that symlinks give a file, and its own.
    pub fn names_of(&self, path: &str) -> Vec<String> {
        let mut names = Vec::new();
        for (link, target) in &self.links {
            if let Ok(rest) = Path::new(path).strip_prefix(target) {
                let name: PathBuf = link.iter().chain(rest).collect();
                names.push(name.to_string_lossy().into_owned());
            }
        }
        names.push(path.to_owned());
        names
    }

    pub fn covers(&self, path: &str) -> bool {
        !self.globs.is_empty()
            && self
                .names_of(path)
                .iter()
                .any(|name| self.globs.is_match(name))
    }

    /// Screens the changes that are `found` in a copy which held the `known` ones before.
    pub fn screen(&self, found: ChangeSet, known: &ChangeSet) -> Screened {
        let (touched, mut allowed): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|change| self.covers(&change.path));
        // A job that is continued may bring changes to files that only this one protects.
        let inherited: ChangeSet = known
            .iter()
            .filter(|change| self.covers(&change.path))
            .cloned()
            .collect();
        let mut taken_back = Vec::new();
        for change in &touched {
            if !inherited.contains(change) {
                taken_back.push(change.path.clone());
            }
        }
        let needs_reset = touched != *inherited;
        allowed.extend(inherited);
        Screened {
            allowed: allowed.into(),
            taken_back,
            needs_reset,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::Change;
    use base::workspace::Blob;

    fn change(path: &str, text: &str) -> Change {
        Change {
            path: path.into(),
            before: None,
            after: Some(Blob {
                bytes: text.to_owned().into(),
                mode: 0o644,
            }),
        }
    }

    #[test]
    fn what_a_protected_symlink_leads_to_is_protected() {
        let protection = Protection::new(
            Path::new("/none"),
            &["tests".into()],
            vec![("tests".into(), "checks".into())],
        )
        .unwrap();
        assert!(protection.covers("checks/test_a.py"));
        assert!(!protection.covers("src/a.py"));
    }

    #[test]
    fn a_change_to_a_protected_file_is_taken_back_but_an_inherited_one_stays() {
        let protection =
            Protection::new(Path::new("/none"), &["*.lock".into()], Vec::new()).unwrap();
        let inherited = change("a.lock", "earlier job");
        let found = vec![change("a.lock", "this job"), change("b.py", "fix")];
        let expected = Screened {
            allowed: vec![inherited.clone(), change("b.py", "fix")].into(),
            taken_back: vec!["a.lock".into()],
            needs_reset: true,
        };
        assert_eq!(
            protection.screen(found.into(), &[inherited].into()),
            expected
        );
        assert!(
            !protection
                .screen(expected.allowed.clone(), &expected.allowed)
                .needs_reset
        );
    }
}
