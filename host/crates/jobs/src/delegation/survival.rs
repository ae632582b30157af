//! Whether the user's edit is in the resolution of one conflict. A real merge rewrites
//! lines, so this goes by the words in them. Nothing here reads the store or the disk.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use base::diff::Resolved;
use base::text::{self, pattern};
use languages::syntax;

static TOKEN: LazyLock<Regex> = pattern!(r"\w+|[^\w\s]");

/// A resolution may gain or lose these just by giving the same logic another shape.
const CONTROL_WORDS: [&str; 14] = [
    "if", "else", "elif", "elsif", "then", "end", "return", "and", "or", "not", "let", "var",
    "const", "match",
];

/// `is_line_kept` says whether a trimmed line of the project is still somewhere in it afterwards.
pub fn survives(path: &str, sides: &Resolved, is_line_kept: impl Fn(&str) -> bool) -> bool {
    let code_of = |text: &String| syntax::without_comments(path, text.as_bytes());
    let code = Resolved {
        base: code_of(&sides.base),
        project: code_of(&sides.project),
        job: code_of(&sides.job),
        result: code_of(&sides.result),
    };
    // A comment is not enough to keep of an edit that changes code too.
    let has_new_code = !tokens(&code.project).eq(tokens(&code.base));
    let counted = if has_new_code { &code } else { sides };
    by_new_words(&sides.project, counted, is_line_kept)
        .or_else(|| by_token_counts(counted))
        .or_else(|| by_neighbours(&code))
        .or_else(|| by_indentation(sides))
        .unwrap_or_else(|| by_layout(sides))
}

/// Does each of the user's lines keep most of the names and values that only they wrote, among the
/// `counted` ones? None if there are no such words.
fn by_new_words(
    project: &str,
    counted: &Resolved,
    is_line_kept: impl Fn(&str) -> bool,
) -> Option<bool> {
    let mut users_words: HashSet<&str> = text::words(&counted.project).collect();
    for known in text::words(&counted.base)
        .chain(text::words(&counted.job))
        .chain(CONTROL_WORDS)
    {
        users_words.remove(known);
    }
    let in_result: HashSet<&str> = text::words(&counted.result).collect();

    let mut has_new_words = false;
    for line in project.lines() {
        let new_words: HashSet<&str> = text::words(line)
            .filter(|word| users_words.contains(word))
            .collect();
        if new_words.is_empty() {
            continue;
        }
        has_new_words = true;
        let kept = new_words.intersection(&in_result).count();
        let is_comment = line.trim_start().starts_with(['#', '/', '*']);
        if 2 * kept <= new_words.len() && (is_comment || !is_line_kept(line.trim())) {
            return Some(false);
        }
    }
    has_new_words.then_some(true)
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

/// For an edit that moves names or brackets: does the result have most of the pairs of tokens that
/// only the user had put in a row? None if there is no such pair.
fn by_neighbours(code: &Resolved) -> Option<bool> {
    let texts = [&code.base, &code.project, &code.job, &code.result];
    let [base, project, job, result] = texts.map(|text| {
        let all: Vec<&str> = tokens(text).collect();
        let pairs = all.windows(2).map(|pair| (pair[0], pair[1]));
        pairs.collect::<HashSet<_>>()
    });
    let mut users_pairs = &(&project - &base) - &job;
    // A token that the job has removed can be in no order.
    let in_job: HashSet<&str> = tokens(&code.job).collect();
    users_pairs.retain(|(first, second)| in_job.contains(first) && in_job.contains(second));
    let kept = users_pairs.intersection(&result).count();
    (!users_pairs.is_empty()).then_some(2 * kept > users_pairs.len())
}

/// Indentation can move a line out of a loop. Does a line of the result start as only the user had
/// one start? None if none did.
fn by_indentation(sides: &Resolved) -> Option<bool> {
    let texts = [&sides.base, &sides.project, &sides.job, &sides.result];
    let [base, project, job, result] = texts.map(|text| {
        let starts = text
            .lines()
            .filter_map(|line| Some(&line[..TOKEN.find(line)?.end()]));
        starts.collect::<HashSet<_>>()
    });
    let users_starts = &(&project - &base) - &job;
    let is_among = |starts: &HashSet<&str>, start: &str| {
        starts
            .iter()
            .any(|other| other.trim_start() == start.trim_start())
    };
    // A line that the job has made start otherwise cannot be found again.
    let is_moved = |start: &&str| is_among(&base, start) && is_among(&job, start);
    let moved: HashSet<&str> = users_starts.into_iter().filter(is_moved).collect();
    (!moved.is_empty()).then(|| !moved.is_disjoint(&result))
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
    fn a_comment_does_not_stand_for_the_users_code() {
        let (project, job) = (
            "# refuse refunds\ncheck(total)\nreturn 5",
            "return fee(total)",
        );
        assert!(!is_kept(
            "return 5",
            project,
            job,
            &format!("# refuse refunds\n{job}")
        ));
        assert!(is_kept(
            "return 5",
            project,
            job,
            &format!("check(total)\n{job}")
        ));
    }

    #[test]
    fn one_of_the_users_lines_does_not_stand_for_another() {
        let (project, job) = (
            "check(total)\nreturn 9 if small else 5",
            "return fee(total)",
        );
        assert!(!is_kept(
            "return 5",
            project,
            job,
            &format!("check(total)\n{job}")
        ));
    }

    #[test]
    fn moved_lines_and_brackets_count() {
        let [base, project, job] = ["    return s", "return s", "    return int(s)"];
        assert!(is_kept(base, project, job, "return int(s)"));
        assert!(!is_kept(base, project, job, "    return int(s)  # Whole."));
        let [base, project, job] = ["(a + b) * c", "a + (b * c)", "int((a + b) * c)"];
        assert!(is_kept(base, project, job, "int(a + (b * c))"));
        assert!(!is_kept(base, project, job, "int((a + b) * c)  # Whole."));
    }

    #[test]
    fn the_jobs_side_will_do_if_it_has_the_users_edit() {
        assert!(is_kept("a - b", "a + b", "int(a + b)", "int(a + b)"));
        assert!(is_kept("a\nb", "new\nb", "new\nc", "new\nc"));
    }
}
