//! Runs tree-sitter within limits.

use std::ops::ControlFlow;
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
