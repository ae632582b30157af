//! Which commands verify a job: the call's, the settings', or those that the project shows.

use std::collections::BTreeSet;
use std::path::Path;

use ignore::WalkBuilder;

use base::config::{Check, Settings};
use base::text;
use base::workspace::{Workspace, normalize};
use languages::ecosystems::{self, Part, ProjectRoot};
use sandbox::copy::Rewind;

pub struct Commands {
    pub verify: Option<String>,
    pub checks: Vec<Check>,
}

impl Commands {
    pub fn of(settings: &Settings, from_call: Option<String>) -> Self {
        Self::before(settings, from_call, &Rewind::default())
    }

    /// Those of the project as it was before a change, which thus has no say in how it is tested.
    pub fn before(settings: &Settings, from_call: Option<String>, rewind: &Rewind) -> Self {
        let mut named = [from_call, settings.delegate.verify.clone()]
            .into_iter()
            .flatten();
        let verify = named.find(|command| !command.trim().is_empty());
        let checks = settings.delegate.checks.clone();
        // A monorepo's checks say how it is tested better than a guess does.
        if verify.is_some() || !checks.is_empty() {
            return Self { verify, checks };
        }
        Self::obvious(&settings.directory, rewind)
    }

    pub fn is_empty(&self) -> bool {
        self.verify.is_none() && self.checks.is_empty()
    }

    /// In a monorepo each part gets a check. A root command that cannot cover them is one for the rest.
    fn obvious(path: &Path, rewind: &Rewind) -> Self {
        let workspace = Workspace::scratch(path).ok();
        let earlier = |file: &str| rewind.files.get(&normalize(file).ok()?);
        let reader = |file: &str| match earlier(file) {
            Some(blob) => Some(text::decode(&blob.as_ref()?.bytes)),
            None => Some(text::decode(&workspace.as_ref()?.read(file).ok()?)),
        };
        let held_files = |folder: &str| {
            let start = format!("{}/", normalize(folder).unwrap_or_default());
            let mut below = rewind.files.range(start.clone()..);
            below
                .next()
                .is_some_and(|(file, _)| file.starts_with(&start))
        };
        let exists = |file: &str| match earlier(file) {
            Some(blob) => blob.is_some(),
            None => path.join(file).exists() || held_files(file),
        };
        // A change must not steer the guess by the files that it deletes.
        let lister = |folder: &str| {
            let mut names = ecosystems::names_on_disk(&path.join(folder));
            let folder = normalize(folder).unwrap_or_default();
            for file in rewind.files.keys() {
                let below = Path::new(file).strip_prefix(&folder).ok();
                let name = below.and_then(|rest| rest.iter().next()?.to_str());
                names.extend(name.map(String::from));
            }
            names
        };
        let root = ProjectRoot {
            lister: &lister,
            path,
            reader: &reader,
            exists: &exists,
            above: None,
        };
        let verify = ecosystems::test_command(&root);
        let parts = ecosystems::parts(&root, &|folder| subfolders(path, folder, rewind));
        let mut checks = Vec::new();
        for Part { folder, command } in parts {
            checks.push(Check {
                paths: vec![format!("/{folder}")],
                cwd: Some(folder.into()),
                command,
                report: None,
                except: Vec::new(),
            });
        }
        if checks.is_empty() || ecosystems::may_test_other_languages(&root) {
            return Self { verify, checks };
        }
        if let Some(command) = verify {
            checks.push(Check {
                paths: vec!["**".to_owned()],
                cwd: None,
                command,
                report: None,
                except: checks
                    .iter()
                    .flat_map(|check| check.paths.clone())
                    .collect(),
            });
        }
        Self {
            verify: None,
            checks,
        }
    }
}

fn subfolders(root: &Path, folder: &str, rewind: &Rewind) -> Vec<String> {
    let mut walk = WalkBuilder::new(root.join(folder));
    let mut found = BTreeSet::new();
    for earlier in rewind
        .files
        .keys()
        .flat_map(|file| Path::new(file).ancestors().skip(1))
    {
        if earlier.parent() == Some(Path::new(folder)) {
            found.insert(earlier.to_string_lossy().into_owned());
        }
    }
    for entry in walk.max_depth(Some(1)).require_git(false).build().flatten() {
        let is_subfolder =
            entry.depth() == 1 && entry.file_type().is_some_and(|kind| kind.is_dir());
        // Another checkout or a submodule is no part of this project.
        if is_subfolder
            && !entry.path().join(".git").exists()
            && let Some(path) = entry.path().strip_prefix(root).ok().and_then(Path::to_str)
        {
            found.insert(path.to_owned());
        }
    }
    found.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACKAGE: &str = "\u{feff}{\"scripts\": {\"test\": \"vitest run\"}}";

    /// The main command, and each check after its folder.
    fn found(files: &[(&str, &str)]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for (path, content) in files {
            base::testing::write_file(root.path(), path, content);
        }
        let Commands { verify, checks } = Commands::obvious(root.path(), &Rewind::default());
        let describe = |check: Check| format!("{}: {}", check.paths[0], check.command);
        verify
            .into_iter()
            .chain(checks.into_iter().map(describe))
            .collect()
    }

    #[test]
    fn a_workspace_is_tested_from_its_root() {
        let files = [
            ("package.json", PACKAGE),
            ("packages/ui/package.json", PACKAGE),
            ("examples/go.mod", ""),
            ("old/go.mod", ""),
            (".gitignore", "old/"),
        ];
        assert_eq!(found(&files), ["npm test"]);
    }

    #[test]
    fn a_root_that_may_test_its_parts_goes_on_doing_so() {
        let files = [("tests/test_a.py", ""), ("rust/Cargo.toml", "")];
        assert_eq!(found(&files), ["python3 -m pytest -q", "/rust: cargo test"]);
    }

    #[test]
    fn each_part_with_other_tools_gets_a_check() {
        let files = [
            ("package.json", PACKAGE),
            ("bun.lock", ""),
            ("backend/pyproject.toml", "pytest"),
            ("services/mail/go.mod", ""),
        ];
        let expected = [
            "/backend: python3 -m pytest -q",
            "/services/mail: go test ./...",
            "**: bun run test",
        ];
        assert_eq!(found(&files), expected);
    }
}
