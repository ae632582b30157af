//! Finds the instructions that Claude Code, Codex and Gemini CLI would load from a project.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::globs::glob_matcher;
use super::view::View;

/// The lines around the section that `install --guide` writes.
pub const GUIDE_START: &str = "<!-- glm-crew: start -->\n";
pub const GUIDE_END: &str = "<!-- glm-crew: end -->\n";

const OVERRIDE: &str = "AGENTS.override.md";
const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const RULES_FOLDER: &str = ".claude/rules";
/// Claude Code follows imports this far.
const DEEPEST_IMPORT: usize = 5;
const MOST_FILES: usize = 200;
/// A longer file is no prompt, and is cut.
const LONGEST_FILE: usize = 128 << 10;

/// The paths and texts of the instructions for the root and for each of `files`, outer ones first.
/// What the path check refuses is left out, as is a text that was found under another name.
pub fn find(view: &View, files: &[String]) -> Vec<(String, String)> {
    let files: Vec<PathBuf> = files
        .iter()
        .filter_map(|file| view.resolve(file).ok())
        .collect();
    let mut folders = BTreeSet::from([Path::new("")]);
    for file in &files {
        folders.extend(file.ancestors().skip(1));
    }
    let mut finder = Finder {
        view,
        found: Vec::new(),
        texts: HashSet::new(),
        tried: HashSet::new(),
    };
    for folder in folders {
        finder.search(folder, &files);
    }
    finder.found
}

struct Finder<'a> {
    view: &'a View,
    found: Vec<(String, String)>,
    texts: HashSet<String>,
    tried: HashSet<PathBuf>,
}

impl Finder<'_> {
    fn search(&mut self, folder: &Path, files: &[PathBuf]) {
        let count_before = self.found.len();
        let is_overridden = self.read(&folder.join(OVERRIDE)).is_some();
        let codex_file = if is_overridden { OVERRIDE } else { "AGENTS.md" };
        for name in [codex_file].into_iter().chain(CLAUDE_FILES) {
            self.add(&folder.join(name), 0);
        }
        if self.found[count_before..]
            .iter()
            .all(|(_, text)| is_only_our_guide(text))
        {
            self.add(&folder.join("GEMINI.md"), 0);
        }

        let rules_folder = folder.join(RULES_FOLDER);
        let rules = self
            .view
            .files(&rules_folder.to_string_lossy(), "*.md", MOST_FILES);
        let files_here: Vec<&Path> = files
            .iter()
            .filter_map(|file| file.strip_prefix(folder).ok())
            .collect();
        for (rule, _) in rules.unwrap_or_default() {
            let text = self.read(Path::new(&rule));
            if text.is_some_and(|text| applies(&text, &files_here)) {
                self.add(Path::new(&rule), 0);
            }
        }
    }

    /// Adds a file, and then those that it imports.
    fn add(&mut self, path: &Path, depth: usize) {
        let Ok(path) = self.view.resolve(&path.to_string_lossy()) else {
            return;
        };
        if self.found.len() >= MOST_FILES || !self.tried.insert(path.clone()) {
            return;
        }
        let Some(text) = self.read(&path) else {
            return;
        };
        if self.texts.insert(text.clone()) {
            let name = path.to_string_lossy().into_owned();
            self.found.push((name, text.clone()));
        }
        if depth < DEEPEST_IMPORT {
            for import in imports(&text) {
                self.add(&path.with_file_name(import), depth + 1);
            }
        }
    }

    /// `None` also for a blank file.
    fn read(&self, path: &Path) -> Option<String> {
        let text = self.view.read_text(&path.to_string_lossy()).ok()?;
        let text = text.replace("\r\n", "\n");
        let text = text.trim();
        (!text.is_empty()).then(|| crate::text::head(text, LONGEST_FILE))
    }
}

/// A file that `install` has made for its guide must not take the place of the user's `GEMINI.md`.
fn is_only_our_guide(text: &str) -> bool {
    text.starts_with(GUIDE_START.trim_end()) && text.ends_with(GUIDE_END.trim_end())
}

/// The paths that follow `@` at the start of a word, outside code. Most that are not files, such as
/// `@team`, simply do not exist.
fn imports(text: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    let mut is_in_block = false;
    for line in text.lines() {
        let start = line.trim_start();
        if start.starts_with("```") || start.starts_with("~~~") {
            is_in_block = !is_in_block;
        }
        if is_in_block {
            continue;
        }
        let words = line.split('`').step_by(2).flat_map(str::split_whitespace);
        for word in words {
            if let Some(path) = word.trim_start_matches(['(', '*']).strip_prefix('@') {
                let path = path.split('#').next().unwrap_or(path);
                paths.push(path.trim_end_matches(['.', ',', ';', ':', ')', '*']));
            }
        }
    }
    paths
}

/// A rule with `paths` in its front matter holds only for the files that match one of them.
fn applies(rule: &str, files: &[&Path]) -> bool {
    let globs = scope_of(rule);
    let matches_a_file = |glob: &String| {
        let glob = glob.trim_start_matches("./").trim_matches('/');
        let depth = if glob.contains('/') { "" } else { "**/" };
        glob_matcher(&format!("{depth}{glob}")).is_ok_and(|glob| {
            let mut places = files.iter().flat_map(|file| file.ancestors());
            places.any(|place| glob.is_match(place))
        })
    };
    globs.is_empty() || globs.iter().any(matches_a_file)
}

