//! Catches a rewrite that puts a comment such as `# ... rest as before` in the place of real code.

use std::collections::BTreeSet;

use crate::text;

const COMMENT_OPENERS: &[&str] = &[
    "#", "//", "/*", "{/*", "*", "<!--", "--", ";", "...", "…", "(...", "[...",
];
/// Next to an ellipsis, these stand for code that was left out.
const HINTS: &[&str] = &[
    "rest",
    "remain",
    "other",
    "existing",
    "previous",
    "same",
    "before",
    "unchanged",
    "omitted",
    "more",
    "etc",
    "기존",
    "나머지",
    "동일",
    "생략",
    "其余",
    "其他",
    "省略",
    "不变",
];
/// These do so even without one.
const PHRASES: &[&str] = &[
    "rest of the file",
    "rest of the code",
    "rest of file",
    "rest of code",
    "remains unchanged",
    "remain unchanged",
    "remains the same",
    "remain the same",
    "same as before",
    "existing code",
    "for brevity",
    "기존 코드",
    "이하 생략",
    "이하 동일",
    "保持不变",
];

/// Refuses `new` if it has a placeholder that `old` lacks, and loses lines of `old`.
pub fn check(old: &str, new: &str) -> Result<(), String> {
    let old_lines = distinct_lines(old);
    let new_lines = distinct_lines(new);
    let lost = old_lines.difference(&new_lines).count();
    if lost < 2 {
        return Ok(());
    }
    for line in new_lines.difference(&old_lines) {
        if is_placeholder(line) {
            return Err(format!(
                "Nothing was written: `{}` stands in for code, and {lost} lines would be lost. \
                 Change only the lines that differ with edit_file, or write everything out.",
                text::headline(line)
            ));
        }
    }
    Ok(())
}

fn distinct_lines(text: &str) -> BTreeSet<&str> {
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect()
}

fn is_placeholder(line: &str) -> bool {
    let line = line.to_lowercase();
    // `...` alone is Python, and `...rest` is JavaScript.
    if line.starts_with("...") && !line.starts_with("... ") {
        return false;
    }
    if !COMMENT_OPENERS
        .iter()
        .any(|opener| line.starts_with(opener))
    {
        return false;
    }
    if contains_any(&line, PHRASES) {
        return true;
    }
    let has_words = line.contains(char::is_alphanumeric);
    contains_any(&line, &["...", "…"]) && (!has_words || contains_any(&line, HINTS))
}

fn contains_any(line: &str, words: &[&str]) -> bool {
    words.iter().any(|word| line.contains(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FILE: &str = "def a():\n    return 1\ndef b():\n    return 2\n";

    #[test]
    fn placeholders_are_refused() {
        for line in [
            "# ... others as before",
            "// ...",
            "{/* … existing items … */}",
            "<!-- Rest of the file -->",
            "# ... 나머지는 동일",
            "... (unchanged)",
        ] {
            assert!(
                check(FILE, &format!("def a():\n    return 3\n{line}\n"))
                    .unwrap_err()
                    .contains(line),
                "{line}"
            );
        }
    }

    #[test]
    fn real_code_is_not() {
        for line in [
            "...",
            "...rest,",
            "print('... more')",
            "# Loading...",
            "# the other case",
        ] {
            assert_eq!(
                check(FILE, &format!("def a():\n{line}\n")),
                Ok(()),
                "{line}"
            );
        }
        assert_eq!(check(&format!("# ...\n{FILE}"), "# ...\nx = 1\n"), Ok(()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_write_that_loses_nothing_is_never_refused(
            old in "(\\PC{0,9}\n){0,9}",
            added in "(# \\.\\.\\. rest|\\PC{0,9})",
        ) {
            prop_assert_eq!(check(&old, &format!("{old}{added}\n")), Ok(()));
        }
    }
}
