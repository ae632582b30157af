//! Tells an edit that only adds tests from one that may ask less of the code.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag};

use crate::reasons::Weakening;
use base::diff::{deadline, operations};
use base::text::pattern;
use languages::ecosystems::Language;

/// This matches an assignment or a call, but not a row in a table of cases.
static STATEMENT: LazyLock<Regex> =
    pattern!(r"^(let |const |var )?[\w.\[\], ]+(\s[-+*]?=\s.*[^,]|\(.*\);?)$");
static ASSERTION: LazyLock<Regex> = pattern!(r"(?i)^(await |self\.)?(assert|expect|require)");
static COMMENT: LazyLock<Regex> = pattern!(r"^(#( |$)|//( |/|$))");
static WORD: LazyLock<Regex> = pattern!(r"\w+");

/// Lines that were inserted at one place.
struct Addition<'a> {
    /// The lines, without their indentation.
    lines: Vec<&'a str>,
    /// Whether the body of an existing test goes on after them.
    is_inside_body: bool,
}

/// Compares two versions of some tests. Additions can do harm only if the text
/// `bears_on_old_tests`, which a new file of tests does not.
pub fn weakening(
    language: &Language,
    before: &str,
    after: &str,
    bears_on_old_tests: bool,
) -> Option<Weakening> {
    let old = meaningful_lines(before);
    let new = meaningful_lines(after);
    let Some(additions) = additions(language, &old, &new) else {
        if drops_assertion(language, &old, &new) {
            return Some(Weakening::DropsAssertion);
        }
        return Some(Weakening::ChangesTests);
    };
    if !bears_on_old_tests {
        return None;
    }
    for addition in additions {
        if addition.reaches_other_tests(language)
            || (!old.is_empty() && addition.silences_its_test(language))
        {
            return Some(Weakening::SilencesTests);
        }
    }
    if language.shadowed_tests(after) > language.shadowed_tests(before) {
        return Some(Weakening::SilencesTests);
    }
    None
}

/// Whether an assertion is gone, with nothing in its place that could check as much.
fn drops_assertion(language: &Language, old: &[&str], new: &[&str]) -> bool {
    let kept: HashSet<&str> = new.iter().map(|line| line.trim_start()).collect();
    let steps = operations(Algorithm::Patience, old, new, deadline());
    steps.iter().any(|step| {
        let (_, removed, inserted) = step.as_tag_tuple();
        let is_lost = |line: &str| ASSERTION.is_match(line) && !kept.contains(line);
        // What follows a new definition belongs to another test.
        let mut replacement = new[inserted]
            .iter()
            .map(|line| line.trim_start())
            .take_while(|line| !language.starts_definition(line));
        old[removed].iter().any(|line| is_lost(line.trim_start()))
            && !replacement.any(|line| line.contains('(') || ASSERTION.is_match(line))
    })
}

fn meaningful_lines(source: &str) -> Vec<&str> {
    source
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty() && !COMMENT.is_match(line.trim_start()))
        .collect()
}

/// What `new` adds to `old`, or `None` if it also changes or removes a line.
fn additions<'a>(
    language: &Language,
    old: &[&'a str],
    new: &[&'a str],
) -> Option<Vec<Addition<'a>>> {
    let mut additions = Vec::new();
    // A diff that runs out of time reports lines as replaced, which is the safe answer.
    for step in operations(Algorithm::Patience, old, new, deadline()) {
        let (tag, removed, inserted) = step.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let next_line = new.get(inserted.end);
        let inserted = &new[inserted];
        if !only_imports_grew(language, &old[removed], inserted) {
            return None;
        }
        additions.push(Addition {
            lines: inserted.iter().map(|line| line.trim_start()).collect(),
            is_inside_body: next_line.is_some_and(|line| continues_body(language, line)),
        });
    }
    Some(additions)
}

/// Whether each removed line is an import whose every word is among the inserted lines.
fn only_imports_grew(language: &Language, removed: &[&str], inserted: &[&str]) -> bool {
    if removed.is_empty() {
        return true;
    }
    let inserted_words: HashSet<&str> = inserted.iter().flat_map(|line| words(line)).collect();
    removed.iter().all(|line| {
        language.is_import(line.trim_start())
            && words(line).all(|word| inserted_words.contains(word))
    })
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    WORD.find_iter(line).map(|word| word.as_str())
}

fn continues_body(language: &Language, line: &str) -> bool {
    let code = line.trim_start();
    line.starts_with(char::is_whitespace)
        && !code.starts_with(['}', ')', ']', '@', '#'])
        && !language.starts_definition(code)
}

impl Addition<'_> {
    fn reaches_other_tests(&self, language: &Language) -> bool {
        self.lines
            .iter()
            .any(|line| language.reaches_other_tests(line))
    }

    fn silences_its_test(&self, language: &Language) -> bool {
        for line in self.lines_on_existing_code(language) {
            if language.is_import(line) || line.contains("__main__") {
                continue;
            }
            // A statement in the middle of a test can change what its assertions see.
            let interferes =
                self.is_inside_body && STATEMENT.is_match(line) && !ASSERTION.is_match(line);
            if interferes || language.silences_its_test(line) {
                return true;
            }
        }
        false
    }

    /// The lines that belong to no new definition: those before the first one and its decorators,
    /// and decorators at the end, which fall on the existing test that follows.
    fn lines_on_existing_code(&self, language: &Language) -> Vec<&str> {
        let lines = &self.lines;
        let Some(definition) = lines
            .iter()
            .position(|line| language.starts_definition(line))
        else {
            return lines.clone();
        };
        let new_start = definition - decorators_at_end(&lines[..definition]);
        let new_end = lines.len() - decorators_at_end(lines);
        [&lines[..new_start], &lines[new_end..]].concat()
    }
}

fn decorators_at_end(lines: &[&str]) -> usize {
    lines
        .iter()
        .rev()
        .take_while(|line| line.starts_with('@') || line.starts_with("#["))
        .count()
}
