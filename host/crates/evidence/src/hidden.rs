//! What a role is told about a run that held hidden tests.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::facts::Failure;
use crate::run::Run;
use crate::terms::Terms;
use base::text::pattern;
use languages::ecosystems::{Outcome, TestId, TestResults};

const MOST_NAMED: usize = 30;

pub const NOTICE: &str = "The host also runs tests that are not in your copy.";

static VALUE: LazyLock<Regex> = pattern!(r#"\b\d+(\.\d+)?\b|"[^"]*"|\B'[^']*'\B"#);

/// An independent test's name, less its parameters and the values that a title was made from.
pub fn name_for_worker(id: &TestId) -> String {
    let name = id.function();
    match name.parts() {
        Some((unit, title)) => format!("{unit}::{}", VALUE.replace_all(title, "_")),
        None => name.to_string(),
    }
}

/// Stands in for the run's output, any line of which could quote a hidden test.
pub fn account(run: &Run, terms: &Terms) -> String {
    if run.succeeded() {
        return String::new();
    }
    let mut lines = vec![format!(
        "{NOTICE} Its output is withheld; run the command yourself to see that of the others."
    )];
    let Ok(results) = &run.results else {
        return lines.join("\n");
    };
    let mut failures = BTreeSet::new();
    for (id, test) in results.with_outcome(Outcome::Failed) {
        if test.file.is_none() || terms.is_hidden(id, test) {
            failures.insert(format!("Fails: {}", name_for_worker(id)));
        } else {
            failures.insert(format!("Fails: {id}: {}", test.message));
        }
    }
    for unit in &results.broken {
        failures.insert(format!("Does not load or build: {}", unit.name));
    }
    lines.extend(failures.into_iter().take(MOST_NAMED));
    lines.join("\n")
}

/// The hidden tests that fail, and the hidden files that do not load.
pub fn failures(results: &TestResults, terms: &Terms) -> Vec<Failure> {
    let mut failures = Vec::new();
    for (id, test) in results.with_outcome(Outcome::Failed) {
        if terms.is_hidden(id, test) {
            failures.push(Failure::of(id, test));
        }
    }
    for unit in &results.broken {
        let file = unit.file.as_ref();
        if file.is_some_and(|file| terms.hidden.contains(file)) {
            failures.push(Failure::of_unit(unit));
        }
    }
    failures
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worker_hears_no_value_in_a_name() {
        for (id, expected) in [
            ("t.py::test_utf_8[35-7]", "t.py::test_utf_8"),
            (
                "2/a.test.js::tax of 35 is 7.5",
                "2/a.test.js::tax of _ is _",
            ),
            (r#"a.ts::"a b" isn't 'a-b'"#, "a.ts::_ isn't _"),
        ] {
            assert_eq!(name_for_worker(&id.into()), expected);
        }
    }
}
