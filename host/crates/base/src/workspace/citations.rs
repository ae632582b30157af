//! Finds each `path:line` in a text, and checks that it leads to something.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::view::View;
use crate::error::{Code, Result};
use crate::text::pattern;

const MOST_CHECKED: usize = 500;
/// How far back from its colon a path is looked for.
const LONGEST_PATH: usize = 300;
/// After a dot, these end the name of a host, which a port follows as a line follows a file.
const HOST_ENDINGS: &[&str] = &[
    "ai",
    "app",
    "cloud",
    "co",
    "com",
    "dev",
    "example",
    "internal",
    "io",
    "local",
    "localhost",
    "net",
    "org",
    "svc",
    "test",
];

/// A colon and lines, as in `:12`, `:12-20`, `:L12` or `:12,40-42`.
static LINES: LazyLock<Regex> = pattern!(r"(?::L?|#L)([0-9]+(?:[-–,]L?[0-9]+)*)");

/// Each citation that does not hold, with why.
pub fn check(view: &View, text: &str) -> Vec<String> {
    let mut checker = Checker {
        view,
        files: HashMap::new(),
    };
    let mut problems = Vec::new();
    let mut citations = LINES.captures_iter(text);
    for found in citations.by_ref().take(MOST_CHECKED) {
        let before = &text[..found.get_match().start()];
        let lines = &found[1];
        if let Some((path, why)) = checker.problem(before, lines) {
            let problem = format!("{path}:{lines} ({why})");
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
    }
    if citations.next().is_some() {
        problems.push(format!(
            "those after the first {MOST_CHECKED} (not checked)"
        ));
    }
    problems
}

struct Checker<'a> {
    view: &'a View,
    /// For each line of a file, whether it is blank.
    files: HashMap<&'a str, Result<Vec<bool>>>,
}

impl<'a> Checker<'a> {
    /// A path may hold spaces and brackets, so the longest end of the text `before` the lines that
    /// names a file is the one that is meant.
    fn problem(&mut self, before: &'a str, lines: &str) -> Option<(&'a str, String)> {
        let before = before.trim_end_matches(['`', '*']);
        let before =
            &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_PATH))..];
        let phrase = before.rsplit(['\n', '`', '"', ':']).next()?;
        let mut previous = ' ';
        for (start, character) in phrase.char_indices() {
            let path = &phrase[start..];
            if !is_plain(previous)
                && let Ok(blanks) = self.blank_lines(path)
            {
                return Some((path, problem_with_lines(blanks, lines)?));
            }
            previous = character;
        }

        let is_in_name = |character: char| character.is_alphanumeric() || is_plain(character);
        let name = phrase.rsplit(|character| !is_in_name(character)).next()?;
        if !looks_like_a_file(name) && !self.starts_with_a_folder(name) {
            return None;
        }
        let why = match self.blank_lines(name).as_ref().err()?.code {
            Code::NotFound => "no such file",
            _ => "not a file that can be read",
        };
        Some((name, why.into()))
    }

    /// As `bin/deploy` does, and the image `library/node` does not.
    fn starts_with_a_folder(&self, name: &str) -> bool {
        let folder = name.split_once('/').map_or("", |(folder, _)| folder);
        !folder.is_empty()
            && self
                .view
                .files(folder, "", 1)
                .is_ok_and(|it| !it.is_empty())
    }

    fn blank_lines(&mut self, path: &'a str) -> &Result<Vec<bool>> {
        self.files.entry(path).or_insert_with(|| {
            let text = self.view.read_text(path)?;
            Ok(text.lines().map(|line| line.trim().is_empty()).collect())
        })
    }
}

/// Whether a character can only be part of the path that follows it.
fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.' | '/')
}

/// Not so a time, an address or an image's tag: `12:30`, `db.local:5432`, `node:20`.
fn looks_like_a_file(name: &str) -> bool {
    let file_name = name.rsplit('/').next().unwrap_or(name);
    let Some((_, extension)) = file_name.rsplit_once('.') else {
        return false;
    };
    let is_host = HOST_ENDINGS.contains(&extension) && !name.contains('/');
    extension.starts_with(|character: char| character.is_ascii_alphabetic())
        && !is_host
        && !name.starts_with("//")
}

fn problem_with_lines(blanks: &[bool], lines: &str) -> Option<String> {
    let number = |digits: &str| digits.trim_start_matches('L').parse().unwrap_or(usize::MAX);
    for range in lines.split(',') {
        let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
        let cited = blanks.get(number(first).wrapping_sub(1)..number(last));
        match cited {
            None | Some([]) => return Some(format!("the file has lines 1 to {}", blanks.len())),
            Some(cited) if !cited.contains(&false) => return Some("blank".into()),
            Some(_) => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAMES: [&str; 5] = [
        "src/calc.py",
        "Makefile",
        "app/(shop)/[id]/page.tsx",
        "my notes.md",
        "계산.py",
    ];

    fn view() -> View {
        View::in_memory(NAMES.map(|name| (name, "one\n\nthree\n")))
    }

    #[test]
    fn what_is_no_citation_is_left_alone() {
        let text = "At 12:30 on localhost:8080, db.local:5432, 10.0.0.1:80, node:20, python:3.11, \
                    http://api.shop.de:443 and ghcr.io/a/b:1, in a ratio of 3.5:1, {\"a\":1}.";
        assert_eq!(check(&view(), text), [""; 0]);
    }

    #[test]
    fn each_way_of_being_wrong_is_named_once() {
        let text = "See calc.py:1, `src/calc.py:4`, src/calc.py:2, src/calc.py:1,3-9, \
                    src/calc.py:3-1, Makefile:0, ../x.py:1 and again calc.py:1.";
        let expected = [
            "calc.py:1 (no such file)",
            "src/calc.py:4 (the file has lines 1 to 3)",
            "src/calc.py:2 (blank)",
            "src/calc.py:1,3-9 (the file has lines 1 to 3)",
            "src/calc.py:3-1 (the file has lines 1 to 3)",
            "Makefile:0 (the file has lines 1 to 3)",
            "../x.py:1 (not a file that can be read)",
        ];
        assert_eq!(check(&view(), text), expected);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_citation_is_found_however_it_is_set_off(
            name in prop::sample::select(&NAMES[..]),
            before in "(|It is at |합계는|\\(|`|\\*\\*|- \\[|\\./|a: )",
            mark in ":|:L|#L|`:",
            after in "(|\\.|\\)|`|, and|:7|에)",
        ) {
            let cite = |lines: &str| check(&view(), &format!("{before}{name}{mark}{lines}{after}"));
            prop_assert_eq!(cite("1-3"), [""; 0]);
            prop_assert_eq!(cite("4").len(), 1);
        }

        #[test]
        fn no_text_causes_a_panic(text in "(\\PC|:[0-9]{1,22}|–|Makefile){0,40}") {
            prop_assert!(check(&view(), &text).len() <= text.matches([':', '#']).count());
        }
    }
}
