//! Reads one step of a backlog: its name, its task, and the lines that say more of it.

use std::sync::LazyLock;

use regex::Regex;

use super::outline::Found;
use super::titles::is_category;
use crate::plans::order::{Order, refusal};
use base::error::Result;
use base::text::{self, pattern};

pub static BOX: LazyLock<Regex> = pattern!(r"^\[([ xX]?)\](?:\s+|$)");
static NUMBER: LazyLock<Regex> =
    pattern!(r"(?i)^(?:(?:step|task)\s*#?([0-9]{1,6})\b[.):\s–—-]*|#?([0-9]{1,6})[.):]\s+)");
static LABEL: LazyLock<Regex> = pattern!(
    r"^(?:[`*_]*([\p{L}\p{N}][\w.-]{0,39}?)[`*_]*\s*[:：][*_]*(?:\s+|$)|\[([\w.-]{2,40})\]:?\s+)"
);
/// A bullet may say `after`. The other words also begin the bullets of a specification.
static FIELD: LazyLock<Regex> = pattern!(
    r"(?ix)^\s* (?: (?:[-*+]\s+)? [*_`(]* (after|depends\ on|blocked\ by) | [*_`]* (role|intent|files) )
      [*_`]* \s* [:：] [*_]* \s* (.*?) [\s.)]*$"
);
static AFTER_IN_TITLE: LazyLock<Regex> = pattern!(
    r"(?ix) \s* (?: (?: [(\[] | [;,–—-]\s | \s ) \s* (?:after|depends\ on|blocked\ by) \s* : \s* ([^()\[\]]*) [)\]]?
      | \( (?:after|depends\ on|blocked\ by) \s+ ((?:(?:steps?|and|[0-9]+)|[\#,&\s])+) \) ) \.?$"
);
static MARKED_DONE: LazyLock<Regex> = pattern!(
    r"^(?:[✅✔✓☑]|~~.*~~\W*(?:\(.*\))?$|\W*DONE\b)|(?:[✅✔✓☑]\W*|\bDONE\W*|(?i:\(done\)))$"
);

pub struct Entry {
    /// The word before a colon at its start, if there is one.
    pub label: String,
    pub title: String,
    /// As it was typed, or else its position.
    pub number: usize,
    pub is_done: bool,
    /// As they were typed.
    pub after: Vec<String>,
    /// Without its id and `after`.
    pub order: Order,
}

pub fn is_ticked(line: &str) -> bool {
    BOX.captures(line)
        .is_some_and(|it| !it[1].trim().is_empty())
}

pub fn is_field(line: &str) -> bool {
    FIELD.is_match(line)
}

/// Whether a title begins with a number or a label.
pub fn is_named(title: &str) -> bool {
    NUMBER.is_match(title) || LABEL.is_match(title)
}

/// So many of the words, in lower case and with hyphens between them.
pub fn slug(text: &str, most_words: usize) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words: Vec<&str> = words.filter(|it| !it.is_empty()).take(most_words).collect();
    let slug = words.join("-").to_lowercase();
    if most_words == usize::MAX {
        slug
    } else {
        slug.chars().take(40).collect()
    }
}

impl Entry {
    pub fn read(found: &Found, position: usize) -> Result<Self> {
        let (first, rest) = found.text.split_once('\n').unwrap_or((&found.text, ""));
        let is_ticked = is_ticked(first);
        let first = BOX.replace(first, "");
        let typed = NUMBER
            .captures(&first)
            .and_then(|it| it.get(1).or(it.get(2))?.as_str().parse().ok());
        let mut entry = Self {
            label: String::new(),
            title: NUMBER.replace(&first, "").trim().to_owned(),
            number: typed.or(found.number).unwrap_or(position),
            is_done: found.is_done || is_ticked || MARKED_DONE.is_match(&first),
            after: Vec::new(),
            order: Order::default(),
        };
        if let Some(after) = AFTER_IN_TITLE.captures(&entry.title.clone()) {
            entry.set(
                "after",
                after.get(1).or(after.get(2)).map_or("", |it| it.as_str()),
            )?;
            entry.title.truncate(entry.title.len() - after[0].len());
        }
        let mut has_more_than_a_label = true;
        if let Some(label) = LABEL.captures(&entry.title.clone()) {
            entry.label = label
                .get(1)
                .or(label.get(2))
                .map_or("", |it| it.as_str())
                .to_owned();
            let words = &entry.title[label[0].len()..];
            has_more_than_a_label = !words.is_empty();
            entry.title = format!("{}: {words}", entry.label).trim_end().to_owned();
        }
        let (mut body, mut is_in_code) = (String::new(), false);
        // `Before:` and `After:` describe a change.
        let has_before = found.text.to_lowercase().contains("before:");
        let is_description = |line: &str| has_before && line.contains("After:");
        for line in rest.lines() {
            is_in_code ^=
                line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
            match FIELD
                .captures(line)
                .filter(|_| !is_in_code && !is_description(line))
            {
                Some(field) => {
                    entry.set(field.get(2).map_or("after", |it| it.as_str()), &field[3])?
                }
                None if line.is_empty() && body.ends_with("\n\n") && !is_in_code => {}
                None => body += &format!("\n{line}"),
            }
        }
        if !found.heading.is_empty() && !is_category(&found.heading) {
            body = format!(
                "{}\n\nIn the backlog, this stands under the heading: {}",
                body.trim_end(),
                found.heading
            );
        }
        if has_more_than_a_label || !body.trim().is_empty() {
            entry.order.task = format!("{}{body}", entry.title).trim().to_owned();
        }
        Ok(entry)
    }

    fn set(&mut self, field: &str, value: &str) -> Result<()> {
        let bare = |word: &str| word.trim().trim_matches(['`', '"', '\'']).to_owned();
        let words = value
            .split([',', ';', '，', '、'])
            .map(bare)
            .filter(|it| !it.is_empty());
        match field.to_lowercase().as_str() {
            "role" => self.order.role = Some(bare(value)),
            "files" => self.order.files.extend(words),
            "intent" => {
                let intent = serde_json::from_value(bare(value).to_lowercase().into()).map_err(|_| {
                    refusal(format!(
                        "the step `{}` has `intent: {}`. Write change, refactor, tests or other",
                        text::head(&self.title, 60),
                        text::head(value, 60)
                    ))
                })?;
                self.order.intent = Some(intent);
            }
            _ => {
                let is_name =
                    |it: &String| !["", "none", "nothing", "n-a"].contains(&&*slug(it, 3));
                self.after.extend(words.filter(is_name));
            }
        }
        Ok(())
    }
}
