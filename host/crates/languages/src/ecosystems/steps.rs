//! Tells whether tests were the last thing that a command ran, by reading it and its wrappers.

use serde::{Deserialize, Serialize};

use super::all::{runners, toolchains};
use super::lists::Words;
use super::make::MakeRule;
use super::node::{PackageScripts, ScriptCall};
use super::shell::ShellScript;
use super::toolchain::Programs;
use super::tree::{Tree, join, split};

const MAX_DEPTH: usize = 6;
const MAX_STEPS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// The command's last step is a test runner, and it was reached.
    TestsLast,
    /// Some other step comes last, or the last runner was never started.
    TestsNotLast,
    /// The command has a pipe, a branch or a program that may hide further steps, or it cannot
    /// be parsed.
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

/// `starts` counts the starts of runners that were seen. With `has_report`, the one program that is
/// not known is taken for the runner.
pub fn ending(command: &str, folder: &str, tree: &Tree, starts: usize, has_report: bool) -> Ending {
    let mut reader = Reader::new(tree);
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

/// The linters and the like that the command is seen to run.
pub fn chores_in(command: &str, folder: &str, tree: &Tree) -> Vec<String> {
    let mut reader = Reader::new(tree);
    reader.script(command, folder, 0);
    reader.chores
}

/// Each method gives `None` where the steps cannot be told.
struct Reader<'t> {
    tree: &'t Tree,
    steps: Vec<Step>,
    chores: Vec<String>,
}

impl<'t> Reader<'t> {
    fn new(tree: &'t Tree) -> Self {
        let (steps, chores) = Default::default();
        Self {
            tree,
            steps,
            chores,
        }
    }

    fn script(&mut self, script: &str, folder: &str, depth: usize) -> Option<()> {
        let script = ShellScript::parse(script, folder).filter(|script| script.is_sequence)?;
        for command in &script.commands {
            if depth > MAX_DEPTH || self.steps.len() > MAX_STEPS {
                return None;
            }
            let words: Vec<&str> = command.words.iter().map(|word| &*word.text).collect();
            match without_prefixes(&words) {
                [] => {}
                ["cd" | "trap", ..] => return None,
                [program, arguments @ ..] => {
                    self.program(program, arguments, &command.folder, depth + 1)?
                }
            }
        }
        Some(())
    }

    fn program(&mut self, path: &str, words: &[&str], folder: &str, depth: usize) -> Option<()> {
        let name = split(path).1;
        let command = [&[name], words].concat();
        let is_among = |list| length_of_start(&command, list).is_some();
        let step = match (name, words) {
            _ if runners().any(|runner| (runner.is_started_by)(name, words)) => Step::Runner,
            _ if is_among(|programs| programs.chores) => {
                self.chores.push(name.to_owned());
                Step::Chore
            }
            _ if is_among(|programs| programs.many_steps) => return None,
            _ if ScriptCall::is_made_by(name, words) => {
                return self.package_script(&ScriptCall::read(name, words)?, folder, depth);
            }
            ("make", [target] | ["-s", target]) => return self.make(target, folder, depth),
            ("make", _) => return None,
            ("sh" | "bash", ["-c" | "-ec", script]) => return self.script(script, folder, depth),
            ("sh" | "bash", [file, ..]) => return self.shell_file(file, folder, depth),
            _ if self.is_shell_file(path, folder) => return self.shell_file(path, folder, depth),
            _ => Step::Other,
        };
        self.steps.push(step);
        Some(())
    }

    fn package_script(&mut self, call: &ScriptCall, folder: &str, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        let scripts = PackageScripts::read(folder, &self.tree.reader)?;
        let Some(script) = scripts.get(call.name) else {
            return self.program(call.name, call.arguments, folder, depth + 1);
        };
        let stages = [
            scripts.before(call.name),
            Some(script),
            scripts.after(call.name),
        ];
        for stage in stages.into_iter().flatten() {
            self.script(stage, folder, depth)?;
        }
        Some(())
    }

    fn make(&mut self, target: &str, folder: &str, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH || self.steps.len() > MAX_STEPS {
            return None;
        }
        let rule = MakeRule::read(&self.tree.read(&join(folder, "Makefile")?), target)?;
        for prerequisite in &rule.prerequisites {
            self.make(prerequisite, folder, depth + 1)?;
        }
        for line in &rule.recipe {
            self.script(line, folder, depth)?;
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
        if let Some(length) = length_of_start(words, |programs| programs.prefixes) {
            words = &words[length..];
        } else if first.contains('=') || first.starts_with('-') || is_python {
            words = rest;
        } else {
            break;
        }
    }
    words
}

/// How many of the first `words` are an entry in one list of some toolchain.
fn length_of_start(words: &[&str], list: fn(&Programs) -> Words) -> Option<usize> {
    let entries = toolchains().flat_map(|toolchain| list(&toolchain.programs));
    entries
        .map(|entry| Vec::from_iter(entry.split(' ')))
        .find(|entry| words.starts_with(entry))
        .map(|entry| entry.len())
}
