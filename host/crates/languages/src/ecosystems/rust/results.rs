//! Reads the output of `cargo test`, with Cargo's JSON messages and both streams in one.

use std::collections::HashMap;

use serde::Deserialize;

use super::targets::file_of;
use crate::ecosystems::results::{BrokenUnit, Collector, Outcome, Reason, TestResult, TestResults};
use crate::ecosystems::tree::{Tree, join, split};

const MIXED_UP: &str = "the tests' own output is mixed into Cargo's list of results";

#[derive(Deserialize)]
struct Artifact {
    target: Target,
    executable: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    src_path: String,
    #[serde(default)]
    doctest: bool,
}

/// What one test binary printed between `running N tests` and `test result:`.
#[derive(Default)]
struct Listing {
    announced: usize,
    /// The outcome is unknown if uncaptured output came between the name and it.
    tests: Vec<(String, Option<Outcome>)>,
    messages: HashMap<String, String>,
    /// The test whose captured output is being shown.
    showing: Option<String>,
    past_results: bool,
    failures: Vec<String>,
}

struct Parser<'t> {
    tree: &'t Tree,
    collector: Collector,
    /// The root source file of each test binary, and of each library with doctests.
    roots: HashMap<String, String>,
    root: String,
    /// The binary's listing, then those of any runs that its tests started.
    listings: Vec<Listing>,
    doctests: Vec<(String, u32, TestResult)>,
    binary_has_failure: bool,
}

pub fn parse(text: &str, tree: &Tree, fail_fast: bool) -> Result<TestResults, Reason> {
    let mut parser = Parser {
        tree,
        collector: Collector::default(),
        roots: HashMap::new(),
        root: String::new(),
        listings: Vec::new(),
        doctests: Vec::new(),
        binary_has_failure: false,
    };
    let text = console::strip_ansi_codes(text);
    for line in text.lines() {
        parser.read(line)?;
    }
    parser.abandon_listing();

    // A doctest's line moves with any edit above it, so it only orders those of one item.
    parser.doctests.sort_by_key(|(_, line, _)| *line);
    for (id, _, test) in parser.doctests {
        parser.collector.add(&id, test);
    }
    let mut results = parser.collector.results;
    results.stopped_early |= parser.root.is_empty() || (fail_fast && parser.binary_has_failure);
    if parser.root.is_empty() {
        results.broken = build_failures(&text, tree);
    }
    Ok(results)
}

/// The crates that did not compile, each with the first error since the one before.
pub fn build_failures(text: &str, tree: &Tree) -> Vec<BrokenUnit> {
    let mut broken: Vec<BrokenUnit> = Vec::new();
    let mut first_error: Option<(&str, Option<String>)> = None;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(rest) = line.strip_prefix("error: could not compile ") {
            // Cargo shows an error once, even if it breaks both a library and its tests.
            let (message, file) = match (first_error.take(), broken.last()) {
                (Some((message, file)), _) => (message.to_owned(), file),
                (None, Some(last)) => (last.message.clone(), last.file.clone()),
                (None, None) => (line.to_owned(), None),
            };
            broken.push(BrokenUnit {
                name: rest
                    .split(" due to")
                    .next()
                    .unwrap_or(rest)
                    .replace('`', ""),
                file,
                message,
                does_not_compile: true,
            });
        } else if line.starts_with("error") && first_error.is_none() {
            let place = lines
                .peek()
                .and_then(|next| next.trim().strip_prefix("--> "));
            let file = place.and_then(|place| tree.find(place.split(':').next()?));
            first_error = Some((line, file));
        }
    }
    broken
}

