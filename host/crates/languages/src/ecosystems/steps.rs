//! Tells whether tests were the last thing that a command ran, by reading it and its wrappers.

use serde::{Deserialize, Serialize};

use super::tree::{Tree, join, split};

const MAX_DEPTH: usize = 6;
const MAX_STEPS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// The command's last step is a test runner, and it was reached.
    TestsLast,
    /// Some other step comes last, or the last runner was never started.
    TestsNotLast,
    /// The command has a pipe, a branch or a program that may hide further steps.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Runner,
    /// It starts no test runner.
    Chore,
    /// A program of which nothing is known.
    Other,
}

#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "pytest", "py.test", "unittest", "jest", "vitest", "mocha", "_mocha", "rspec", "gotestsum",
];

#[rustfmt::skip]
const CHORES: &[&str] = &[
    ".", ":", "[", "cat", "cp", "echo", "export", "mkdir", "printf", "rm", "set", "source", "test",
    "touch", "true", "false", "unset", "biome", "black", "eslint", "flake8", "golangci-lint",
    "isort", "mypy", "oxlint", "prettier", "pylint", "pyright", "rubocop", "ruff", "tsc",
];

/// Words that only start the program after them.
#[rustfmt::skip]
const PREFIXES: &[&[&str]] = &[
    &["env"], &["exec"], &["time"], &["npx"], &["cross-env"], &["uv", "run"], &["poetry", "run"],
    &["pdm", "run"], &["pipenv", "run"], &["bundle", "exec"], &["pnpm", "exec"],
    &["coverage", "run"],
];

/// `starts` counts the starts of runners that were seen. With `has_report`, the one program that is
/// not known is taken for the runner.
pub fn ending(command: &str, folder: &str, tree: &Tree, starts: usize, has_report: bool) -> Ending {
    let mut reader = Reader {
        tree,
        steps: Vec::new(),
    };
    if reader.script(command, folder, 0).is_none() {
        return Ending::Unknown;
    }
    let count = |kind| reader.steps.iter().filter(|step| **step == kind).count();
    let runners = count(Step::Runner);
    let others = count(Step::Other);
    match reader.steps.last() {
        Some(Step::Chore) => Ending::TestsNotLast,
        Some(_) if has_report && runners + others == 1 => Ending::TestsLast,
        Some(Step::Runner) if has_report => Ending::Unknown,
        Some(Step::Runner) if starts < runners => Ending::TestsNotLast,
        Some(Step::Runner) if starts == runners && others == 0 => Ending::TestsLast,
        _ => Ending::Unknown,
    }
}

/// Each method gives `None` where the steps cannot be told.
struct Reader<'t> {
    tree: &'t Tree,
    steps: Vec<Step>,
}

