//! What a job's call and the settings allow a change.

use std::collections::BTreeSet;
use std::path::Path;

use globset::GlobSet;
use regex::RegexSet;

use crate::Ruling;
use crate::grading::{Intent, Intents};
use base::error::{Code, Result};
use languages::ecosystems::{TestId, TestResult};

#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// The most demanding of the `intents`.
    pub intent: Intent,
    pub intents: Intents,
    /// Tests that the work before a follow-up failed.
    pub must_pass: Vec<TestId>,
    /// The test files that the task is meant to change.
    pub may_change: GlobSet,
    /// Those whose edits the judge has cleared.
    pub cleared_files: BTreeSet<String>,
    /// All that the judge has cleared so far, of this version of the work or of another.
    pub rulings: Vec<Ruling>,
    pub has_setup: bool,
    pub known_failures: KnownFailures,
    /// The files that no role sees.
    pub hidden: BTreeSet<String>,
    /// The scripts that run beside every command, and so can bend its result.
    pub helpers: Vec<String>,
}

impl Terms {
    pub fn may_change_file(&self, path: &str) -> bool {
        self.may_change.is_match(path) || self.cleared_files.contains(path)
    }

    pub fn may_change_test(&self, test: &TestResult) -> bool {
        let file = test.file.as_ref();
        file.is_some_and(|file| self.may_change_file(file))
    }

    pub fn is_hidden(&self, id: &TestId, test: &TestResult) -> bool {
        match &test.file {
            Some(file) => self.hidden.contains(file),
            None => self.hidden.iter().any(|file| is_named_after(id, file)),
        }
    }
}

/// A JUnit report may name only a test's class, which by custom holds its file's name.
pub fn is_named_after(id: &TestId, file: &str) -> bool {
    let unit = id.unit();
    let stem = Path::new(file).file_stem().unwrap_or_default();
    unit.split(['.', '/', '\\']).any(|part| stem == part)
}

/// Patterns of test ids. Ids hold slashes and brackets, so `*` matches anything and nothing else is
/// special.
#[derive(Clone, Debug, Default)]
pub struct KnownFailures(RegexSet);

impl KnownFailures {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut expressions = Vec::new();
        for pattern in patterns {
            let parts: Vec<String> = pattern.trim().split('*').map(regex::escape).collect();
            // A file or a class stands for the tests in it.
            expressions.push(format!("^{}(::.*)?$", parts.join(".*")));
        }
        RegexSet::new(expressions).map(Self).map_err(|_| {
            Code::InvalidConfig.error("`[delegate] known_failures` is too long. Use `*` in it")
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_test(&self, id: &TestId) -> bool {
        self.0.is_match(id) || self.0.is_match(&id.function())
    }

    /// Whether all tests of a file or package are listed.
    pub fn has_unit(&self, name: &str) -> bool {
        self.0.is_match(name) || self.0.is_match(&format!("{name}::"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_plain_but_for_its_stars() {
        let id = "tests/test_mail.py::Mail::test_send[a.b]";
        for (pattern, expected) in [
            ("tests/test_mail.py::*", true),
            (" tests/test_mail.py ", true),
            ("*::Mail", true),
            ("*test_send", true),
            ("*test_send[a.b]", true),
            ("*test_send[ab.]", false),
            ("test_mail.py", false),
            ("*test_sen", false),
            ("", false),
        ] {
            let known = KnownFailures::new(&[pattern.to_owned()]).unwrap();
            assert_eq!(known.has_test(&id.into()), expected, "{pattern}");
        }
    }

    #[test]
    fn a_class_is_matched_to_its_file_by_whole_names() {
        assert!(is_named_after(
            &"shop.AcceptTest::adds".into(),
            "t/AcceptTest.php"
        ));
        assert!(!is_named_after(
            &"shop.ReAcceptTest::adds".into(),
            "AcceptTest.php"
        ));
        assert!(!is_named_after(&"shop.Cart::accept".into(), "accept.sh"));
    }
}
