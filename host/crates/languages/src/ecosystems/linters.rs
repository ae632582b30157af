//! Finds the linters, type checkers and builds that a project has set up for some of its files.

use std::collections::BTreeMap;
use std::path::Path;

use super::all::toolchains;
use super::classify::{FileKind, classify};
use super::language::extension_of;
use super::lists::{Pairs, Words};

pub struct Linter {
    pub program: &'static str,
    /// It changes no file of the project.
    pub command: &'static str,
    /// A file that sets it up, and what that must contain.
    pub signs: Pairs,
    pub extensions: Words,
    pub is_given: Given,
}

/// Which of the changed files a linter gets as arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Given {
    AllFiles,
    /// Few projects check the types of their tests.
    Sources,
    /// It looks at the whole project.
    Nothing,
}

#[derive(Clone)]
pub struct LintCommand {
    pub program: &'static str,
    pub command: String,
    /// Where it runs, from the root.
    pub folder: String,
    /// Its arguments, from the root. `None` if it takes none.
    pub files: Option<Vec<String>>,
}

/// Each linter runs in the nearest folder above a file that sets it up. `read` gives a file's text.
pub fn linters_for<'a>(
    paths: impl Iterator<Item = &'a str> + Clone,
    read: &dyn Fn(&str) -> Option<String>,
) -> Vec<LintCommand> {
    let mut found = Vec::new();
    for linter in toolchains().flat_map(|toolchain| toolchain.linters) {
        let mut is_set_up: BTreeMap<&Path, bool> = BTreeMap::new();
        let mut by_folder: BTreeMap<&Path, Vec<String>> = BTreeMap::new();
        for path in paths.clone().filter(|path| linter.looks_at(path)) {
            let mut folders = Path::new(path).ancestors().skip(1);
            let home = folders.find(|folder| {
                *is_set_up
                    .entry(folder)
                    .or_insert_with(|| linter.is_set_up_in(folder, read))
            });
            if let Some(folder) = home {
                by_folder.entry(folder).or_default().push(path.to_owned());
            }
        }
        for (folder, files) in by_folder {
            found.push(LintCommand {
                program: linter.program,
                command: format!(
                    "PATH={}\"$PATH\" {}",
                    program_folders(folder),
                    linter.command
                ),
                folder: folder.to_string_lossy().into_owned(),
                files: (linter.is_given != Given::Nothing).then_some(files),
            });
        }
    }
    found
}

/// Where packages put their programs, in the folder and in each above it, with a colon after each.
fn program_folders(folder: &Path) -> String {
    let above = (0..=folder.iter().count()).map(|depth| "../".repeat(depth));
    above
        .map(|up| format!("./{up}node_modules/.bin:./{up}.venv/bin:"))
        .collect()
}

impl Linter {
    fn looks_at(&self, path: &str) -> bool {
        self.extensions.contains(&extension_of(path))
            && match classify(path) {
                FileKind::Source | FileKind::Declarations => true,
                FileKind::Generated => false,
                _ => self.is_given != Given::Sources,
            }
    }

    fn is_set_up_in(&self, folder: &Path, read: &dyn Fn(&str) -> Option<String>) -> bool {
        self.signs.iter().any(|(file, mark)| {
            read(&folder.join(file).to_string_lossy()).is_some_and(|text| text.contains(mark))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linter_runs_where_it_is_set_up_on_the_files_that_it_reads() {
        let read = |path: &str| match path {
            "pyproject.toml" => Some("[tool.ruff.lint]\n[tool.mypy]\n".to_owned()),
            "web/tsconfig.json" | "setup.cfg" => Some(String::new()),
            _ => None,
        };
        let paths = [
            "a.py",
            "tests/test_a.py",
            "web/src/a.ts",
            "other/a.ts",
            "README.md",
        ];
        let show = |it: LintCommand| {
            format!(
                "{} {} {:?}",
                it.program,
                it.folder,
                it.files.map(|f| f.len())
            )
        };
        let found: Vec<String> = linters_for(paths.into_iter(), &read)
            .into_iter()
            .map(show)
            .collect();
        assert_eq!(found, ["ruff  Some(2)", "mypy  Some(1)", "tsc web None"]);
    }
}
