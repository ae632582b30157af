//! Places each doubt and finding at its lines of the diff.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use base::text::pattern;
use evidence::assessment::{Assessment, Doubt, DoubtCode};
use jobs::changes::FileTotal;
use roles::Finding;

/// What follows a file's name, as in `:12-14` or `, line 12`.
static LINES: LazyLock<Regex> = pattern!(r"^[`*]*(?::|,? \(?lines? )(\d+)(?:[-–](\d+))?");
static FINDING_START: LazyLock<Regex> = pattern!(r"(?m)^\W*\d+[.)] ");

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Mark {
    path: String,
    /// The first and the last, or none for the file as a whole.
    lines: Option<(u32, u32)>,
    /// A doubt's code, or a finding's severity.
    kind: String,
    text: String,
    /// Its place among the job's doubts, if it is one.
    doubt: Option<usize>,
}

pub(super) fn of_evidence(evidence: Option<&Assessment>, files: &[FileTotal]) -> Vec<Mark> {
    let paths: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let doubts = evidence.map_or(&[][..], |evidence| &evidence.doubts);
    let mut marks = Vec::new();
    for (index, doubt) in doubts.iter().enumerate() {
        for (text, (path, lines)) in places(doubt, &paths) {
            marks.push(Mark {
                path: path.to_owned(),
                lines,
                kind: doubt.code.to_string(),
                text: text.trim().to_owned(),
                doubt: Some(index),
            });
        }
    }
    marks
}

pub(super) fn of_findings(findings: &[Finding]) -> impl Iterator<Item = Mark> {
    findings.iter().map(|finding| Mark {
        path: finding.path.clone(),
        lines: Some((finding.line, finding.line)),
        kind: finding.severity.clone(),
        text: finding.text.clone(),
        doubt: None,
    })
}

type Place<'a> = (&'a str, Option<(u32, u32)>);

/// A doubt has one place. The findings of a review are one doubt, and name theirs in prose.
fn places<'a>(doubt: &'a Doubt, paths: &HashSet<&'a str>) -> Vec<(&'a str, Place<'a>)> {
    if doubt.code != DoubtCode::ReviewOpen {
        let at = doubt.at.as_deref().unwrap_or_default();
        let place = first_place(at, paths);
        return Vec::from_iter(place.map(|place| (doubt.text.as_str(), place)));
    }
    let mut places = Vec::new();
    for finding in FINDING_START.split(&doubt.detail) {
        places.extend(first_place(finding, paths).map(|place| (finding, place)));
    }
    places
}

/// The first of `paths` that the text names, with the lines that follow the name.
fn first_place<'a>(text: &str, paths: &HashSet<&'a str>) -> Option<Place<'a>> {
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
    let mut mentions = Vec::new();
    for path in paths {
        for (at, _) in text.match_indices(path) {
            let rest = &text[at + path.len()..];
            if !text[..at].ends_with(is_in_a_name) && !rest.starts_with(is_in_a_name) {
                // Of two paths that start together, the longer leaves less.
                mentions.push((at, rest.len(), *path, rest));
            }
        }
    }
    let (_, _, path, rest) = mentions.into_iter().min()?;
    let lines = LINES.captures(rest).and_then(|found| {
        let first: u32 = found[1].parse().ok()?;
        let last = found.get(2).and_then(|last| last.as_str().parse().ok());
        Some((first, last.unwrap_or(first).max(first)))
    });
    Some((path, lines))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths() -> HashSet<&'static str> {
        HashSet::from(["a.py", "a.py.in", "src/a.py", "my file.rs"])
    }

    #[test]
    fn a_place_is_the_first_file_that_is_named() {
        for (text, place) in [
            ("a.py:12-14", Some(("a.py", Some((12, 14))))),
            ("src/a.py:3", Some(("src/a.py", Some((3, 3))))),
            ("a.py.in", Some(("a.py.in", None))),
            ("a.py::Add::test_1", Some(("a.py", None))),
            (
                "In `my file.rs`, line 7",
                Some(("my file.rs", Some((7, 7)))),
            ),
            ("a.py:99999999999", Some(("a.py", None))),
            ("data.py:4 and a.pyc", None),
        ] {
            assert_eq!(first_place(text, &paths()), place, "{text}");
        }
    }

    #[test]
    fn each_finding_of_a_review_has_a_place_of_its_own() {
        let doubt = Doubt {
            code: DoubtCode::ReviewOpen,
            at: Some("a.py".into()),
            text: "open".into(),
            detail: "1. [high] a.py:2 is wrong\nSee there.\n2. [low] No file\n3. src/a.py".into(),
        };
        let expected = [
            (
                "[high] a.py:2 is wrong\nSee there.\n",
                ("a.py", Some((2, 2))),
            ),
            ("src/a.py", ("src/a.py", None)),
        ];
        assert_eq!(places(&doubt, &paths()), expected);
    }
}
