//! The one path check.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::{Workspace, dotted, failure};
use crate::error::{Code, Error, Result};
use crate::text;

const PATH_LIMIT: usize = 4096;
const LINK_LIMIT: usize = 40;

impl Workspace {
    /// Where `path` really leads, relative to the root and free of symlinks. The root itself is the empty path.
    ///
    /// The file need not exist. A way out of the root, a dangling link and a guarded name are `Forbidden`.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        self.follow(checked(path)?, Path::new(""), &mut 0)
    }

    /// Like [`Self::resolve`], but a symlink at the end is itself the answer.
    pub(super) fn resolve_entry(&self, path: &str) -> Result<PathBuf> {
        let whole = checked(path)?;
        match (whole.parent(), whole.file_name()) {
            (Some(parent), Some(name)) => {
                self.step(&self.follow(parent, Path::new(""), &mut 0)?, name)
            }
            _ => self.resolve(path),
        }
    }

    /// Root-relative places, besides the guarded names, that hold state and must stay out of commits.
    pub fn state_paths(&self) -> &[PathBuf] {
        self.guard.state()
    }

    /// Follows `path` from the resolved folder `from`, counting the `links` taken.
    pub(super) fn follow(&self, path: &Path, from: &Path, links: &mut usize) -> Result<PathBuf> {
        if path.is_absolute() {
            return self.follow(
                &self.enter(path).ok_or_else(|| outside(path))?,
                Path::new(""),
                links,
            );
        }
        let mut here = from.to_owned();
        let mut parts = path.iter();
        while let Some(part) = parts.next() {
            if part == ".." {
                if !here.pop() {
                    let above = self
                        .root
                        .parent()
                        .unwrap_or(&self.root)
                        .join(parts.as_path());
                    return self.follow(
                        &self.enter(&above).ok_or_else(|| outside(path))?,
                        Path::new(""),
                        links,
                    );
                }
            } else if part != "." {
                let next = self.step(&here, part)?;
                here = match self.dir.read_link_contents(&next) {
                    Ok(target) => self.follow_link(&next, &target, &here, links)?,
                    Err(_) => next,
                };
            }
        }
        Ok(here)
    }

    fn follow_link(
        &self,
        link: &Path,
        target: &Path,
        folder: &Path,
        links: &mut usize,
    ) -> Result<PathBuf> {
        let refusal =
            |why: &str| Code::Forbidden.error(format!("`{}` is a symlink {why}", link.display()));
        *links += 1;
        if *links > LINK_LIMIT {
            return Err(refusal("in a loop"));
        }
        let reached = self
            .follow(target, folder, links)
            .map_err(|error| match error.code {
                Code::Forbidden if *links <= LINK_LIMIT => {
                    refusal(&format!("that cannot be followed: {}", error.message))
                }
                _ => error,
            })?;
        if self.dir.exists(dotted(&reached)) {
            Ok(reached)
        } else {
            Err(refusal("to nothing. Name its target instead"))
        }
    }

    /// The entry `name` of a resolved folder, spelled as on the disk.
    fn step(&self, folder: &Path, name: &OsStr) -> Result<PathBuf> {
        let mut entry = folder.join(name);
        if !name.is_ascii() {
            match self.dir.symlink_metadata(&entry) {
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    entry = self
                        .other_normal_form(folder, name)
                        .map_or(entry, |stored| folder.join(stored));
                }
                Err(error) => return Err(failure(&entry, error)),
            }
        }
        match self.guard.objection(&entry) {
            Some(why) => Err(Code::Forbidden.error(format!("`{}` {why}", entry.display()))),
            None => Ok(entry),
        }
    }

    /// macOS tools store names decomposed, while people and models type them composed.
    fn other_normal_form(&self, folder: &Path, name: &OsStr) -> Option<OsString> {
        let wanted = name.to_str()?;
        let names = self
            .dir
            .read_dir(dotted(folder))
            .ok()?
            .flatten()
            .map(|entry| entry.file_name());
        names
            .filter(|stored| {
                stored
                    .to_str()
                    .is_some_and(|stored| stored.nfc().eq(wanted.nfc()))
            })
            .min()
    }

    /// The part of an absolute path that lies below the root, which it may reach through symlinks of its own.
    fn enter(&self, absolute: &Path) -> Option<PathBuf> {
        if let Some(rest) = [&self.root]
            .into_iter()
            .chain(&self.alias)
            .find_map(|top| absolute.strip_prefix(top).ok())
        {
            return Some(rest.to_owned());
        }
        let prefixes: Vec<&Path> = absolute.ancestors().collect();
        prefixes.into_iter().rev().find_map(|prefix| {
            let real = prefix.canonicalize().ok()?;
            Some(
                real.strip_prefix(&self.root)
                    .ok()?
                    .join(absolute.strip_prefix(prefix).ok()?),
            )
        })
    }
}

