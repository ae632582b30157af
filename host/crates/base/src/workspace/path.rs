//! The one path check.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::disk::{dotted, failure};
use super::root::Workspace;
use crate::error::{Code, Error, Result};
use crate::text;

const PATH_LIMIT: usize = 4096;
const LINK_LIMIT: usize = 40;

impl Workspace {
    /// Where `path` really leads, relative to the root and free of symlinks. The root itself is the
    /// empty path.
    ///
    /// The file need not exist. A way out of the root, a dangling link and a guarded name are
    /// `Forbidden`.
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

    /// Refuses a path whose entry is off limits, wherever a symlink there may lead.
    pub fn admit(&self, path: &str) -> Result<()> {
        self.resolve_entry(path).map(drop)
    }

    /// Whether the screen objects to the file or symlink at this root-relative path.
    pub fn withholds(&self, relative: &Path) -> bool {
        self.screened(relative).is_some()
    }

    /// Root-relative places, besides the guarded names, that hold state and stay out of commits.
    pub fn state_paths(&self) -> &[PathBuf] {
        self.guard.state()
    }

    /// Follows `path` from the resolved folder `from`, counting the `links` taken.
    pub(super) fn follow(&self, path: &Path, from: &Path, links: &mut usize) -> Result<PathBuf> {
        if path.is_absolute() {
            let inside = self.enter(path).ok_or_else(|| outside(path))?;
            return self.follow(&inside, Path::new(""), links);
        }
        let mut here = from.to_owned();
        let mut parts = path.iter();
        while let Some(part) = parts.next() {
            if part == "." {
                continue;
            }
            if part == ".." {
                if here.pop() {
                    continue;
                }
                // The rest of the path may lead back into the root.
                let above = self.root.parent().unwrap_or(&self.root);
                let rest = above.join(parts.as_path());
                let inside = self.enter(&rest).ok_or_else(|| outside(path))?;
                return self.follow(&inside, Path::new(""), links);
            }
            let next = self.step(&here, part)?;
            here = match self.dir.read_link_contents(&next) {
                Ok(target) => self.follow_link(&next, &target, &here, links)?,
                Err(_) => next,
            };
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
        *links += 1;
        if *links > LINK_LIMIT {
            return Err(bad_link(link, "in a loop"));
        }
        match self.follow(target, folder, links) {
            Ok(reached) if self.dir.exists(dotted(&reached)) => Ok(reached),
            Ok(_) => Err(bad_link(link, "to nothing. Name its target instead")),
            Err(error) if error.code == Code::Forbidden && *links <= LINK_LIMIT => {
                let why = format!("that cannot be followed: {}", error.message);
                Err(bad_link(link, &why))
            }
            Err(error) => Err(error),
        }
    }

    /// The entry `name` of a resolved folder, spelled as on the disk.
    fn step(&self, folder: &Path, name: &OsStr) -> Result<PathBuf> {
        let mut entry = folder.join(name);
        if !name.is_ascii() {
            match self.dir.symlink_metadata(&entry) {
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    if let Some(stored) = self.other_normal_form(folder, name) {
                        entry = folder.join(stored);
                    }
                }
                Err(error) => return Err(failure(&entry, error)),
            }
        }
        match self
            .guard
            .objection(&entry)
            .or_else(|| self.screened(&entry))
        {
            Some(why) => Err(Code::Forbidden.error(format!("`{}` {why}", entry.display()))),
            None => Ok(entry),
        }
    }

    /// Only a file that exists has anything to give away.
    fn screened(&self, entry: &Path) -> Option<&'static str> {
        let screen = self.guard.screen.as_ref()?;
        if self.dir.symlink_metadata(entry).ok()?.is_dir() {
            return None;
        }
        screen.objection(&entry.to_string_lossy())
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

    /// The part of an absolute path that lies below the root, which it may reach through symlinks
    /// of its own.
    fn enter(&self, absolute: &Path) -> Option<PathBuf> {
        if let Ok(rest) = absolute.strip_prefix(&self.root) {
            return Some(rest.to_owned());
        }
        if let Some(alias) = &self.alias
            && let Ok(rest) = absolute.strip_prefix(alias)
        {
            return Some(rest.to_owned());
        }
        let prefixes: Vec<&Path> = absolute.ancestors().collect();
        for prefix in prefixes.into_iter().rev() {
            if let Ok(real) = prefix.canonicalize()
                && let Ok(inside) = real.strip_prefix(&self.root)
                && let Ok(rest) = absolute.strip_prefix(prefix)
            {
                return Some(inside.join(rest));
            }
        }
        None
    }
}

fn bad_link(link: &Path, why: &str) -> Error {
    Code::Forbidden.error(format!("`{}` is a symlink {why}", link.display()))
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

    use super::super::fixture::fixture;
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
        for (link, target) in links {
            symlink(target, root.join(link)).unwrap();
        }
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
        let config = ProptestConfig {
            cases: 3000,
            ..crate::testing::seeded()
        };
        proptest!(config, |((absolute, parts) in paths)| {
            let relative = parts.join("/");
            let whole = workspace.root().join(&relative);
            let path = if absolute { whole.to_str().unwrap() } else { &relative };
            if let Ok(resolved) = workspace.resolve(path) {
                prop_assert!(resolved.is_relative());
                prop_assert!(resolved.iter().all(|part| part != ".." && part != ".git"));
                let again = workspace.resolve(resolved.to_str().unwrap());
                prop_assert_eq!(again, Ok(resolved.clone()));
                if let Ok(real) = whole.canonicalize() {
                    prop_assert_eq!(real, workspace.root().join(&resolved));
                }
            }
            prop_assert_ne!(workspace.read(path), Ok(b"secret".to_vec()));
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