impl Reader<'_> {
    fn script(&mut self, script: &str, folder: &str, depth: usize) -> Option<()> {
        let mut folder = folder.to_owned();
        for step in split_steps(script)? {
            if depth > MAX_DEPTH || self.steps.len() > MAX_STEPS {
                return None;
            }
            let words = shlex::split(&step)?;
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            match without_prefixes(&words) {
                [] => {}
                ["cd", target] if !target.contains('$') => folder = join(&folder, target)?,
                [
                    "cd" | "if" | "for" | "while" | "until" | "case" | "trap" | "!" | "{",
                    ..,
                ] => {
                    return None;
                }
                [program, arguments @ ..] => {
                    self.program(program, arguments, &folder, depth + 1)?
                }
            }
        }
        Some(())
    }

    fn program(&mut self, path: &str, words: &[&str], folder: &str, depth: usize) -> Option<()> {
        let name = split(path).1;
        let has = |word| words.contains(&word);
        let last_goal = words.iter().rfind(|word| !word.starts_with('-'));
        let step = match (name, words) {
            _ if RUNNERS.contains(&name) => Step::Runner,
            _ if CHORES.contains(&name) => Step::Chore,
            ("npm" | "pnpm" | "yarn", _) => return self.package_script(name, words, folder, depth),
            ("make", [target] | ["-s", target]) => return self.make(target, folder, depth),
            ("make", _) => return None,
            ("sh" | "bash", ["-c" | "-ec", script]) => return self.script(script, folder, depth),
            ("sh" | "bash", [file, ..]) => return self.shell_file(file, folder, depth),
            ("node" | "tsx", _) if has("--test") => Step::Runner,
            ("go" | "cargo", ["test" | "nextest", ..]) => Step::Runner,
            ("go" | "cargo", ["build" | "check" | "clippy" | "fmt" | "vet", ..]) => Step::Chore,
            ("mvn" | "mvnw" | "gradle" | "gradlew", _) if last_goal == Some(&"test") => {
                Step::Runner
            }
            // Any other goal of these may go on after the tests.
            ("mvn" | "mvnw" | "gradle" | "gradlew" | "tox" | "nox", _) => return None,
            ("rake", ["test" | "spec"]) => Step::Runner,
            ("ruby", [.., file]) if file.ends_with("_test.rb") => Step::Runner,
            _ if self.is_shell_file(path, folder) => return self.shell_file(path, folder, depth),
            _ => Step::Other,
        };
        self.steps.push(step);
        Some(())
    }

    fn package_script(
        &mut self,
        manager: &str,
        words: &[&str],
        folder: &str,
        depth: usize,
    ) -> Option<()> {
        let mut words = words.to_vec();
        words.retain(|word| !["-s", "--silent", "run", "run-script"].contains(word));
        let (name, rest) = words.split_first()?;
        // Such a flag may run the script in other packages.
        if name.starts_with('-') || (manager == "npm" && rest.first().is_some_and(|w| *w != "--")) {
            return None;
        }
        let manifest = self.tree.read(&join(folder, "package.json")?);
        let package: serde_json::Value = serde_json::from_str(&manifest).ok()?;
        let scripts = &package["scripts"];
        if !scripts[name].is_string() {
            return self.program(name, rest, folder, depth + 1);
        }
        for stage in ["pre", "", "post"] {
            if let Some(script) = scripts[format!("{stage}{name}")].as_str() {
                self.script(script, folder, depth)?;
            }
        }
        Some(())
    }

    fn make(&mut self, target: &str, folder: &str, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH || self.steps.len() > MAX_STEPS {
            return None;
        }
        let makefile = self
            .tree
            .read(&join(folder, "Makefile")?)
            .replace("\\\n", " ");
        let heading = format!("{target}:");
        let mut lines = makefile
            .lines()
            .skip_while(|line| !line.starts_with(&heading));
        let prerequisites = &lines.next()?[heading.len()..];
        if lines.clone().any(|line| line.starts_with(&heading)) {
            return None;
        }
        for prerequisite in prerequisites.split('#').next()?.split_whitespace() {
            self.make(prerequisite, folder, depth + 1)?;
        }
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with("if") {
                return None;
            }
            let Some(recipe) = line.strip_prefix('\t') else {
                break;
            };
            let recipe = expand_variables(recipe.trim_start_matches('@'), &makefile);
            self.script(&recipe, folder, depth)?;
        }
        Some(())
    }

    fn is_shell_file(&self, path: &str, folder: &str) -> bool {
        let Some(file) = join(folder, path).filter(|_| path.contains('/')) else {
            return false;
        };
        let source = self.tree.read(&file);
        let first_line = source.lines().next().unwrap_or_default();
        path.ends_with(".sh") || (first_line.starts_with("#!") && first_line.contains("sh"))
    }

    fn shell_file(&mut self, path: &str, folder: &str, depth: usize) -> Option<()> {
        let file = self.tree.files.get(&join(folder, path)?)?;
        self.script(&self.tree.read(file), folder, depth)
    }
}

fn without_prefixes<'w>(mut words: &'w [&'w str]) -> &'w [&'w str] {
    while let Some((first, rest)) = words.split_first() {
        let is_python = split(first).1.starts_with("python") && rest.contains(&"-m");
        if let Some(prefix) = PREFIXES.iter().find(|prefix| words.starts_with(prefix)) {
            words = &words[prefix.len()..];
        } else if first.contains('=') || first.starts_with('-') || is_python {
            words = rest;
        } else {
            break;
        }
    }
    words
}

/// Fills in the variables that the Makefile sets once, on a line of their own.
fn expand_variables(recipe: &str, makefile: &str) -> String {
    let mut recipe = recipe.replace("$(MAKE)", "make");
    for (name, value) in makefile.lines().filter_map(|line| line.split_once('=')) {
        let name = name.trim_end_matches([' ', ':', '?']);
        if !value.contains('$') {
            recipe = recipe.replace(&format!("$({name})"), value.trim());
        }
    }
    recipe
}

/// The simple commands of a script that joins them only with `&&`, `;` and new lines.
fn split_steps(script: &str) -> Option<Vec<String>> {
    let mut steps = Vec::new();
    let mut step = String::new();
    let mut quote = None;
    let mut characters = script.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None | Some('"'), '\\') => {
                step.push(character);
                step.push(characters.next()?);
                continue;
            }
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, '#') if step.is_empty() || step.ends_with(' ') => {
                while characters.next_if(|next| *next != '\n').is_some() {}
                continue;
            }
            (None, '&') if step.ends_with('>') => {}
            (None, '&' | ';' | '\n') => {
                if character == '&' {
                    characters.next_if_eq(&'&')?;
                }
                steps.push(std::mem::take(&mut step));
                continue;
            }
            (None, '|' | '(' | ')' | '`' | '<') => return None,
            (None, _) => {}
        }
        step.push(character);
    }
    steps.push(step);
    Some(steps)
}
