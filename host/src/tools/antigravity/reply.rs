//! The envelope of every reply, and keeping it within the size that clients accept.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Code, Error};
use crate::text;

/// In characters. It leaves room below 40,000 for the line that announces completions.
const LIMIT: usize = 39_000;
/// What one page of a text or list may take up.
const PAGE: usize = 34_000;

#[derive(Debug, Serialize)]
pub struct Reply {
    pub success: bool,
    code: Status,
    pub message: String,
    data: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Success,
    InvalidParams,
    SandboxViolation,
    FileNotFound,
    FileExists,
    ApiError,
    Timeout,
    AuthError,
    InternalError,
}

impl Reply {
    pub fn new(code: Status, message: impl Into<String>, data: Value) -> Self {
        Self {
            success: code == Status::Success,
            code,
            message: message.into(),
            data,
        }
    }

    pub fn ok(message: impl Into<String>, data: Value) -> Self {
        Self::new(Status::Success, message, data)
    }

    /// Says, if there is a `next` page, which `offset` fetches it.
    pub fn continued_at(mut self, next: Option<usize>) -> Self {
        let Some(offset) = next else { return self };
        self.data["next_offset"] = offset.into();
        self.cut(&format!("Call again with offset={offset} for the rest"))
    }

    pub fn cut(mut self, advice: &str) -> Self {
        self.data["truncated"] = true.into();
        self.noting(&format!("The result was cut. {advice}"))
    }

    pub fn noting(mut self, note: &str) -> Self {
        self.message = format!("{}. {note}", self.message.trim_end_matches('.'));
        self
    }

    /// The JSON text. If it is too long, the longest strings lose their middles.
    pub fn render(mut self) -> String {
        self.message = text::head(&self.message, 3000);
        let whole = pretty(&self);
        if length(&whole) <= LIMIT {
            return whole;
        }
        let mut reply =
            self.cut("Ask for less, or have the output written to a file and read that");
        let data = reply.data.take();
        let caps =
            std::iter::successors(Some(PAGE), |cap| Some(cap * 3 / 4).filter(|cap| *cap > 100));
        for smaller in caps
            .map(|cap| shortened(&data, cap))
            .chain([json!({"truncated": true})])
        {
            reply.data = smaller;
            if length(&pretty(&reply)) <= LIMIT {
                break;
            }
        }
        pretty(&reply)
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        let (code, message) = match error.code {
            Code::InvalidArgument | Code::RoleNotFound => (Status::InvalidParams, error.message),
            Code::Forbidden => (Status::SandboxViolation, error.message),
            Code::NotFound => (Status::FileNotFound, error.message),
            Code::AlreadyExists => (Status::FileExists, error.message),
            Code::Timeout => (Status::Timeout, error.message),
            Code::Internal => (Status::InternalError, error.message),
            // The envelope has no code of its own for the rest, so the message names it.
            Code::SandboxUnavailable => (Status::SandboxViolation, error.to_string()),
            _ => (Status::InternalError, error.to_string()),
        };
        Self::new(code, message, Value::Null)
    }
}

/// As many of `items` from `offset` on as fit a reply, but at least one and at most `limit`, and where more start.
pub fn page(
    items: impl IntoIterator<Item = Value>,
    offset: usize,
    limit: usize,
) -> (Vec<Value>, Option<usize>) {
    let (mut taken, mut used) = (Vec::new(), 0);
    for item in items.into_iter().skip(offset) {
        used += size(&item);
        if taken.len() >= limit || (used > PAGE && !taken.is_empty()) {
            let next = offset + taken.len();
            return (taken, Some(next));
        }
        taken.push(item);
    }
    (taken, None)
}

/// As much of `text` from the character `offset` on as fits a reply, and where the rest starts.
pub fn text_page(text: &str, offset: usize) -> (String, Option<usize>) {
    let mut used = 0;
    let fitting = text.chars().skip(offset).take_while(|character| {
        used += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            other => other.len_utf16(),
        };
        used <= PAGE
    });
    let taken: String = fitting.collect();
    let next = (used > PAGE).then(|| offset + taken.chars().count());
    (taken, next)
}

pub fn fits(value: &Value) -> bool {
    size(value) <= PAGE
}

/// A time of the store as antigravity_glm_mcp writes it: local, without a zone.
pub fn local_time(milliseconds: i64) -> String {
    let time = Timestamp::from_millisecond(milliseconds)
        .unwrap_or_default()
        .to_zoned_datetime(TimeZone::system());
    time.strftime(if milliseconds % 1000 == 0 {
        "%Y-%m-%dT%H:%M:%S"
    } else {
        "%Y-%m-%dT%H:%M:%S%.6f"
    })
    .to_string()
}

/// What `item` adds to a reply as an element of a list in `data`.
fn size(item: &Value) -> usize {
    let text = pretty(item);
    length(&text) + 6 * text.lines().count() + 2
}

fn shortened(value: &Value, cap: usize) -> Value {
    match value {
        Value::String(string) => text::ends(string, cap).into(),
        Value::Array(items) => items.iter().map(|item| shortened(item, cap)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), shortened(field, cap)))
            .collect(),
        other => other.clone(),
    }
}

fn pretty(value: &impl Serialize) -> String {
    format!("{:#}", json!(value))
}

/// As clients written in JavaScript count.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20, ..crate::seeded() })]

        #[test]
        fn pages_fit_and_add_up_to_the_whole(piece in "[a\"\n\u{1}한😀]{1,4}", repeats in 0..30_000usize) {
            let whole = piece.repeat(repeats);
            let (mut read, mut offset) = (String::new(), Some(0));
            while let Some(start) = offset {
                let (content, next) = text_page(&whole, start);
                let rendered = Reply::ok("Read", json!({"content": content})).continued_at(next).render();
                let reply: Value = serde_json::from_str(&rendered).unwrap();
                read += reply["data"]["content"].as_str().unwrap();
                offset = next;
            }
            prop_assert!(read == whole);
        }

        #[test]
        fn any_data_is_cut_to_valid_json(piece in "[a\"\u{1}한]{1,3}", count in prop::sample::select(vec![1, 40, 20_000])) {
            let rendered = Reply::ok("Ran", json!({"list": vec![piece.repeat(50_000 / count); count]})).render();
            prop_assert!(length(&rendered) <= LIMIT);
            prop_assert_eq!(&serde_json::from_str::<Value>(&rendered).unwrap()["data"]["truncated"], true);
        }
    }
}