impl Parser<'_> {
    fn read(&mut self, line: &str) -> Result<(), Reason> {
        if self.listings.is_empty() {
            self.read_cargo_line(line);
        }
        let depth = self.listings.len();
        // Captured output is shown after the results, and may hold a whole run of its own.
        if let Some(announced) = announced_count(line) {
            self.listings.push(Listing {
                announced,
                ..Listing::default()
            });
        } else if depth == 1 && line.starts_with("error: test failed") {
            self.abandon_listing();
            self.read_cargo_line(line);
        } else if line.starts_with("test result: ") {
            match self.listings.pop() {
                Some(listing) if depth == 1 => self.finish(listing, line)?,
                _ => {}
            }
        } else if let Some(listing) = self.listings.last_mut() {
            listing.read(line);
        }
        Ok(())
    }

    fn read_cargo_line(&mut self, line: &str) {
        let trimmed = line.trim_start();
        if let Ok(Artifact { target, executable }) = serde_json::from_str(line) {
            let root = self
                .tree
                .relative(&target.src_path)
                .unwrap_or(target.src_path);
            if target.doctest {
                self.roots
                    .insert(target.name.replace('-', "_"), root.clone());
            }
            if let Some(executable) = executable {
                self.roots.insert(split(&executable).1.to_owned(), root);
            }
        } else if let Some(library) = trimmed.strip_prefix("Doc-tests ") {
            self.enter(&library.replace('-', "_"));
        } else if let Some(rest) = trimmed.strip_prefix("Running ") {
            let name = split(rest).1.split([')', '`', ' ']).next();
            self.enter(name.unwrap_or_default());
        } else if line.starts_with("error: test failed") && !self.binary_has_failure {
            // The binary has a harness of its own, or failed after its last test.
            self.collector.results.broken.push(BrokenUnit {
                name: self.root.clone(),
                file: self.tree.files.get(&self.root).cloned(),
                message: line.to_owned(),
                does_not_compile: false,
            });
        }
    }

    fn enter(&mut self, name: &str) {
        if let Some(root) = self.roots.get(name) {
            self.root = root.clone();
            self.binary_has_failure = false;
        }
    }

    fn finish(&mut self, listing: Listing, summary: &str) -> Result<(), Reason> {
        let failed = format!(" {} failed;", listing.failures.len());
        if listing.tests.len() != listing.announced || !summary.contains(&failed) {
            return Err(MIXED_UP.into());
        }
        for (name, outcome) in &listing.tests {
            let outcome = if listing.failures.contains(name) {
                Outcome::Failed
            } else {
                outcome.unwrap_or(Outcome::Passed)
            };
            self.add(name, outcome, listing.messages.get(name));
        }
        Ok(())
    }

    /// Keeps what is known of a binary that crashed or was stopped.
    fn abandon_listing(&mut self) {
        let Some(listing) = std::mem::take(&mut self.listings).into_iter().next() else {
            return;
        };
        self.collector.results.stopped_early = true;
        for (name, outcome) in &listing.tests {
            if let Some(outcome) = outcome {
                self.add(name, *outcome, None);
            }
        }
    }

    fn add(&mut self, name: &str, outcome: Outcome, message: Option<&String>) {
        self.binary_has_failure |= outcome == Outcome::Failed;
        let mut test = TestResult {
            outcome,
            file: None,
            message: message.cloned().unwrap_or_default(),
        };
        let Some((path, item, line)) = doctest_parts(name) else {
            test.file = file_of(&self.root, name, self.tree);
            self.collector.add(&format!("{}::{name}", self.root), test);
            return;
        };
        test.file = self.doctest_file(path);
        let unit = test.file.as_deref().unwrap_or(path);
        let id = format!("{unit}::{}", format!("{item} (doctest)").trim_start());
        self.doctests.push((id, line, test));
    }

    /// Rustdoc's path starts at the workspace, which is some folder above the library's root.
    fn doctest_file(&self, path: &str) -> Option<String> {
        let mut folder = self.root.as_str();
        while !folder.is_empty() {
            folder = split(folder).0;
            let file = join(folder, path)?;
            if self.tree.files.contains(&file) {
                return Some(file);
            }
        }
        None
    }
}

impl Listing {
    fn read(&mut self, line: &str) {
        if line == "failures:" || line == "successes:" {
            // The heading comes before the failures' output, and again before their names.
            self.past_results = true;
            self.showing = None;
            self.failures.clear();
        } else if !self.past_results {
            self.read_result(line);
        } else if let Some(name) = line.strip_prefix("---- ") {
            self.showing = name.strip_suffix(" stdout ----").map(str::to_owned);
        } else if let Some(name) = &self.showing {
            let message = self.messages.entry(name.clone()).or_default();
            if line.starts_with("thread '") && line.contains(" panicked at ") {
                message.clear();
            } else if !line.starts_with("note: run with `RUST_BACKTRACE") {
                message.push_str(line);
                message.push('\n');
            }
        } else if let Some(name) = line.strip_prefix("    ") {
            let is_passed =
                |(test, outcome): &(String, _)| test == name && *outcome == Some(Outcome::Passed);
            if !self.tests.iter().any(is_passed) {
                self.failures.push(name.to_owned());
            }
        }
    }

    fn read_result(&mut self, line: &str) {
        let Some((name, rest)) = line
            .strip_prefix("test ")
            .and_then(|l| l.split_once(" ... "))
        else {
            return;
        };
        let outcome = match rest {
            "ok" => Some(Outcome::Passed),
            "FAILED" => Some(Outcome::Failed),
            _ if rest == "ignored" || rest.starts_with("ignored, ") => Some(Outcome::Skipped),
            _ => None,
        };
        let mut name = name;
        for mode in [" - should panic", " - compile fail", " - compile"] {
            name = name.trim_end_matches(mode);
        }
        self.tests.push((name.to_owned(), outcome));
    }
}

fn announced_count(line: &str) -> Option<usize> {
    let count = line.strip_prefix("running ")?.trim_end_matches('s');
    count.strip_suffix(" test")?.parse().ok()
}

/// The parts of `src/lib.rs - add (line 3)`.
fn doctest_parts(name: &str) -> Option<(&str, &str, u32)> {
    let (path, rest) = name.split_once(" - ")?;
    let (item, line) = rest.strip_suffix(')')?.rsplit_once("(line ")?;
    Some((path, item.trim(), line.parse().ok()?))
}
