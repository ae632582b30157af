//! Reads the events of `go test -json`, and narrows a run to packages and test functions.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::ecosystems::results::{
    BrokenUnit, Collector, Outcome, Selection, TestResult, TestResults,
};
use crate::ecosystems::tree::{Tree, join, split};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: String,
}

#[derive(Default)]
struct Package {
    /// A test has no outcome until it ends.
    tests: BTreeMap<String, (Option<Outcome>, String)>,
    output: String,
    outcome: Option<Outcome>,
    /// The package whose errors kept this one from being built.
    failed_build: Option<String>,
    panicked: bool,
}

/// `fail_fast` says that the run had `-failfast`, of which the events show nothing.
pub fn parse(text: &str, tree: &Tree, fail_fast: bool) -> TestResults {
    let mut packages: BTreeMap<String, Package> = BTreeMap::new();
    // Before Go 1.24 the compiler's errors are plain lines, which are kept under the empty name.
    let mut build_errors: BTreeMap<String, String> = BTreeMap::new();
    for line in text.lines() {
        let event = serde_json::from_str(line).unwrap_or_else(|_| plain_line(line));
        if event.action == "build-output" && !event.output.starts_with("# ") {
            let errors = build_errors.entry(event.import_path).or_default();
            errors.push_str(&event.output);
        } else if !event.package.is_empty() {
            packages
                .entry(event.package.clone())
                .or_default()
                .note(event);
        }
    }

    let modules = Modules::of(tree);
    let mut collector = Collector::default();
    collector.results.stopped_early = packages.is_empty();
    for (name, package) in packages {
        let files = modules.test_files(&name, tree);
        let mut has_failure = false;
        for (test, (outcome, message)) in package.tests {
            collector.results.stopped_early |= outcome.is_none();
            let outcome = match (outcome, package.outcome) {
                (Some(outcome), _) => outcome,
                // The test was running when its package crashed or timed out.
                (None, Some(Outcome::Failed)) => Outcome::Failed,
                (None, _) => continue,
            };
            has_failure |= outcome == Outcome::Failed;
            let function = test.split('/').next().unwrap_or_default();
            let result = TestResult {
                outcome,
                file: files.get(function).cloned(),
                message,
            };
            collector.add(&format!("{name}::{test}"), result);
        }
        collector.results.stopped_early |=
            package.outcome.is_none() || (has_failure && (package.panicked || fail_fast));
        if let Some(culprit) = package.failed_build {
            let message = build_errors.get(&culprit).cloned().unwrap_or_default();
            collector.results.broken.push(BrokenUnit {
                file: tree.find(message.split(':').next().unwrap_or_default()),
                name,
                message,
                does_not_compile: true,
            });
        } else if package.outcome == Some(Outcome::Failed) && !has_failure {
            collector.results.broken.push(BrokenUnit {
                name,
                file: None,
                message: package.output,
                does_not_compile: false,
            });
        }
    }
    collector.results
}

fn plain_line(line: &str) -> Event {
    match line
        .strip_prefix("FAIL\t")
        .and_then(|rest| rest.split_once(' '))
    {
        Some((package, rest)) => Event {
            action: "fail".into(),
            package: package.into(),
            output: rest.into(),
            ..Event::default()
        },
        None => Event {
            action: "build-output".into(),
            output: format!("{line}\n"),
            ..Event::default()
        },
    }
}

impl Package {
    fn note(&mut self, event: Event) {
        let outcome = match event.action.as_str() {
            "pass" => Some(Outcome::Passed),
            "fail" => Some(Outcome::Failed),
            "skip" => Some(Outcome::Skipped),
            _ => None,
        };
        self.panicked |= event.output.starts_with("panic: ");
        if event.test.is_empty() {
            self.outcome = self.outcome.max(outcome);
            self.output.push_str(&event.output);
            let last_words = event.output.trim_end();
            if last_words.ends_with("[build failed]") || last_words.ends_with("[setup failed]") {
                self.failed_build = Some(String::new());
            }
            if !event.failed_build.is_empty() {
                self.failed_build = Some(event.failed_build);
            }
            return;
        }
        let (known, message) = self.tests.entry(event.test).or_default();
        *known = outcome.max(*known);
        let output = event.output.trim_start();
        if !output.starts_with("=== ") && !output.starts_with("--- ") {
            message.push_str(output);
        }
    }
}

