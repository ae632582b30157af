//! A file's table of contents: its definitions or headings, with their lines.

use super::grammar::Kind;
use super::outline::Outline;
use base::text;

/// In a language without a grammar here, a line that opens with such words declares something.
const DECLARING: &[&str] = &[
    "class",
    "def",
    "defmodule",
    "defp",
    "enum",
    "fun",
    "func",
    "function",
    "interface",
    "module",
    "namespace",
    "object",
    "protocol",
    "record",
    "struct",
    "trait",
];
const MODIFYING: &[&str] = &[
    "abstract",
    "async",
    "data",
    "export",
    "final",
    "internal",
    "local",
    "open",
    "override",
    "private",
    "protected",
    "public",
    "sealed",
    "static",
    "suspend",
    "typedef",
];

#[derive(Debug)]
pub struct Heading {
    /// The line that declares it.
    pub text: String,
    pub depth: usize,
    pub first_line: usize,
    pub last_line: usize,
}

pub fn contents(path: &str, source: &str) -> Vec<Heading> {
    let lines: Vec<&str> = source.split('\n').collect();
    match Outline::parse(path, source.as_bytes()) {
        Some(outline) => of_outline(&outline, source, &lines),
        None if path.ends_with(".md") => by_level(markdown_levels(&lines), &lines),
        None => by_level(declaration_levels(&lines), &lines),
    }
}

fn of_outline(outline: &Outline, source: &str, lines: &[&str]) -> Vec<Heading> {
    let newlines: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let index_of = |offset: usize| newlines.partition_point(|newline| *newline < offset);
    let mut depths = vec![0];
    let mut headings = Vec::new();
    for definition in &outline.definitions[1..] {
        let depth = depths[definition.parent];
        depths.push(depth + 1);
        if matches!(definition.kind, Kind::Package | Kind::Export) {
            continue;
        }
        let first = index_of(definition.range.start);
        let last = index_of(definition.range.end.saturating_sub(1)).max(first);
        // Attributes and doc comments come before the declaration.
        let mut own = lines[first..=last].iter().map(|line| line.trim());
        let declaration = own.find(|line| {
            !line.starts_with(['@', '#', '/', '*']) && line.contains(&definition.name)
        });
        let text = match (declaration, definition.signature.as_str()) {
            (Some(line), _) => line,
            (None, "") => &definition.name,
            (None, signature) => signature,
        };
        headings.push(Heading {
            text: shown(text),
            depth,
            first_line: first + 1,
            last_line: last + 1,
        });
    }
    headings
}

/// The index and the level of each heading outside a code block.
fn markdown_levels(lines: &[&str]) -> Vec<(usize, usize)> {
    let mut is_in_block = false;
    let mut levels = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        is_in_block ^= line.starts_with("```");
        let title = line.trim_start_matches('#');
        if !is_in_block && title.len() < line.len() && title.starts_with(' ') {
            levels.push((index, line.len() - title.len()));
        }
    }
    levels
}

/// The index and the indentation of each line that looks like a declaration.
fn declaration_levels(lines: &[&str]) -> Vec<(usize, usize)> {
    let mut levels = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut words = line.split_whitespace().peekable();
        let has_modifier = words.peek().is_some_and(|word| MODIFYING.contains(word));
        let word = words.find(|word| !MODIFYING.contains(word)).unwrap_or("");
        // C has no word for a function, which starts a line and does not end with a semicolon.
        let is_at_margin = line.starts_with(|first: char| first.is_ascii_alphabetic());
        let is_signature = line.contains('(') && line.trim_end().ends_with([')', '{', ',']);
        if DECLARING.contains(&word) || is_signature && (has_modifier || is_at_margin) {
            levels.push((index, line.len() - line.trim_start().len()));
        }
    }
    levels
}

/// Each heading lasts until the next one that is no deeper.
fn by_level(levels: Vec<(usize, usize)>, lines: &[&str]) -> Vec<Heading> {
    let line_count = lines.len() - usize::from(lines.last() == Some(&""));
    let mut headings: Vec<Heading> = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (index, level) in levels {
        while let Some((ended, _)) = open.pop_if(|(_, outer)| *outer >= level) {
            headings[ended].last_line = index;
        }
        headings.push(Heading {
            text: shown(lines[index]),
            depth: open.len(),
            first_line: index + 1,
            last_line: line_count,
        });
        open.push((headings.len() - 1, level));
    }
    headings
}

fn shown(line: &str) -> String {
    text::head(line.trim().trim_end_matches('{').trim_end(), 160)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn listed(path: &str, source: &str) -> Vec<String> {
        let show = |heading: Heading| {
            let indent = " ".repeat(heading.depth);
            format!(
                "{indent}{}-{} {}",
                heading.first_line, heading.last_line, heading.text
            )
        };
        contents(path, source).into_iter().map(show).collect()
    }

    #[test]
    fn definitions_come_with_their_lines() {
        let python = "class Cart:\n    @cache\n    def _sum(self):\n        return 1\n";
        assert_eq!(
            listed("a.py", python),
            ["1-4 class Cart:", " 2-4 def _sum(self):"]
        );
        let rust = "/// Adds.\nfn add() {\n}\n";
        assert_eq!(listed("a.rs", rust), ["1-3 fn add()"]);
    }

    #[test]
    fn other_languages_go_by_their_words_and_documents_by_headings() {
        let crystal = "class Cart\n  def sum\n  end\n  def tax\n  end\nend\n";
        assert_eq!(
            listed("a.cr", crystal),
            ["1-6 class Cart", " 2-3 def sum", " 4-6 def tax"]
        );
        assert_eq!(
            listed("a.c", "int add(int a) {\n  f(a);\n}\n"),
            ["1-3 int add(int a)"]
        );
        let page = "# A\n```\n# not\n```\n## B\n# C\n";
        assert_eq!(listed("a.md", page), ["1-5 # A", " 5-5 ## B", "6-6 # C"]);
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn every_range_lies_within_the_file(
            path in "a\\.(py|rs|ts|go|java|rb|md)",
            source in "(class a|def é|fn b|# |[(){}: \n\r]){0,30}",
        ) {
            for heading in contents(&path, &source) {
                prop_assert!(1 <= heading.first_line && heading.first_line <= heading.last_line);
                prop_assert!(heading.last_line <= source.lines().count());
            }
        }
    }
}
