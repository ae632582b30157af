//! Keeps both ends of a stream in bounded memory, without the secrets in it.

use tokio::io::{AsyncRead, AsyncReadExt};

/// Fewer characters of a value could as well be the start of any word.
const SHORTEST_PART: usize = 6;
/// A value this long is no part of another word by chance.
const LONG_VALUE: usize = 8;
/// The same for one of letters and digits, as in `mysql -phunter2`.
const LONG_MIXED_VALUE: usize = 6;

pub struct Capture<'a> {
    head: Vec<u8>,
    tail: Vec<u8>,
    total: usize,
    limit: usize,
    redactor: &'a Redactor,
}

impl<'a> Capture<'a> {
    pub fn new(limit: usize, redactor: &'a Redactor) -> Self {
        Self {
            head: Vec::new(),
            tail: Vec::new(),
            total: 0,
            limit,
            redactor,
        }
    }

    pub async fn read(&mut self, stream: Option<impl AsyncRead + Unpin>) {
        let Some(mut stream) = stream else { return };
        let mut buffer = vec![0; 65_536];
        while let Ok(length @ 1..) = stream.read(&mut buffer).await {
            self.push(&buffer[..length]);
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.total = self.total.saturating_add(bytes.len());
        let (head, tail) = bytes.split_at(bytes.len().min(self.limit / 4 - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() / 2 > self.limit {
            self.tail.drain(..self.tail.len() - self.limit);
        }
    }

    pub fn is_cut(&self) -> bool {
        self.total > self.limit
    }

    pub fn into_text(mut self) -> String {
        if !self.is_cut() {
            self.head.append(&mut self.tail);
            return self.redactor.redact(&self.head);
        }
        let head = self.redactor.redact(&self.head);
        let tail = self
            .redactor
            .redact(&self.tail[self.tail.len() - (self.limit - self.head.len())..]);
        let (head, tail) = self.redactor.without_halves(&head, &tail);
        format!(
            "{head}\n[output cut: {} bytes left out]\n{tail}",
            self.total - self.limit
        )
    }
}

/// Where `text` holds `value`. A short one counts only as a whole word.
pub fn occurrences(value: &str, text: &str) -> impl Iterator<Item = usize> {
    let in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let is_mixed = value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
    let is_long = value.len()
        >= if is_mixed {
            LONG_MIXED_VALUE
        } else {
            LONG_VALUE
        };
    let starts = text.match_indices(value).map(|(start, _)| start);
    starts.filter(move |&start| {
        let (before, after) = (&text[..start], &text[start + value.len()..]);
        let follows_escape = ["\\n", "\\r", "\\t"].iter().any(|it| before.ends_with(it));
        let joins_before =
            before.ends_with(in_word) && value.starts_with(in_word) && !follows_escape;
        let joins_after = after.starts_with(in_word) && value.ends_with(in_word);
        is_long || !(joins_before || joins_after)
    })
}

/// Values that must not appear in output.
#[derive(Default)]
pub struct Redactor(Vec<String>);

impl Redactor {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> = values.into_iter().collect();
        // One value may hold another, as a URL holds its password.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    pub fn values(&self) -> &[String] {
        &self.0
    }

    pub fn redact(&self, bytes: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(bytes).into_owned();
        for value in &self.0 {
            let mut redacted = String::new();
            let mut copied = 0;
            for start in occurrences(value, &text) {
                redacted.extend([&text[copied..start], "[redacted]"]);
                copied = start + value.len();
            }
            text = redacted + &text[copied..];
        }
        if self.0.is_empty() {
            return text;
        }
        text.split_inclusive('…')
            .map(|piece| self.without_cut_value(piece))
            .collect()
    }

    /// A long line ends in `…` where it was shortened, which may be in the middle of a value.
    fn without_cut_value(&self, piece: &str) -> String {
        let Some(kept) = piece.strip_suffix('…') else {
            return piece.to_owned();
        };
        for value in &self.0 {
            let ends = value.char_indices().skip(SHORTEST_PART);
            let before = ends.filter_map(|(end, _)| kept.strip_suffix(&value[..end]));
            if let Some(before) = before.last() {
                return format!("{before}[redacted]…");
            }
        }
        piece.to_owned()
    }

    /// The two sides of a cut, less any part of a value that the cut went through.
    fn without_halves<'t>(&self, head: &'t str, tail: &'t str) -> (&'t str, &'t str) {
        let head = head.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let tail = tail.trim_start_matches(char::REPLACEMENT_CHARACTER);
        let mut off_head = 0;
        let mut off_tail = 0;
        for value in &self.0 {
            for (index, _) in value.char_indices() {
                let (start, end) = value.split_at(index);
                if head.ends_with(start) {
                    off_head = off_head.max(start.len());
                }
                if tail.starts_with(end) {
                    off_tail = off_tail.max(end.len());
                }
            }
        }
        (&head[..head.len() - off_head], &tail[off_tail..])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn captured(text: &str, chunk: usize, limit: usize, redactor: &Redactor) -> String {
        let mut capture = Capture::new(limit, redactor);
        for bytes in text.as_bytes().chunks(chunk) {
            capture.push(bytes);
        }
        capture.into_text()
    }

    #[test]
    fn a_short_value_is_found_inside_a_word_only_if_chance_cannot_have_put_it_there() {
        for (value, text, count) in [
            ("hunter2", "mysql -phunter2", 1),
            ("docker", ".dockerignore docker", 1),
            ("123456", "1234567890 123456", 1),
        ] {
            assert_eq!(occurrences(value, text).count(), count, "{value}");
        }
    }

    #[test]
    fn a_value_that_a_shortened_line_ends_in_is_redacted() {
        let redactor = Redactor::new(["made-up-password".into()]);
        let text = "a=made-up-pa…\nself-made…";
        assert_eq!(
            redactor.redact(text.as_bytes()),
            "a=[redacted]…\nself-made…"
        );
    }

    #[test]
    fn a_short_value_is_redacted_only_as_a_whole_word() {
        let redactor = Redactor::new(["cat".into(), "long-value".into()]);
        assert_eq!(
            redactor.redact(br"cat concat cats a=cat; \ncat xlong-valuex"),
            r"[redacted] concat cats a=[redacted]; \n[redacted] x[redacted]x"
        );
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn output_is_whole_or_keeps_both_ends(
            text in "[a-z\n]{0,400}",
            chunk in 1..99_usize,
            limit in 0..300_usize,
        ) {
            let expected = match text.len().checked_sub(limit) {
                None | Some(0) => text.clone(),
                Some(lost) => {
                    let head = &text[..limit / 4];
                    let tail = &text[limit / 4 + lost..];
                    format!("{head}\n[output cut: {lost} bytes left out]\n{tail}")
                }
            };
            prop_assert_eq!(captured(&text, chunk, limit, &Redactor::default()), expected);
        }

        #[test]
        fn no_cut_leaves_part_of_a_secret(
            gap in "[a-z]{0,9}",
            chunk in 1..99_usize,
            limit in 0..300_usize,
        ) {
            let redactor = Redactor::new(["SÉCRET-VALUE".into()]);
            let text = captured(&format!("{gap}SÉCRET-VALUE").repeat(20), chunk, limit, &redactor);
            prop_assert!(!text.contains(char::is_uppercase), "{text}");
        }
    }
}
