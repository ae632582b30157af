//! Finds which parts of a Markdown file are its steps: the items of its lists, or its sections.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::entry::{BOX, is_field, is_named, is_ticked};
use super::titles::{is_category, is_context, is_done};
use crate::plans::order::{MOST_STEPS, refusal};
use base::error::Result;
use base::text::pattern;

/// Of items and headings, with room for those that are done.
const MOST_PARTS: usize = 20 * MOST_STEPS;

static BULLET: LazyLock<Regex> = pattern!(r"(?m)^([ \t]*)[•◦▪–—][ \t]*");
static MARKER: LazyLock<Regex> = pattern!(r"^\s*(?:[-*+]|([0-9]{1,9})[.)])[ \t]*");
static NUMBER_WITH_COMMA: LazyLock<Regex> = pattern!(r"(?m)^([ \t]*[0-9]{1,3})[、．）][ \t]*");

pub struct Outline {
    pub preamble: String,
    pub entries: Vec<Found>,
}

pub struct Found {
    /// Its title, and the lines that follow.
    pub text: String,
    /// The number that was typed before it.
    pub number: Option<usize>,
    /// That of the section with its list, where there are several.
    pub heading: String,
    pub is_done: bool,
}

/// One block at the top of the file.
#[derive(Clone)]
struct Block {
    kind: Kind,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Heading(usize),
    Item,
    Code,
    Other,
}

pub fn read(markdown: &str) -> Result<Outline> {
    let (context, blocks) = without_context(blocks(&plain(markdown)));
    if blocks.iter().filter(|it| it.kind != Kind::Other).count() > MOST_PARTS {
        return Err(refusal(format!(
            "it has far more than {MOST_STEPS} steps. Make several plans"
        )));
    }
    let mut outline = match level_of_steps(&blocks) {
        Some(level) if are_sections_steps(&blocks, level)? => of_sections(&blocks, level),
        _ => of_items(&blocks, true),
    };
    if outline.entries.is_empty() {
        return Err(refusal(
            "it has no list and no headings. Begin the line of each step with `- `",
        ));
    }
    outline.preamble = format!("{}\n\n{context}", outline.preamble)
        .trim()
        .to_owned();
    Ok(outline)
}

/// Takes out the sections and lists whose titles say that they are no work, and gives their text.
fn without_context(all: Vec<Block>) -> (String, Vec<Block>) {
    let mut begun_by: Option<Kind> = None;
    let (context, rest): (Vec<&Block>, Vec<&Block>) = all.iter().partition(|block| {
        let goes_on = match (begun_by, block.kind) {
            (Some(Kind::Heading(outer)), Kind::Heading(level)) => level > outer,
            (Some(Kind::Heading(_)), _) | (Some(_), Kind::Item) => true,
            _ => false,
        };
        if !goes_on {
            let last_line = block.text.lines().last().unwrap_or_default();
            let begins = match block.kind {
                Kind::Heading(_) => is_context(title(block)),
                Kind::Other => is_context(last_line),
                Kind::Item | Kind::Code => false,
            };
            begun_by = begins.then_some(block.kind);
        }
        begun_by.is_some()
    });
    // A whole file may be called `Notes`.
    if rest
        .iter()
        .all(|block| matches!(block.kind, Kind::Other | Kind::Code))
    {
        return (String::new(), all);
    }
    (
        joined(context.into_iter()),
        rest.into_iter().cloned().collect(),
    )
}

/// Without what editors and pasting add.
fn plain(markdown: &str) -> String {
    let text = markdown
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n");
    let text = text
        .replace('\r', "\n")
        .replace(['\u{a0}', '\u{3000}'], " ")
        .replace('\u{200b}', "");
    let text = NUMBER_WITH_COMMA.replace_all(&text, "$1. ");
    dedent(&BULLET.replace_all(&text, "$1- "))
}

fn dedent(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = text
        .lines()
        .filter(|it| !it.trim().is_empty())
        .map(indent)
        .min();
    let lines = text
        .lines()
        .map(|line| line.get(common.unwrap_or(0)..).unwrap_or("").trim_end());
    lines.collect::<Vec<_>>().join("\n")
}

