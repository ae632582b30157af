//! Points a command that names its test files, such as `pytest tests/test_cart.py`, at other files.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::ecosystems::TestResults;
use crate::text::pattern;

/// An option that leaves tests out is one word with its value, which thus names no file to run.
static WORD: LazyLock<Regex> = pattern!(r"(--(deselect|ignore|exclude)\s+)?[^\s;&|()]+");

/// `command`, which runs in `folder` and gave `results`, with `files` in place of each test file
/// that it names. A command that names none finds new files by itself, and stays as it is.
pub fn with_files(command: &str, folder: &str, results: &TestResults, files: &[&str]) -> String {
    let mut words = Vec::new();
    for file in files {
        // A model chose the name, so it must be neither shell syntax nor an option.
        if let Ok(path) = Path::new(file).strip_prefix(folder)
            && let path = path.to_string_lossy()
            && !path.starts_with('-')
            && let Ok(word) = shlex::try_quote(&path)
        {
            words.push(word.into_owned());
        }
    }
    if words.is_empty() {
        return command.to_owned();
    }
    let replace = |found: &Captures| {
        let word = shlex::split(&found[0]).unwrap_or_default().concat();
        let file = word.split("::").next().unwrap_or_default();
        let path = Path::new(folder).join(file.trim_start_matches("./"));
        if results.has_tests_in(&path.to_string_lossy()) {
            words.join(" ")
        } else {
            found[0].to_owned()
        }
    };
    WORD.replace_all(command, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_test_files_give_way() {
        let results = TestResults::of("t/a.py::x+ web/b.js::y+");
        let files = ["t/exam $(x).py", "web/exam.js", "web/-p.js"];
        for (command, folder, expected) in [
            ("pytest -q t", "", "pytest -q t"),
            ("node --test './b.js'; ls", "web", "node --test exam.js; ls"),
            ("pytest a.py::x -q", "t", "pytest 'exam $(x).py' -q"),
            ("sh -c 'pytest a.py'", "t", "sh -c 'pytest a.py'"),
            (
                "pytest --deselect a.py::x",
                "t",
                "pytest --deselect a.py::x",
            ),
            ("pytest a.py", "other", "pytest a.py"),
        ] {
            assert_eq!(with_files(command, folder, &results, &files), expected);
        }
    }
}
