//! Runs tree-sitter within limits.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use super::grammar::Grammar;

/// A larger file is read like one of an unknown language.
const MAX_PARSED_BYTES: usize = 1 << 20;
/// Recovery from syntax errors can take quadratic time.
const MAX_PARSE_TIME: Duration = Duration::from_secs(10);

/// `None` means that the file is binary or over a limit.
pub fn parse_tree(grammar: &dyn Grammar, source: &[u8]) -> Option<Tree> {
    if source.len() > MAX_PARSED_BYTES || source.contains(&0) {
        return None;
    }
    let source = &*only_code(grammar, source);
    let mut parser = Parser::new();
    parser.set_language(&grammar.tree_sitter()).ok()?;
    let deadline = Instant::now() + MAX_PARSE_TIME;
    let mut check_time = |_: &ParseState| {
        if Instant::now() < deadline {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    parser.parse_with_options(
        &mut |offset, _| source.get(offset..).unwrap_or_default(),
        None,
        Some(ParseOptions::new().progress_callback(&mut check_time)),
    )
}

pub fn only_code<'a>(grammar: &dyn Grammar, source: &'a [u8]) -> Cow<'a, [u8]> {
    match grammar.sections(source) {
        Some(sections) => Cow::Owned(blank_outside(source, sections.code)),
        None => Cow::Borrowed(source),
    }
}

/// `source` with spaces in the place of all but the `ranges`, so that offsets and lines stay as they are.
pub fn blank_outside(source: &[u8], ranges: Vec<Range<usize>>) -> Vec<u8> {
    let blank = |byte: &u8| if *byte == b'\n' { b'\n' } else { b' ' };
    let mut kept: Vec<u8> = source.iter().map(blank).collect();
    for range in ranges {
        kept[range.clone()].copy_from_slice(&source[range]);
    }
    kept
}
