//! Runs `brush-parser` within limits.
//!
//! It recurses on every kind of nesting, and backtracks for exponential time on brackets and on
//! `case`. So what could nest is counted before each of its stages. A closing word, such as `fi`,
//! may be a mere argument, so the counts take no notice of those.

use std::panic::{UnwindSafe, catch_unwind};

use brush_parser::ast::Program;
use brush_parser::word::WordPieceWithSource;
use brush_parser::{ParserOptions, SourceInfo, Token};

const MAX_BYTES: usize = 16 << 10;
/// How many expansions, such as `$(…)` and `${…}`, a script may have.
const MAX_EXPANSIONS: usize = 64;
/// How many blocks, such as `if` and `{`, a script may have. Each `&&` or `||` after a `[[` is
/// one too, since a condition is a tree.
const MAX_BLOCKS: usize = 16;
/// How deep parentheses and `case` may nest. A `case` costs more, and counts twice.
const MAX_DEPTH: usize = 8;
/// How many brackets may open in a word that has a substitution.
const MAX_BRACKETS_IN_WORD: usize = 5;

const BLOCK_WORDS: &[&str] = &["!", "[[", "{", "for", "if", "until", "while"];

/// `None` means that the script is malformed or over a limit.
pub fn program(script: &str) -> Option<Program> {
    let expansions = ["$(", "${"].map(|start| script.matches(start).count());
    if script.len() > MAX_BYTES || expansions.iter().sum::<usize>() > MAX_EXPANSIONS {
        return None;
    }
    // The tokenizer never ends if its input does so in the line of a here-document with an empty
    // tag. A backslash may take the first of these line ends.
    let script = format!("{script}\n\n");
    let options = ParserOptions::default();
    let tokens =
        caught(|| brush_parser::uncached_tokenize_str(&script, &options.tokenizer_options()))?;
    if !is_shallow(&tokens) {
        return None;
    }
    caught(|| brush_parser::parse_tokens(&tokens, &options, &SourceInfo::default()))
}

/// The quotes and expansions that make up a word.
pub fn pieces(word: &str) -> Option<Vec<WordPieceWithSource>> {
    if word.matches(['(', '[', '{']).count() > MAX_BRACKETS_IN_WORD {
        return None;
    }
    caught(|| brush_parser::word::parse(word, &ParserOptions::default()))
}

/// The parser panics on a few inputs, such as a file descriptor that is too large for its type.
fn caught<T, E>(stage: impl FnOnce() -> Result<T, E> + UnwindSafe) -> Option<T> {
    catch_unwind(stage).ok()?.ok()
}

fn is_shallow(tokens: &[Token]) -> bool {
    let (mut blocks, mut cases, mut parentheses) = (0, 0, 0_usize);
    let mut has_condition = false;
    for token in tokens {
        has_condition |= token.to_str() == "[[";
        match (token, token.to_str()) {
            (Token::Operator(..), "(") => parentheses += 1,
            // After a `case`, this may only end a pattern.
            (Token::Operator(..), ")") if cases == 0 => parentheses = parentheses.saturating_sub(1),
            (Token::Operator(..), "&&" | "||") if has_condition => blocks += 1,
            (Token::Word(..), "case") => cases += 1,
            (Token::Word(..), word) if BLOCK_WORDS.contains(&word) => blocks += 1,
            _ => {}
        }
        if blocks > MAX_BLOCKS || 2 * cases + parentheses > MAX_DEPTH {
            return false;
        }
    }
    true
}
