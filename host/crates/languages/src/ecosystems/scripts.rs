//! Finds the files of the project that a command runs as programs.

use std::path::Path;

use super::all::{entries, is_listed};
use super::shell::{SimpleCommand, resolve, simple_commands};
use super::tree::{Tree, split};

/// Scripts of packages may call each other in a circle.
const MAX_SCRIPTS: usize = 50;

const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
/// The options with which a wrapper, a package manager or Make goes to another folder.
#[rustfmt::skip]
const FOLDER_OPTIONS: &[&str] = &[
    "-C", "--chdir", "--cwd", "--dir", "--directory", "--prefix", "--workspace",
];
const TASK_FILE_OPTIONS: &[&str] = &["-f", "--file", "--makefile", "--justfile"];
/// The options of interpreters whose value is not the script.
const VALUE_OPTIONS: &[&str] = &[
    "-o",
    "-eo",
    "-euo",
    "-r",
    "-W",
    "-X",
    "--import",
    "--require",
];

/// The paths, from the project's root, that `command` may run as programs when it starts in `cwd`.
pub fn scripts_in(command: &str, cwd: &Path) -> Vec<String> {
    let mut search = Search::default();
    search.script(command, &cwd.to_string_lossy());
    search.paths
}

/// Like [`scripts_in`], with those that the command runs by way of a script in a `package.json`.
pub fn scripts_reached(command: &str, folder: &str, tree: &Tree) -> Vec<String> {
    let mut search = Search {
        tree: Some(tree),
        ..Search::default()
    };
    search.script(&tree.without_roots(command), folder);
    search.paths.retain(|path| tree.files.contains(path));
    search.paths
}

#[derive(Default)]
struct Search<'a> {
    tree: Option<&'a Tree>,
    scripts_read: usize,
    paths: Vec<String>,
}

impl Search<'_> {
    fn script(&mut self, script: &str, folder: &str) {
        self.scripts_read += 1;
        if self.scripts_read > MAX_SCRIPTS {
            return;
        }
        for command in simple_commands(script, folder) {
            self.command(&command);
        }
    }

    fn command(&mut self, command: &SimpleCommand) {
        let mut words: Vec<&str> = command.words.iter().map(|word| &*word.text).collect();
        let mut folder = command.folder.clone();
        for target in take_values(&mut words, FOLDER_OPTIONS) {
            // The option may be the script's own, so that is looked for in both folders.
            self.program(&words, &folder);
            folder = resolve(&folder, target).unwrap_or(folder);
        }
        match command.inner_script() {
            Some(inner) => self.script(&inner.text, &folder),
            None => self.program(&words, &folder),
        }
    }

    fn program(&mut self, words: &[&str], folder: &str) {
        let start = words.iter().position(|word| !is_wrapping(word));
        let Some((program, arguments)) = start.and_then(|start| words[start..].split_first())
        else {
            return;
        };
        if words.iter().any(|word| PACKAGE_MANAGERS.contains(word)) {
            self.package_script(program, folder);
        }
        for file in files_run_by(program, arguments.to_vec()) {
            self.paths.extend(resolve(folder, file));
        }
    }

    fn package_script(&mut self, name: &str, folder: &str) {
        let (Some(tree), Some(manifest)) = (self.tree, resolve(folder, "package.json")) else {
            return;
        };
        let text = tree.read(&manifest);
        let package: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        if let Some(script) = package["scripts"][name].as_str() {
            self.script(script, folder);
        }
    }
}

fn files_run_by<'a>(program: &'a str, mut arguments: Vec<&'a str>) -> Vec<&'a str> {
    // A version may follow the name, as in `python3.12`.
    let name = split(program).1;
    let name = name.trim_end_matches(|character: char| !character.is_alphabetic());
    if program == "." || is_listed(name, |ecosystem| ecosystem.interpreters) {
        take_values(&mut arguments, VALUE_OPTIONS);
        arguments.retain(|word| !word.starts_with('-'));
        arguments.truncate(1);
        return arguments;
    }
    let task_files: Vec<&str> = entries(|ecosystem| ecosystem.task_files)
        .filter(|(runner, _)| *runner == name)
        .map(|(_, file)| file)
        .collect();
    if task_files.is_empty() {
        return vec![program];
    }
    let named = take_values(&mut arguments, TASK_FILE_OPTIONS);
    if named.is_empty() { task_files } else { named }
}

/// Takes these `options` out of `words`, and gives their values.
fn take_values<'a>(words: &mut Vec<&'a str>, options: &[&str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    let mut rest = std::mem::take(words).into_iter();
    while let Some(word) = rest.next() {
        match word.split_once('=') {
            Some((option, value)) if options.contains(&option) => values.push(value),
            None if options.contains(&word) => values.extend(rest.next()),
            _ => words.push(word),
        }
    }
    values
}

/// Whether a word comes before the program: a variable, a wrapper, or an option or number that a
/// wrapper takes, as in `timeout 60`.
fn is_wrapping(word: &str) -> bool {
    is_listed(word, |ecosystem| ecosystem.wrappers)
        || PACKAGE_MANAGERS.contains(&word)
        || word.contains('=')
        || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_are_found_behind_wrappers_and_interpreters() {
        let table: [(&str, &str, &[&str]); 5] = [
            ("CI=1 sh -e ./ci/check.sh", "", &["ci/check.sh"]),
            ("timeout 60 uv run python3.12 check.py", "", &["check.py"]),
            ("./a | bundle exec ruby b.rb", "web", &["web/a", "web/b.rb"]),
            ("make test", "", &["Makefile", "makefile", "GNUmakefile"]),
            ("sh 'unclosed", "", &["unclosed"]),
        ];
        for (command, cwd, expected) in table {
            assert_eq!(scripts_in(command, Path::new(cwd)), expected, "{command}");
        }
    }

    #[test]
    fn scripts_are_found_in_other_folders() {
        let package = r#"{"scripts": {"test": "npm run all", "all": "./check.sh; npm test"}}"#;
        let files = ["api/check.sh", "api/Makefile", "api/package.json"];
        let tree = Tree {
            folder: "/copy".into(),
            mounted_at: "/shop".into(),
            files: files.map(str::to_owned).into(),
            reader: Box::new(|path| (path == "api/package.json").then(|| package.to_owned())),
        };
        for (command, expected) in [
            ("cd api && ./check.sh", "api/check.sh"),
            ("cd /shop/api && . ./check.sh", "api/check.sh"),
            ("(cd web && ls) && api/check.sh", "api/check.sh"),
            ("cd web; bash -o pipefail ../api/check.sh", "api/check.sh"),
            ("bash -ec 'cd api; ./check.sh >log'", "api/check.sh"),
            ("env -C api ./check.sh", "api/check.sh"),
            ("api/check.sh --dir out", "api/check.sh"),
            ("npm --prefix api test", "api/check.sh"),
            ("npm run all --prefix=api", "api/check.sh"),
            ("make -C api test", "api/Makefile"),
            ("make test --directory=api", "api/Makefile"),
            ("make -f api/Makefile", "api/Makefile"),
        ] {
            let mut found = scripts_reached(command, "", &tree);
            found.dedup();
            assert_eq!(found, [expected], "{command}");
        }
    }
}