/// The files that `go.sh` reads in a narrowed run, and the ids that they account for.
pub fn narrow<'s>(
    selection: &'s Selection,
    tree: &Tree,
    placed: &mut BTreeSet<&'s str>,
) -> Vec<(&'static str, String)> {
    let modules = Modules::of(tree);
    let mut packages = BTreeSet::new();
    let mut functions = BTreeSet::new();
    for file in selection
        .files
        .iter()
        .filter(|file| file.ends_with("_test.go"))
    {
        packages.insert(modules.package_in(split(file).0));
        functions.extend(test_functions(&tree.read(file)));
    }
    for id in &selection.ids {
        let own = id.function();
        let Some((package, function)) = own.parts() else {
            continue;
        };
        if modules.folder_of(package).is_some() {
            packages.insert(package.to_owned());
            functions.insert(regex::escape(function));
            placed.insert(id);
        }
    }
    let packages = packages.iter().map(|package| format!("{package}\n"));
    let functions = Vec::from_iter(functions).join("|");
    vec![
        ("go-packages", packages.collect()),
        ("go-tests", format!("^({functions})$")),
    ]
}

/// Each module's import path, and its folder.
struct Modules(Vec<(String, String)>);

impl Modules {
    fn of(tree: &Tree) -> Self {
        let mut modules = Vec::new();
        for folder in tree.folders_with("go.mod") {
            let manifest = tree.read(&join(folder, "go.mod").unwrap_or_default());
            let line = manifest
                .lines()
                .find_map(|line| line.strip_prefix("module"));
            if let Some(path) = line.and_then(|line| line.split_whitespace().next()) {
                modules.push((path.trim_matches('"').to_owned(), folder.to_owned()));
            }
        }
        // An inner module comes before the one around it.
        modules.sort_by_key(|(_, folder)| std::cmp::Reverse(folder.len()));
        Self(modules)
    }

    fn folder_of(&self, package: &str) -> Option<String> {
        let mut modules = self.0.iter();
        modules.find_map(|(path, folder)| join(folder, below(package, path)?))
    }

    fn package_in(&self, folder: &str) -> String {
        let mut modules = self.0.iter();
        let package = modules.find_map(|(path, root)| join(path, below(folder, root)?));
        package.unwrap_or_else(|| folder.to_owned())
    }

    /// The file of each of the package's test functions.
    fn test_files(&self, package: &str, tree: &Tree) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        let Some(folder) = self.folder_of(package) else {
            return files;
        };
        for file in &tree.files {
            if file.ends_with("_test.go") && split(file).0 == folder {
                for function in test_functions(&tree.read(file)) {
                    files.insert(function, file.clone());
                }
            }
        }
        files
    }
}

fn below<'p>(path: &'p str, root: &str) -> Option<&'p str> {
    std::path::Path::new(path).strip_prefix(root).ok()?.to_str()
}

fn test_functions(source: &str) -> Vec<String> {
    let mut functions = Vec::new();
    for line in source.lines() {
        let Some((name, _)) = line
            .strip_prefix("func ")
            .and_then(|rest| rest.split_once('('))
        else {
            continue;
        };
        // A method of a testify suite runs under a function that may be in another file.
        if name.is_empty() && line.contains(") Test") {
            functions.push(".*".to_owned());
        } else if ["Test", "Example", "Fuzz"]
            .iter()
            .any(|kind| name.starts_with(kind))
        {
            functions.push(regex::escape(name.trim()));
        }
    }
    functions
}
