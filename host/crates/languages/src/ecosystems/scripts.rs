//! Finds the files of the project that a command runs as programs.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::Path;

use super::all::toolchains;
use super::lists::is_listed;
use super::node::{PACKAGE_MANAGERS, PackageScripts};
use super::shell::{ShellScript, SimpleCommand, resolve};
use super::tree::{Tree, split};

/// Each word of a script that cannot be parsed is tried in up to this many folders.
const MAX_GUESSED_FOLDERS: usize = 16;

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
/// If it cannot be parsed, each of its words is taken for a program.
pub fn scripts_in(command: &str, cwd: &Path) -> Vec<String> {
    Search::through(command, &cwd.to_string_lossy(), None).paths
}

/// Like [`scripts_in`], with those that the command runs by way of a script in a `package.json`.
pub fn scripts_reached(command: &str, folder: &str, tree: &Tree) -> Vec<String> {
    let search = Search::through(&tree.without_roots(command), folder, Some(tree));
    let mut paths = search.paths;
    paths.retain(|path| tree.files.contains(path));
    let is_named = |file: &&String| search.unplaced_names.contains(split(file).1);
    paths.extend(tree.files.iter().filter(is_named).cloned());
    paths
}

#[derive(Default)]
struct Search<'a> {
    tree: Option<&'a Tree>,
    /// Each script that is still to be read, and the folder that it starts in.
    waiting: VecDeque<(String, String)>,
    /// Scripts of packages may call each other in a circle.
    seen: HashSet<(String, String)>,
    /// By folder.
    packages: HashMap<String, PackageScripts>,
    paths: Vec<String>,
    /// The file names in scripts that cannot be parsed. Those may be run in any folder.
    unplaced_names: HashSet<String>,
}

impl<'a> Search<'a> {
    fn through(command: &str, folder: &str, tree: Option<&'a Tree>) -> Self {
        let mut search = Self {
            tree,
            ..Self::default()
        };
        search.add_script(command, folder);
        while let Some((source, folder)) = search.waiting.pop_front() {
            let Some(script) = ShellScript::parse(&source, &folder) else {
                search.unparsed(&source, &folder);
                continue;
            };
            for command in &script.commands {
                search.command(command);
            }
            for embedded in &script.embedded {
                search.add_script(&embedded.text, &embedded.folder);
            }
        }
        search
    }

    fn add_script(&mut self, source: &str, folder: &str) {
        let script = (source.to_owned(), folder.to_owned());
        if self.seen.insert(script.clone()) {
            self.waiting.push_back(script);
        }
    }

    /// A shell may run what our parser refuses, so any word may be a program or a package's script.
    fn unparsed(&mut self, source: &str, start: &str) {
        let is_gap =
            |character: char| character.is_whitespace() || "\"'`;&|()<>=\\".contains(character);
        let mut folders = BTreeSet::from([start.to_owned()]);
        let mut words = BTreeSet::new();
        let mut previous = "";
        for word in source.split(is_gap).filter(|word| !word.is_empty()) {
            let is_folder =
                ["cd", "pushd"].contains(&previous) || FOLDER_OPTIONS.contains(&previous);
            if is_folder && folders.len() < MAX_GUESSED_FOLDERS {
                folders.extend(resolve(start, word));
            }
            words.insert(word);
            previous = word;
        }
        let has_manager = PACKAGE_MANAGERS.iter().any(|name| words.contains(name));
        for folder in folders {
            for word in &words {
                if has_manager {
                    self.package_script(word, &folder);
                }
                for file in files_run_by(word, Vec::new()) {
                    self.paths.extend(resolve(&folder, file));
                    self.unplaced_names.insert(split(file).1.to_owned());
                }
            }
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
            Some(inner) => self.add_script(&inner.text, &folder),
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
        let Some(tree) = self.tree else {
            return;
        };
        let read = || PackageScripts::read(folder, &tree.reader).unwrap_or_default();
        let scripts = self.packages.entry(folder.to_owned()).or_insert_with(read);
        if let Some(script) = scripts.get(name).map(str::to_owned) {
            self.add_script(&script, folder);
        }
    }
}

fn files_run_by<'a>(program: &'a str, mut arguments: Vec<&'a str>) -> Vec<&'a str> {
    // A version may follow the name, as in `python3.12`.
    let name = split(program).1;
    let name = name.trim_end_matches(|character: char| !character.is_alphabetic());
    if program == "."
        || toolchains().any(|toolchain| is_listed(name, toolchain.programs.interpreters))
    {
        take_values(&mut arguments, VALUE_OPTIONS);
        arguments.retain(|word| !word.starts_with('-'));
        arguments.truncate(1);
        return arguments;
    }
    let task_files: Vec<&str> = toolchains()
        .flat_map(|toolchain| toolchain.programs.task_files)
        .filter(|(runner, _)| *runner == name)
        .map(|(_, file)| *file)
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
    toolchains().any(|toolchain| is_listed(word, toolchain.programs.wrappers))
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
            ("cd api; ls $(./check.sh)", "api/check.sh"),
            ("echo `api/check.sh`", "api/check.sh"),
            ("sh <<END\napi/check.sh\nEND", "api/check.sh"),
            ("( (api/check.sh) )", "api/check.sh"),
        ] {
            let mut found = scripts_reached(command, "", &tree);
            found.dedup();
            assert_eq!(found, [expected], "{command}");

            let unparsed = [
                format!("{command}\n'"),
                format!("{command}\n#{}", "long ".repeat(4_000)),
                format!("{}{command}\n{}", "(:; ".repeat(9), ")".repeat(9)),
            ];
            for command in unparsed {
                assert!(ShellScript::parse(&command, "").is_none(), "{command}");
                let found = scripts_reached(&command, "", &tree);
                assert!(found.iter().any(|path| path == expected), "{command}");
            }
        }
    }
}