fn blocks(text: &str) -> Vec<Block> {
    let (mut blocks, mut depth) = (Vec::new(), 0);
    let mut add = |kind, range: Range<usize>| {
        let text = text[range].trim_end().to_owned();
        blocks.push(Block { kind, text });
    };
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            // The items of a list count as blocks at the top.
            Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) => {}
            Event::Start(tag) => {
                match tag {
                    _ if depth > 0 => {}
                    Tag::Heading { level, .. } => add(Kind::Heading(level as usize), range),
                    Tag::Item => add(Kind::Item, range),
                    Tag::CodeBlock(_) => add(Kind::Code, range),
                    Tag::HtmlBlock | Tag::MetadataBlock(_) => {}
                    _ => add(Kind::Other, range),
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks
}

/// Each heading of the `level`, with all that stands under it.
fn sections(blocks: &[Block], level: usize) -> impl Iterator<Item = (&Block, &[Block])> {
    let parts =
        blocks.chunk_by(move |_, next| !matches!(next.kind, Kind::Heading(it) if it <= level));
    parts
        .filter_map(<[Block]>::split_first)
        .filter(move |(first, _)| first.kind == Kind::Heading(level))
}

/// The highest level with several headings, unless those only group further ones.
fn level_of_steps(blocks: &[Block]) -> Option<usize> {
    let is_group = |level, body: &[Block]| {
        body.first()
            .is_some_and(|it| it.kind == Kind::Heading(level + 1))
    };
    let several = (1..=6).find(|level| {
        let mut titles: Vec<&str> = sections(blocks, level + 1)
            .map(|(it, _)| title(it))
            .collect();
        titles.sort_unstable();
        // Headings that come again, such as `Acceptance`, are parts of steps.
        let are_groups = sections(blocks, *level).all(|(_, body)| is_group(*level, body))
            && titles.windows(2).all(|pair| pair[0] != pair[1]);
        sections(blocks, *level).count() > 1 && !are_groups
    });
    let has_list = blocks.iter().any(|block| block.kind == Kind::Item);
    let deepest = (1..=6).rfind(|level| sections(blocks, *level).next().is_some());
    several.or(deepest.filter(|_| !has_list))
}

/// Whether headings are steps, and their lists details. Otherwise they only sort the items.
fn are_sections_steps(blocks: &[Block], level: usize) -> Result<bool> {
    let bodies = || sections(blocks, level).map(|(_, body)| body);
    let items = || bodies().flatten().filter(|block| block.kind == Kind::Item);
    let is_field_of_section = |block: &Block| match block.kind {
        Kind::Item => is_field(block.text.lines().next().unwrap_or_default()),
        Kind::Code => false,
        _ => block.text.lines().any(is_field),
    };
    if bodies().flatten().any(is_field_of_section) {
        return Ok(true);
    }
    if items().any(|item| item.text.lines().any(is_field)) {
        return Ok(false);
    }
    let titles = || sections(blocks, level).map(|(heading, _)| title(heading));
    if items().next().is_some() && titles().any(is_category) {
        return Ok(false);
    }
    let is_bare_list = |body: &[Block]| body.first().is_some_and(|it| it.kind == Kind::Item);
    if !bodies().any(is_bare_list) || titles().all(is_named) {
        return Ok(true);
    }
    if titles().any(is_done) || items().any(|item| BOX.is_match(&MARKER.replace(&item.text, ""))) {
        return Ok(false);
    }
    Err(refusal(
        "it has headings with lists under them, and either could be the steps. If the items are, write \
         them as `- [ ]`. If the headings are, number them",
    ))
}

fn title(heading: &Block) -> &str {
    let line = heading.text.lines().next().unwrap_or_default();
    line.trim_start_matches(['#', ' ']).trim_end_matches(" #")
}

fn of_sections(blocks: &[Block], level: usize) -> Outline {
    let before = blocks
        .iter()
        .take_while(|it| it.kind != Kind::Heading(level));
    let entry = |(heading, body): (&Block, &[Block])| Found {
        text: format!("{}\n\n{}", title(heading), joined(body.iter())),
        number: None,
        heading: String::new(),
        is_done: is_done(title(heading)),
    };
    Outline {
        preamble: joined(before.filter(|it| !matches!(it.kind, Kind::Heading(_)))),
        entries: sections(blocks, level).map(entry).collect(),
    }
}

/// With `may_nest`, an item that only names a category stands for those below it.
fn of_items(blocks: &[Block], may_nest: bool) -> Outline {
    let (mut entries, mut others) = (Vec::<Found>::new(), Vec::new());
    let (mut heading, mut left_open) = ("", Vec::new());
    for block in blocks {
        let (first, rest) = block.text.split_once('\n').unwrap_or((&block.text, ""));
        match (block.kind, entries.last_mut()) {
            (Kind::Heading(_), _) => heading = title(block),
            // These belong to the item above, however they are indented.
            (kind, Some(above)) if kind == Kind::Code || is_field(first) => {
                above.text = format!("{}\n{}", above.text.trim_end(), block.text);
            }
            (Kind::Other | Kind::Code, _) => others.push(block),
            (Kind::Item, _) => {
                let (words, rest) = (MARKER.replace(first, ""), dedent(rest));
                if may_nest && (is_category(&words) || is_done(&words)) {
                    let nested = format!("# {words}\n{rest}");
                    let nested = of_items(&self::blocks(&nested), false).entries;
                    if !nested.is_empty() {
                        entries.extend(nested);
                        continue;
                    }
                }
                // What is still open under a ticked item is not done with it.
                if may_nest && is_ticked(&words) {
                    let mut open = of_items(&self::blocks(&rest), false).entries;
                    open.retain(|it| BOX.is_match(&it.text) && !is_ticked(&it.text));
                    for found in &mut open {
                        found.heading = BOX.replace(&words, "").into_owned();
                    }
                    left_open.extend(open);
                }
                let text = format!("{words}\n{rest}");
                // A bullet with nothing after it is an empty row.
                if !BOX.replace(text.trim(), "").is_empty() {
                    entries.push(Found {
                        text,
                        number: MARKER
                            .captures(first)
                            .and_then(|it| it.get(1)?.as_str().parse().ok()),
                        heading: heading.to_owned(),
                        is_done: is_done(heading),
                    });
                }
            }
        }
    }
    // The file's title says nothing about one item.
    if entries
        .iter()
        .all(|entry| entry.heading == entries[0].heading)
    {
        entries.iter_mut().for_each(|entry| entry.heading.clear());
    }
    // Markdown counts for those who number every item 1.
    if entries.iter().all(|entry| entry.number == Some(1)) {
        entries.iter_mut().for_each(|entry| entry.number = None);
    }
    // These come last, so that the others keep their numbers.
    entries.extend(left_open);
    let preamble = joined(others.into_iter());
    Outline { preamble, entries }
}

fn joined<'a>(blocks: impl Iterator<Item = &'a Block>) -> String {
    let (mut text, mut was_item) = (String::new(), false);
    for block in blocks {
        let is_item = block.kind == Kind::Item;
        text += if was_item && is_item { "\n" } else { "\n\n" };
        text += &block.text;
        was_item = is_item;
    }
    text.trim().to_owned()
}