fn checked(path: &str) -> Result<&Path> {
    if path.len() > PATH_LIMIT || path.contains('\0') {
        return Err(Code::InvalidArgument.error(format!(
            "a path has at most {PATH_LIMIT} bytes and no NUL character"
        )));
    }
    Ok(Path::new(path))
}

fn outside(path: &Path) -> Error {
    let path = text::head(&path.to_string_lossy(), 300);
    Code::Forbidden.error(format!(
        "`{path}` lies outside the project. Use a path below its root"
    ))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use proptest::prelude::*;

    use super::super::fixture;
    use super::*;

    fn maze() -> (tempfile::TempDir, Workspace) {
        let (outside, workspace) = fixture(&[
            ("a/b/f", b"plain"),
            (".env", b"secret"),
            (".git/f", b"secret"),
        ]);
        std::fs::write(outside.path().join("f"), "secret").unwrap();
        let root = workspace.root();
        let links = [
            ("in", "a/b"),
            ("out", ".."),
            ("a/up", ".."),
            ("env", ".env"),
            ("gone", "none"),
            ("loop", "loop"),
        ];
        links
            .iter()
            .for_each(|(link, target)| symlink(target, root.join(link)).unwrap());
        symlink(root.join("a"), root.join("absolute")).unwrap();
        (outside, workspace)
    }

    #[test]
    fn a_resolved_path_is_where_the_system_would_go_and_never_a_secret() {
        let (_outside, workspace) = maze();
        let parts = "a b f . .. in out up env gone loop absolute root .env .git new"
            .split(' ')
            .collect::<Vec<_>>();
        let paths = (
            any::<bool>(),
            prop::collection::vec(prop::sample::select(parts), 0..6),
        );
        proptest!(ProptestConfig { cases: 3000, ..crate::seeded() }, |((absolute, parts) in paths)| {
            let whole = workspace.root().join(parts.join("/"));
            let path = if absolute { whole.to_str().unwrap().to_owned() } else { parts.join("/") };
            if let Ok(resolved) = workspace.resolve(&path) {
                prop_assert!(resolved.is_relative() && resolved.iter().all(|part| part != ".." && part != ".git"));
                prop_assert_eq!(workspace.resolve(resolved.to_str().unwrap()), Ok(resolved.clone()));
                if let Ok(real) = whole.canonicalize() {
                    prop_assert_eq!(real, workspace.root().join(&resolved));
                }
            }
            prop_assert_ne!(workspace.read(&path), Ok(b"secret".to_vec()));
        });
    }

    #[test]
    fn ways_that_stay_inside_are_followed_and_the_rest_forbidden() {
        let (outside, workspace) = maze();
        symlink("root", outside.path().join("alias")).unwrap();
        let workspace = workspace.known_as(Path::new("/mounted"));
        let aliased = format!("{}/alias/a/b/f", outside.path().display());
        for path in [
            "in/f",
            "absolute/b/f",
            "../root/a/up/a/b/f",
            "/mounted/in/f",
            &aliased,
        ] {
            assert_eq!(workspace.resolve(path), Ok("a/b/f".into()), "{path}");
        }
        for path in [
            "out/f",
            "../f",
            "env",
            "gone",
            "loop",
            ".GIT/f",
            "a/node_modules/x",
            "/",
        ] {
            assert_eq!(
                workspace.resolve(path).unwrap_err().code,
                Code::Forbidden,
                "{path}"
            );
        }
    }
}
