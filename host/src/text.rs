//! Small helpers for text that people and models read.

use sha2::{Digest, Sha256};

/// The start of `text` in at most `bytes`, ending in `…` if anything was dropped.
pub fn head(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let room = bytes.saturating_sub('…'.len_utf8());
    let end = text.floor_char_boundary(room);
    format!("{}…", &text[..end])
}

/// The end of `text` in at most `bytes`, starting with `…` if anything was dropped.
pub fn tail(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let room = bytes.saturating_sub('…'.len_utf8());
    let start = text.ceil_char_boundary(text.len() - room);
    format!("…{}", &text[start..])
}

/// Both ends of `text` in about `bytes`, mostly the last, where tools sum up.
pub fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!(
        "{}\n[{} bytes left out]\n{}",
        head(text, bytes / 4),
        text.len() - bytes,
        tail(text, bytes - bytes / 4)
    )
}

/// `text` on one line, free of control characters that a terminal would act on.
pub fn one_line(text: &str) -> String {
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The end of a refusal of the name `given`: the nearest known name, and the others.
pub fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let given = head(given, 100).to_lowercase();
    let nearest = known
        .iter()
        .map(|name| (strsim::damerau_levenshtein(&given, name), name))
        .min();
    let listed = head(&known.join(", "), 1000);
    match nearest {
        Some((distance, name)) if distance <= name.len().div_ceil(2) => {
            format!("Did you mean `{name}`? Choose from: {listed}")
        }
        _ => format!("Choose from: {listed}"),
    }
}

/// A message of serde's, with words for the Rust types that it names.
pub fn in_plain_types(message: &str) -> String {
    let Some((start, expected)) = message.rsplit_once("expected ") else {
        return message.to_owned();
    };
    let plain = match expected.split(' ').next() {
        Some("struct") => "a table of keys and values",
        Some("f64") => "a number",
        Some("i64" | "u8" | "u16" | "u32" | "u64" | "usize") => "a whole number",
        _ => expected,
    };
    format!("{start}expected {plain}")
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A file's text without the byte order mark that some editors put first.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A `LazyLock<Regex>` for a literal pattern, compiled on first use.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).unwrap())
    };
}
pub(crate) use pattern;
