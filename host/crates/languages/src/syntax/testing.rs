//! What the tests of each grammar ask of it.

use std::ops::Range;

use super::{Outline, Token, Watched, apply, parses, steps, with_records};

fn outline(path: &str, source: &str) -> Outline {
    assert_eq!(parses(path, source.as_bytes()), Some(true), "{source}");
    Outline::parse(path, source.as_bytes()).unwrap()
}

/// The signatures, each after a `-` unless it is public.
pub fn outline_of(path: &str, source: &str) -> Vec<String> {
    let definitions = outline(path, source).definitions.into_iter().skip(1);
    let mark = |is_public| if is_public { "" } else { "-" };
    definitions
        .map(|it| format!("{}{}", mark(it.is_public), it.signature))
        .collect()
}

/// What each way of blanking the first definition puts in. All of them must parse.
pub fn blanked(path: &str, source: &str) -> String {
    let mut insertions = Vec::new();
    for edits in &outline(path, source).definitions[1].blanks {
        assert_eq!(parses(path, &apply(source.as_bytes(), edits)), Some(true));
        insertions.push(String::from_utf8_lossy(&edits[0].text).trim().to_owned());
    }
    insertions.join("|")
}

pub fn is_alike(path: &str, one: &str, other: &str) -> bool {
    assert_ne!(one, other);
    Token::are_alike(&outline(path, one).tokens, &outline(path, other).tokens)
}

/// The first word of each step. With a guard at each, the source must still parse.
pub fn guarded_steps(path: &str, source: &str) -> String {
    let found = steps(path, source.as_bytes()).unwrap();
    let first_word = |step: &Range<usize>| base::text::words(&source[step.clone()]).next();
    let words: Vec<&str> = found.iter().filter_map(first_word).collect();

    let parts: Vec<_> = found.into_iter().map(Watched::Step).enumerate().collect();
    let (guarded, numbers) = with_records(path, source.as_bytes(), &parts).unwrap();
    assert_eq!(numbers.len(), parts.len());
    let shown = String::from_utf8_lossy(&guarded);
    assert_eq!(parses(path, &guarded), Some(true), "{shown}");
    words.join(" ")
}
