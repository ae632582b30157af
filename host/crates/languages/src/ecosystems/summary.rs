//! The lines in which test runners count their tests.

use std::sync::LazyLock;

use regex::Regex;

use base::text::pattern;

static COUNT: LazyLock<Regex> = pattern!(r"(\d+) ([a-z]+)");

pub struct Summary {
    pub line_index: usize,
    pub counts: Counts,
}

/// What one line adds to a tally.
#[derive(Default)]
pub struct Counts {
    /// This is negative where a line corrects an earlier one.
    pub ran: i64,
    pub failed: i64,
    pub skipped: i64,
    /// Tests could not be collected or built.
    pub broken: bool,
    /// The line says that the runner found no test.
    pub none_found: bool,
}

impl Counts {
    pub fn new(passed: i64, failed: i64, skipped: i64) -> Self {
        Self {
            ran: passed + failed,
            failed,
            skipped,
            ..Self::default()
        }
    }

    /// Counts tests that all had one outcome: `pass`, `fail`, or some word for not running.
    pub fn of_outcome(outcome: &str, count: i64) -> Self {
        match outcome.to_lowercase().as_str() {
            "pass" => Self::new(count, 0, 0),
            "fail" => Self::new(0, count, 0),
            _ => Self::new(0, 0, count),
        }
    }

    /// Reads numbers that are followed by words, as in `1 failed, 2 passed`.
    pub fn from_words(line: &str) -> Self {
        let mut counts = Self::default();
        for found in COUNT.captures_iter(line) {
            let count = number(&found[1]);
            match &found[2] {
                "passed" | "passing" | "xpassed" => counts.ran += count,
                "failed" | "failing" => {
                    counts.ran += count;
                    counts.failed += count;
                }
                "skipped" | "ignored" | "pending" | "todo" | "xfailed" => counts.skipped += count,
                "error" | "errors" => counts.broken |= count > 0,
                _ => {}
            }
        }
        counts
    }
}

/// The lines that `count` can read.
pub fn find(lines: &[&str], count: impl Fn(&str) -> Option<Counts>) -> Vec<Summary> {
    let mut summaries = Vec::new();
    for (line_index, line) in lines.iter().enumerate() {
        if let Some(counts) = count(line) {
            summaries.push(Summary { line_index, counts });
        }
    }
    summaries
}

/// A count of tests. One that is too large to be real is 0, so that no sum can overflow.
pub fn number(digits: &str) -> i64 {
    digits.parse::<u32>().map_or(0, i64::from)
}
