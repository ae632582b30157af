//! Finds the ids in bytes that no JSON parser accepts, so that their requests can be answered.

use serde_json::Value;

use base::text;

/// Keys and ids that are longer than this, as written, are not looked at.
const LONGEST_TOKEN: usize = 1024;
/// The messages of one batch that get an error of their own.
const MOST_MESSAGES: usize = 1000;

/// What the outermost members of one message say about it.
#[derive(Debug, Default, PartialEq)]
pub struct Envelope {
    /// A string or a number, or else null for an id that is of no use.
    pub id: Option<Value>,
    pub has_method: bool,
    /// It has a `result` or an `error`.
    pub has_outcome: bool,
}

/// Follows only strings and brackets, in constant memory, so the input may come in pieces, be of
/// any size and depth, and break off anywhere.
#[derive(Default)]
pub struct Scanner {
    found: Vec<Envelope>,
    current: Envelope,
    /// The brackets that are open, from the message's own.
    depth: usize,
    in_string: bool,
    after_backslash: bool,
    /// The key, or the value, of the outermost member that is being read.
    token: Vec<u8>,
    in_id: bool,
}

impl Scanner {
    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.in_string {
                self.in_string = self.after_backslash || byte != b'"';
                self.after_backslash = !self.after_backslash && byte == b'\\';
                self.keep(byte);
                continue;
            }
            match (byte, self.depth) {
                (b'{', 0) => self.depth = 1,
                // Between messages there may be the punctuation of a batch, or anything else.
                (_, 0) => {}
                (b':', 1) => self.end_key(),
                (b',', 1) => self.end_value(),
                (b'}', 1) => self.end_message(),
                (b'{' | b'[', _) => self.depth += 1,
                (b'}' | b']', 2..) => self.depth -= 1,
                _ => {
                    self.in_string = byte == b'"';
                    self.keep(byte);
                }
            }
        }
    }

    pub fn finish(mut self) -> Vec<Envelope> {
        if self.depth > 0 {
            // A number at the very end may have lost digits, and would name another request.
            if !self.token.trim_ascii_end().ends_with(b"\"") {
                self.token.clear();
            }
            self.end_message();
        }
        self.found
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.token.len() <= LONGEST_TOKEN {
            self.token.push(byte);
        }
    }

    fn take_token(&mut self) -> Value {
        let token = std::mem::take(&mut self.token);
        match str::from_utf8(&token) {
            Ok(json) if json.len() <= LONGEST_TOKEN => {
                text::mend_json(json).parse().unwrap_or_default()
            }
            _ => Value::Null,
        }
    }

    fn end_key(&mut self) {
        let key = self.take_token();
        self.in_id = key == "id";
        self.current.has_method |= key == "method";
        self.current.has_outcome |= key == "result" || key == "error";
    }

    fn end_value(&mut self) {
        if self.in_id && self.current.id.is_none() {
            self.current.id = match self.take_token() {
                id @ (Value::String(_) | Value::Number(_)) => Some(id),
                _ => Some(Value::Null),
            };
        }
        self.in_id = false;
        self.token.clear();
    }

    fn end_message(&mut self) {
        self.end_value();
        self.depth = 0;
        let envelope = std::mem::take(&mut self.current);
        if self.found.len() < MOST_MESSAGES {
            self.found.push(envelope);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn ids(bytes: &[u8], piece: usize) -> Value {
        let mut scanner = Scanner::default();
        for piece in bytes.chunks(piece) {
            scanner.feed(piece);
        }
        scanner
            .finish()
            .into_iter()
            .filter_map(|found| found.id)
            .collect()
    }

    #[test]
    fn only_a_messages_own_id_is_found() {
        let cases: [(&[u8], Value); 9] = [
            (b"{ \"id\" : 7 , \"params\": \"\xff", json!([7])),
            (
                br#"{"params":{"id":1,"a":[{"id":2}]},"id":"x"}"#,
                json!(["x"]),
            ),
            (br#"{"params":{"id":1,"#, json!([])),
            (br#"{"note":"\",\"id\":1,\\","id":2}"#, json!([2])),
            (br#"{"\u0069d":1.5,"id":2}"#, json!([1.5])),
            (br#"{"id":{"id":1}}"#, json!([null])),
            (br#"{"id":12"#, json!([null])),
            (br#"{"id":"12""#, json!(["12"])),
            (br#"[{"id":1},{"params":{"id":9}},{"id":2}]"#, json!([1, 2])),
        ];
        for (bytes, expected) in cases {
            assert_eq!(ids(bytes, 3), expected, "{}", bytes.escape_ascii());
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn no_cut_gives_a_wrong_id(text in r#"[id"\\{}\[\]:,1]{0,20}"#, piece in 1..20_usize) {
            let request = json!({"params": {"id": 1, &text: [&text, {"id": 2}]}, "id": 345});
            let bytes = request.to_string().into_bytes();
            prop_assert_eq!(ids(&bytes, piece), json!([345]));
            for end in 0..bytes.len() {
                let found = ids(&bytes[..end], piece);
                prop_assert!(found == json!([]) || found == json!([null]), "{found}");
            }
        }
    }
}
