//! Small helpers for text that people and models read.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use crate::error::{Code, Result};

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

/// Whether `text` has `word` other than as a part of a longer name.
pub fn has_word(text: &str, word: &str) -> bool {
    words(text).any(|found| found == word)
}

/// The runs of letters, digits and underscores.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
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

/// The text of a file whose format demands UTF-8, without the byte order mark that some editors put
/// first. An error names the line.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').unwrap_or(text)),
        Err(error) => {
            let line = bytes[..error.valid_up_to()]
                .split(|byte| *byte == b'\n')
                .count();
            Err(Code::InvalidArgument
                .error(format!("line {line} is not UTF-8 text. Save it as UTF-8")))
        }
    }
}

/// Text from a program, or that is only looked through, in which a bad byte does no harm. What a
/// user has saved goes through [`utf8`].
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// JSON text with U+FFFD for each half of a surrogate pair that stands alone.
///
/// JavaScript and Python write such an escape when a string was cut inside an emoji, and Rust's
/// parsers refuse it. JSON that another program wrote goes through here before it is parsed.
pub fn mend_json(json: &str) -> Cow<'_, str> {
    replace_lone_surrogates(json, |_, _| "\\ufffd".to_owned())
}

/// JSON text with each escape of a lone surrogate replaced. `replacement` is given the escape as
/// it was written, and its code unit.
pub fn replace_lone_surrogates(
    json: &str,
    replacement: impl Fn(&str, u16) -> String,
) -> Cow<'_, str> {
    const ESCAPE: usize = "\\u0000".len();
    let mut output = String::new();
    let mut copied = 0;
    let mut escape_end = 0;
    for (start, _) in json.match_indices('\\') {
        if start < escape_end {
            continue;
        }
        escape_end = start + 2;
        let Some(unit @ 0xd800..=0xdfff) = escaped_unit(&json[start..]) else {
            continue;
        };
        let end = start + ESCAPE;
        if unit < 0xdc00 && matches!(escaped_unit(&json[end..]), Some(0xdc00..=0xdfff)) {
            escape_end = end + ESCAPE;
            continue;
        }
        output.push_str(&json[copied..start]);
        output.push_str(&replacement(&json[start..end], unit));
        copied = end;
    }
    if copied == 0 {
        return Cow::Borrowed(json);
    }
    Cow::Owned(output + &json[copied..])
}

/// The code unit of the `\uXXXX` escape that `json` starts with.
fn escaped_unit(json: &str) -> Option<u16> {
    let digits = json.strip_prefix("\\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok()
}

/// A `LazyLock<Regex>` for a literal pattern, compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).unwrap())
    };
}
pub use pattern;

/// Displays enums without fields under the words that serde has for them.
#[macro_export]
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}
pub use display_as_serialized;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_lone_surrogates_are_mended() {
        assert_eq!(mend_json(r#""\ud83d \uDE00\\""#), r#""\ufffd \ufffd\\""#);
        for json in [
            r#""\ud83d\ude00""#,
            r#""\\ud83d""#,
            r#""\ud8"#,
            r#""\ud8é\"#,
        ] {
            assert_eq!(mend_json(json), json);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_code_units_read_as_a_lossy_decoder_reads_them(
            units in prop::collection::vec(prop_oneof![0xd7fe..0xe002_u16, Just(0x5c)], 0..8),
        ) {
            let mut json = String::new();
            for unit in &units {
                match unit {
                    0x5c => json += "\\\\",
                    _ => json += &format!("\\u{unit:04x}"),
                }
            }
            let parsed: String = serde_json::from_str(&mend_json(&format!("\"{json}\""))).unwrap();
            prop_assert_eq!(parsed, String::from_utf16_lossy(&units));
        }
    }
}
