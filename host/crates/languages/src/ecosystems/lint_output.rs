//! Reads findings from what linters, type checkers and compilers print.

use std::sync::LazyLock;

use regex::Regex;

use base::text::pattern;

/// `a.py:3:1: message`, or `a.ts(3,1): message`.
static ONE_LINE: LazyLock<Regex> = pattern!(
    r"^(?<path>[^\s:(][^:]*?\.\w+)(?::(?<line>\d+)(?::\d+)?:?|\((?<row>\d+),\d+\):)\s+(?<text>\S.*)"
);
/// A workflow command of GitHub.
static ANNOTATION: LazyLock<Regex> =
    pattern!(r"^::error .*?file=(?<path>[^,]+),line=(?<line>\d+).*?::(?<text>.*)");
/// The place below a message, as Rust and Ruff print it.
static ARROW: LazyLock<Regex> = pattern!(r"^\s*--> (?<path>.+?):(?<line>\d+):\d+");
/// A row below the name of a file, as ESLint prints it.
static ROW: LazyLock<Regex> = pattern!(r"^\s+(?<line>\d+):\d+\s+(?<text>(error|warning)\s.*)");

#[derive(Debug, PartialEq)]
pub struct LintFinding {
    /// As it was printed.
    pub path: String,
    pub line: usize,
    pub text: String,
}

/// Warnings and notes are left out, since they fail no project's own check.
pub fn lint_findings(output: &str) -> Vec<LintFinding> {
    let mut findings = Vec::new();
    let mut heading = "";
    for line in output.lines() {
        let formats = [&ARROW, &ROW, &ANNOTATION, &ONE_LINE];
        let Some(found) = formats.iter().find_map(|format| format.captures(line)) else {
            if line.starts_with(|first: char| !first.is_whitespace()) {
                heading = line;
            }
            continue;
        };
        let part = |name| found.name(name).map(|it| it.as_str());
        let text = base::text::one_line(part("text").unwrap_or(heading));
        let number = part("line").or(part("row")).and_then(|it| it.parse().ok());
        if !text.starts_with("warning") && !text.starts_with("note") {
            findings.push(LintFinding {
                path: part("path").unwrap_or(heading).trim().to_owned(),
                line: number.unwrap_or(1),
                text,
            });
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_usual_format_is_read() {
        for (output, expected) in [
            (
                "a b.py:3:1: F401 unused\nFound 1 error.",
                "a b.py 3 F401 unused",
            ),
            (
                "a.py:3: error: Bad [x]\r\na.py:3: note: See",
                "a.py 3 error: Bad [x]",
            ),
            (
                "src/a.ts(3,1): error TS2304: No.",
                "src/a.ts 3 error TS2304: No.",
            ),
            (
                "/shop/a.js\n  2:1  warning  W  w\n  3:1  error  No  rule\n",
                "/shop/a.js 3 error No rule",
            ),
            (
                "F401 [*] unused\n --> a.py:3:8\n  |",
                "a.py 3 F401 [*] unused",
            ),
            (
                "::error title=lint/x,file=a.js,line=3,col=1::No.",
                "a.js 3 No.",
            ),
            ("sh: 1: ruff: not found", ""),
        ] {
            let show = |it: &LintFinding| format!("{} {} {}", it.path, it.line, it.text);
            assert_eq!(
                Vec::from_iter(lint_findings(output).iter().map(show)).join("|"),
                expected
            );
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn no_line_gives_more_than_one_finding(output in "(a\\.py|:|9999999999999999999999|3| |\n|error|--> |é){0,20}") {
            prop_assert!(lint_findings(&output).len() <= output.lines().count());
        }
    }
}