/// The globs under `paths`, written as a list of either kind or with commas. They are read by line,
/// since a glob without quotes is seldom valid YAML.
fn scope_of(rule: &str) -> Vec<String> {
    let mut lines = rule.lines().map(str::trim).filter(|line| !line.is_empty());
    if lines.next() != Some("---") {
        return Vec::new();
    }
    let is_key = |line: &str| {
        line.get(..6)
            .is_some_and(|key| key.eq_ignore_ascii_case("paths:"))
    };
    let mut lines = lines
        .take_while(|line| *line != "---")
        .filter(|line| !line.starts_with('#'))
        .skip_while(|line| !is_key(line));
    let Some(first) = lines.next() else {
        return Vec::new();
    };
    let mut items = vec![
        first[6..]
            .trim()
            .trim_start_matches('[')
            .trim_end_matches(']'),
    ];
    items.extend(lines.map_while(|line| line.strip_prefix('-')));

    let mut globs = Vec::new();
    for item in items {
        let mut open_braces = 0;
        let ends_a_glob = |character| {
            open_braces += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && open_braces == 0
        };
        let item = item.split(" #").next().unwrap_or(item);
        for glob in item.split(ends_a_glob) {
            globs.push(glob.trim().trim_matches(['"', '\'']).to_owned());
        }
    }
    globs.retain(|glob| !glob.is_empty());
    globs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::fixture::fixture;
    use super::*;

    fn found(view: &View, files: &[&str]) -> String {
        let files: Vec<String> = files.iter().map(|file| file.to_string()).collect();
        let paths: Vec<_> = find(view, &files)
            .into_iter()
            .map(|(path, _)| path)
            .collect();
        paths.join(" ")
    }

    #[test]
    fn each_folder_on_the_way_to_a_file_is_asked() {
        let view = View::in_memory([
            ("AGENTS.md", "same"),
            ("CLAUDE.md", "same\r\n"),
            (".claude/CLAUDE.md", "claude"),
            ("CLAUDE.local.md", "local"),
            ("GEMINI.md", "passed over"),
            ("a/AGENTS.md", "overridden"),
            ("a/AGENTS.override.md", "override"),
            ("a/b/GEMINI.md", "gemini"),
            ("z/AGENTS.md", "elsewhere"),
        ]);
        let root = "AGENTS.md .claude/CLAUDE.md CLAUDE.local.md";
        assert_eq!(found(&view, &[]), root);
        let nested = format!("{root} a/AGENTS.override.md a/b/GEMINI.md");
        assert_eq!(found(&view, &["a/b/new.py"]), nested);
    }

    #[test]
    fn a_file_with_only_the_guide_leaves_gemini_md_in_force() {
        let guide = format!("{GUIDE_START}Delegate.\n{GUIDE_END}");
        let view = View::in_memory([("AGENTS.md", guide.as_str()), ("GEMINI.md", "Use tabs.")]);
        assert_eq!(found(&view, &[]), "AGENTS.md GEMINI.md");
    }

    #[test]
    fn imports_are_followed_from_their_file_and_never_in_code() {
        let view = View::in_memory([
            (
                "CLAUDE.md",
                "See (@docs/a.md), `@b.md`, x@b.md\n```\n@b.md\n```\n",
            ),
            ("docs/a.md", "@c.md#part and @../CLAUDE.md"),
            ("docs/c.md", "c"),
            ("b.md", "b"),
        ]);
        assert_eq!(found(&view, &[]), "CLAUDE.md docs/a.md docs/c.md");
    }

    #[test]
    fn an_import_does_not_get_past_the_path_check() {
        let (outside, tree) = fixture(&[
            ("CLAUDE.md", b"@.env @../notes.md @link.md @.git/config"),
            (".env", b"KEY=1"),
            (".git/config", b"[core]"),
        ]);
        std::fs::write(outside.path().join("notes.md"), "private").unwrap();
        std::os::unix::fs::symlink(".env", tree.root().join("link.md")).unwrap();
        let view = View::new(tree, Default::default());
        assert_eq!(found(&view, &[]), "CLAUDE.md");
    }

    #[test]
    fn a_rule_with_paths_waits_for_a_file_that_matches() {
        for scope in [
            "paths:\n  - \"lib/*\"\n  - src/**/*.{ts,tsx} # views",
            "Paths: [\"lib/*\", 'src/**/*.{ts,tsx}']",
            "name: x\r\npaths: lib/*, *.{ts,tsx}\r\nmore:\r\n- *.py",
        ] {
            let rule = format!("\u{feff}---\n{scope}\n---\nRule");
            let view = View::in_memory([
                (".claude/rules/all.md", "Always"),
                (".claude/rules/web/ts.md", rule.as_str()),
            ]);
            let always = ".claude/rules/all.md";
            assert_eq!(found(&view, &["src/a.py"]), always, "{scope}");
            let both = format!("{always} .claude/rules/web/ts.md");
            assert_eq!(found(&view, &["src/a/b.tsx"]), both, "{scope}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_text_ends_with_each_file_found_at_most_once(
            text in "(---\n)?(paths:|é|[-@`{}, \n*]|a\\.md|CLAUDE\\.md|\\.\\./){0,24}",
        ) {
            let files = ["CLAUDE.md", "a.md", ".claude/rules/r.md"].map(|path| (path, text.as_str()));
            prop_assert!(find(&View::in_memory(files), &["a.md".into()]).len() <= 1);
        }
    }
}
