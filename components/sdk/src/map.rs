//! A map of the project for one task: its files if they are few, and else its folders of code and
//! the places that the task's words point to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::project::excerpt;
use crate::source::{self, Query};
use crate::text::{clip, paragraphs, section};
use crate::types::unless_fatal;
use crate::{Failure, Task, workspace};

const FEW_FILES: usize = 100;
const MOST_FILES: u32 = 5000;
const MOST_FOLDERS: usize = 40;
const MOST_PLACES: usize = 15;
const CODE: &str = "*.{py,js,jsx,mjs,cjs,ts,tsx,vue,svelte,astro,go,rs,java,kt,rb,php,cs,c,cc,cpp,h,swift,ex,exs,dart,sh}";
const ASSETS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "svg", "ico", "webp", "woff", "woff2", "ttf", "eot", "mo",
];

pub fn map(task: &Task) -> Result<String, Failure> {
    let first = workspace::list_files(".", FEW_FILES as u32 + 1)?;
    let is_asset = |path: &&str| ASSETS.contains(&path.rsplit('.').next().unwrap_or(""));
    let mut shown: Vec<&str> = first
        .iter()
        .map(|file| file.path.as_str())
        .filter(|it| !is_asset(it))
        .collect();
    shown.sort();
    if first.len() <= FEW_FILES {
        return Ok(section(
            "The project's files",
            &excerpt(&shown.join("\n"), 8_000),
        ));
    }
    shown.retain(|path| !path.contains('/'));
    let code = source::find_files(CODE, ".", MOST_FILES)?;
    // An empty file only marks a package.
    let code = code.iter().filter(|file| file.size > 0);
    let code: Vec<&str> = code.map(|file| file.path.as_str()).collect();
    let layout = paragraphs(&[&clip(&shown.join(" "), 1_000), &folders(&code)]);
    let places = paragraphs(&[
        &definitions(&task.text)?,
        &likely_files(&code, &task.text).join("\n"),
    ]);
    Ok(paragraphs(&[
        &section(
            "The project's top, and its folders with their numbers of code files",
            &excerpt(&layout, 4_000),
        ),
        &section(
            "Places that the task's words point to",
            &excerpt(&places, 3_500),
        ),
    ]))
}

/// The largest, each counted with all below it.
fn folders(paths: &[&str]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for path in paths {
        for (end, _) in path.match_indices('/').take(3) {
            *counts.entry(&path[..=end]).or_default() += 1;
        }
    }
    let mut largest: Vec<(&str, usize)> = counts.into_iter().collect();
    largest.sort_by_key(|(folder, count)| (folder.matches('/').count() > 1, Reverse(*count)));
    largest.truncate(MOST_FOLDERS);
    largest.sort();
    let lines = largest
        .iter()
        .map(|(folder, count)| format!("{folder} {count}"));
    lines.collect::<Vec<_>>().join("\n")
}

/// Lower-case words of three letters or more, without a plural's ending.
fn stems(text: &str) -> BTreeSet<String> {
    let words = text
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| word.len() > 2);
    words
        .map(|word| word.to_lowercase().trim_end_matches('s').to_owned())
        .collect()
}

/// A word counts for more the fewer paths have it.
fn likely_files<'a>(paths: &[&'a str], task: &str) -> Vec<&'a str> {
    let wanted = stems(task);
    let shared =
        |path: &str| &stems(path.rsplit_once('.').map_or(path, |(name, _)| name)) & &wanted;
    let matches: Vec<(&str, BTreeSet<String>)> =
        paths.iter().map(|path| (*path, shared(path))).collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for word in matches.iter().flat_map(|(_, words)| words) {
        *counts.entry(word).or_default() += 1;
    }
    let weight = |word: &String| {
        (paths.len() / counts[word.as_str()])
            .ilog2()
            .saturating_sub(2)
    };
    let scored = matches
        .iter()
        .map(|(path, words)| (Reverse(words.iter().map(weight).sum::<u32>()), *path));
    let mut scored: Vec<_> = scored.filter(|(score, _)| score.0 > 0).collect();
    scored.sort();
    // In a large project, some path has each everyday word.
    let best = scored.first().map_or(0, |(score, _)| score.0);
    scored
        .into_iter()
        .take_while(|(score, _)| score.0 * 3 >= best * 2)
        .take(MOST_PLACES)
        .map(|(_, path)| path)
        .collect()
}

/// The words of a text that look like names in code.
pub(crate) fn names_in(text: &str) -> BTreeSet<&str> {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let mut names = BTreeSet::new();
    for piece in text.split_inclusive(|letter| !is_in_name(letter)) {
        let word = piece.trim_end_matches(|letter| !is_in_name(letter));
        let has_hump =
            word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase);
        if word.len() > 2 && (has_hump || word.contains('_') || piece.ends_with(['(', '`'])) {
            names.insert(word);
        }
    }
    names
}

/// Whether the name stands after a space in the line, as that of a definition does.
pub(crate) fn declares(line: &str, name: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut words = line.split_whitespace();
    words.any(|word| {
        word.strip_prefix(name)
            .is_some_and(|rest| !rest.starts_with(is_in_name))
    })
}

/// Where the names in the task are defined. One that is defined all over says nothing.
fn definitions(task: &str) -> Result<String, Failure> {
    let names = names_in(task)
        .into_iter()
        .filter(|name| !name.starts_with("__"));
    let names: Vec<&str> = names.take(40).collect();
    if names.is_empty() {
        return Ok(String::new());
    }
    let query = Query {
        pattern: format!(
            r"\b(def|class|function|func|fn|const|struct|type|interface)\s+(\([^)]*\)\s*)?({})\b",
            names.join("|")
        ),
        path: ".".into(),
        glob: CODE.into(),
        ignore_case: false,
        context: 0,
        limit: 300,
    };
    let found = unless_fatal(source::search(&query))?.unwrap_or_default();
    let mut lines = Vec::new();
    for name in names {
        let own: Vec<_> = found
            .iter()
            .filter(|line| declares(&line.text, name))
            .collect();
        if own.len() <= 3 {
            lines.extend(own.iter().map(|it| {
                format!(
                    "{}:{}: {}",
                    it.path,
                    it.line_number,
                    clip(it.text.trim(), 100)
                )
            }));
        }
    }
    lines.truncate(MOST_PLACES);
    Ok(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_words_of_the_task_choose_the_files() {
        let mut paths = vec![
            "shop/views.py",
            "shop/badges.py",
            "shop/tests/test_badge.py",
        ];
        paths.extend(["shop/other.py"; 40]);
        let found = likely_files(&paths, "Give the shop's badge a colour.");
        assert_eq!(found, ["shop/badges.py", "shop/tests/test_badge.py"]);
    }

    #[test]
    fn only_what_looks_like_code_is_a_name() {
        let found = names_in("Make `tax` and parse_price() in CartView call round(x). NOW");
        assert_eq!(
            Vec::from_iter(found),
            ["CartView", "parse_price", "round", "tax"]
        );
    }
}
