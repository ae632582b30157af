//! Whether anything of the user's edit is in the resolution of one conflict. A real merge rewrites
//! lines, so this goes by the words in them. Nothing here reads the store or the disk.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::diff::Resolved;
use crate::syntax;
use crate::text::{self, pattern};

static TOKEN: LazyLock<Regex> = pattern!(r"\w+|[^\w\s]");

/// A resolution may gain or lose these just by giving the same logic another shape.
const CONTROL_WORDS: [&str; 14] = [
    "if", "else", "elif", "elsif", "then", "end", "return", "and", "or", "not", "let", "var",
    "const", "match",
];

/// `is_line_kept` says whether a trimmed line of the project is still somewhere in it afterwards.
pub fn survives(path: &str, sides: &Resolved, is_line_kept: impl Fn(&str) -> bool) -> bool {
    by_new_words(path, sides, is_line_kept)
        .or_else(|| by_token_counts(sides))
        .or_else(|| by_neighbours(path, sides))
        .unwrap_or_else(|| by_layout(sides))
}

/// Looks for the names and values that only the user wrote. None if there are no such words.
fn by_new_words(path: &str, sides: &Resolved, is_line_kept: impl Fn(&str) -> bool) -> Option<bool> {
    let mut known: HashSet<&str> = tokens(&sides.base).chain(tokens(&sides.job)).collect();
    known.extend(CONTROL_WORDS);
    let [project_code, result_code] =
        [&sides.project, &sides.result].map(|text| syntax::without_comments(path, text.as_bytes()));
    let [in_project_code, in_result_code, in_result] = [&project_code, &result_code, &sides.result]
        .map(|text| tokens(text).collect::<HashSet<_>>());
    // Code that has become a comment is gone.
    let is_word_kept = |word: &str| match in_project_code.contains(word) {
        true => in_result_code.contains(word),
        false => in_result.contains(word),
    };

    let mut has_new_words = false;
    for line in sides.project.lines() {
        let new_words: HashSet<&str> = tokens(line)
            .filter(|token| token.contains(char::is_alphanumeric) && !known.contains(token))
            .collect();
        if new_words.is_empty() {
            continue;
        }
        has_new_words = true;
        let kept = new_words.iter().filter(|word| is_word_kept(word)).count();
        if 2 * kept > new_words.len() || is_line_kept(line.trim()) {
            return Some(true);
        }
    }
    has_new_words.then_some(false)
}

/// For an edit that deletes, or changes an operator: does the result differ from the job's side as
/// the user's side does? None if the job has added and removed all that the user has.
fn by_token_counts(sides: &Resolved) -> Option<bool> {
    let mut counts: HashMap<&str, [usize; 4]> = HashMap::new();
    let texts = [&sides.base, &sides.project, &sides.job, &sides.result];
    for (side, text) in texts.into_iter().enumerate() {
        for token in tokens(text) {
            counts.entry(token).or_default()[side] += 1;
        }
    }
    let (mut edited, mut kept) = (0, 0);
    for [base, project, job, result] in counts.into_values() {
        let direction = project.cmp(&base);
        if direction.is_ne() && project.cmp(&job) == direction {
            edited += 1;
            kept += usize::from(result.cmp(&job) == direction);
        }
    }
    (edited > 0).then_some(2 * kept > edited)
}

/// For an edit of order: does the result have two words in a row as only the user had put them? None
/// if the user made no such pair.
fn by_neighbours(path: &str, sides: &Resolved) -> Option<bool> {
    let texts = [&sides.base, &sides.project, &sides.job, &sides.result];
    let codes = texts.map(|text| syntax::without_comments(path, text.as_bytes()));
    let [base, project, job, result] = codes.each_ref().map(|code| {
        let words: Vec<&str> = text::words(code).collect();
        let pairs = words.windows(2).map(|pair| (pair[0], pair[1]));
        pairs.collect::<HashSet<_>>()
    });
    let mut users_pairs = &(&project - &base) - &job;
    // A word that the job has removed can be in no order.
    let jobs_words: HashSet<&str> = text::words(&sides.job).collect();
    users_pairs.retain(|(first, second)| jobs_words.contains(first) && jobs_words.contains(second));
    (!users_pairs.is_empty()).then(|| !users_pairs.is_disjoint(&result))
}

/// For an edit of layout, or one that the job has made too. The job's side alone will do
/// only if it has the user's new lines in it.
fn by_layout(sides: &Resolved) -> bool {
    if sides.result != sides.job {
        return true;
    }
    if sorted_tokens(&sides.project) == sorted_tokens(&sides.base) {
        return false;
    }
    let old_lines: HashSet<&str> = sides.base.lines().collect();
    let mut result = tokens(&sides.result);
    let new_lines = sides.project.lines();
    new_lines
        .filter(|line| !old_lines.contains(line))
        .flat_map(tokens)
        .all(|wanted| result.any(|token| token == wanted))
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    TOKEN.find_iter(text).map(|found| found.as_str())
}

fn sorted_tokens(text: &str) -> Vec<&str> {
    let mut sorted: Vec<&str> = tokens(text).collect();
    sorted.sort_unstable();
    sorted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_kept(base: &str, project: &str, job: &str, result: &str) -> bool {
        let sides = Resolved {
            base: base.into(),
            project: project.into(),
            job: job.into(),
            result: result.into(),
        };
        survives("shop.py", &sides, |_| false)
    }

    #[test]
    fn a_merge_may_rewrite_the_users_line_but_not_lose_it() {
        let project = "return 9 if total < 0 else 5";
        let job = "return 0 if total >= 50 else 5";
        for (result, expected) in [
            ("return 9 if total < 0 else 0 if total >= 50 else 5", true),
            (&format!("if total < 0:\n    return 9\n{job}"), true),
            (job, false),
            ("return 5 if total < 50 else 0", false),
            (&format!("# {project}\n{job}"), false),
        ] {
            let found = is_kept("return 5", project, job, result);
            assert_eq!(found, expected, "{result}");
        }
    }

    #[test]
    fn an_edit_without_a_new_word_is_seen_too() {
        // Each row has the base, the project, the job and a real merge.
        for [base, project, job, merged] in [
            ["a - b", "a + b", "int(a - b)", "int(a + b)"],
            ["a < b", "a <= b", "a < c", "a <= c"],
            ["f(a, b)", "f(a)", "g(a, b)", "g(a)"],
            ["f(a, b)", "f(b, a)", "g(a, b)", "g(b, a)"],
            ["f( a )", "f(a)", "g( a )", "g(a)"],
            ["", "f(1, 2)", "f(2, 1)", "f(1, 2)\nf(2, 1)"],
            ["x = 1", "x = 1  # Why.", "x = 2", "x = 2  # Why."],
        ] {
            assert!(is_kept(base, project, job, merged), "{merged}");
            assert!(!is_kept(base, project, job, job), "{job}");
        }
        for result in ["round(a - b, 2)  # b - a", "round(a - b, ndigits=2)"] {
            assert!(
                !is_kept("a - b", "b - a", "round(a - b, 2)", result),
                "{result}"
            );
        }
    }

    #[test]
    fn the_jobs_side_will_do_if_it_has_the_users_edit() {
        assert!(is_kept("a - b", "a + b", "int(a + b)", "int(a + b)"));
        assert!(is_kept("a\nb", "new\nb", "new\nc", "new\nc"));
    }
}
