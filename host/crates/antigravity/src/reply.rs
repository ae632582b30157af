//! The envelope of every reply, and keeping it within the size that clients accept.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};

use base::error::{Code, Error};
use base::text;
use tooling::WithRemark;
use tooling::page::{JSON_PAGE, client_length};

/// This many characters leave room below 40,000 for the line that announces completions.
const LIMIT: usize = 39_000;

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
        if let Some(whole) = self.render_if_it_fits() {
            return whole;
        }
        let mut reply =
            self.cut("Ask for less, or have the output written to a file and read that");
        let data = reply.data.take();
        let longest = longest_string(&data);
        let mut cap = JSON_PAGE;
        while cap > 100 {
            // A cap that shortens nothing is not worth rendering a large reply again.
            if cap < longest {
                reply.data = shortened(&data, cap);
                if let Some(rendered) = reply.render_if_it_fits() {
                    return rendered;
                }
            }
            cap = cap * 3 / 4;
        }
        reply.data = json!({"truncated": true});
        format!("{:#}", json!(reply))
    }

    fn render_if_it_fits(&self) -> Option<String> {
        let rendered = format!("{:#}", json!(self));
        if client_length(&rendered) > LIMIT {
            return None;
        }
        Some(rendered)
    }
}

impl WithRemark for Reply {
    fn with_remark(self, remark: &str) -> Self {
        self.noting(remark)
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

/// A time of the store as antigravity_glm_mcp writes it: local, without a zone.
pub fn local_time(milliseconds: i64) -> String {
    let time = Timestamp::from_millisecond(milliseconds)
        .unwrap_or_default()
        .to_zoned_datetime(TimeZone::system());
    let format = if milliseconds % 1000 == 0 {
        "%Y-%m-%dT%H:%M:%S"
    } else {
        "%Y-%m-%dT%H:%M:%S%.6f"
    };
    time.strftime(format).to_string()
}

fn longest_string(value: &Value) -> usize {
    match value {
        Value::String(string) => string.len(),
        Value::Array(items) => items.iter().map(longest_string).max().unwrap_or(0),
        Value::Object(fields) => fields.values().map(longest_string).max().unwrap_or(0),
        _ => 0,
    }
}

/// `value` with each of its strings cut to about `cap` bytes.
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use tooling::page::json_page;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20, ..base::testing::seeded() })]

        #[test]
        fn pages_fit_and_add_up_to_the_whole(
            piece in "[a\"\n\u{1}한😀]{1,4}",
            repeats in 0..30_000usize,
        ) {
            let whole = piece.repeat(repeats);
            let mut read = String::new();
            let mut offset = Some(0);
            while let Some(start) = offset {
                let page = json_page(&whole, start);
                let reply = Reply::ok("Read", json!({"content": page.text}));
                let rendered = reply.continued_at(page.next_offset).render();
                let reply: Value = serde_json::from_str(&rendered).unwrap();
                read += reply["data"]["content"].as_str().unwrap();
                offset = page.next_offset;
            }
            prop_assert!(read == whole);
        }

        #[test]
        fn any_data_is_cut_to_valid_json(
            piece in "[a\"\u{1}한]{1,3}",
            count in prop::sample::select(vec![1, 40, 20_000]),
        ) {
            let data = json!({"list": vec![piece.repeat(50_000 / count); count]});
            let rendered = Reply::ok("Ran", data).render();
            prop_assert!(client_length(&rendered) <= LIMIT);
            let reply: Value = serde_json::from_str(&rendered).unwrap();
            prop_assert_eq!(&reply["data"]["truncated"], true);
        }
    }
}
