//! Checks that show the whole text when they fail.

use serde_json::Value;

#[track_caller]
pub fn assert_contains(text: impl AsRef<str>, part: impl AsRef<str>) {
    let text = text.as_ref();
    let part = part.as_ref();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: impl AsRef<str>) {
    let text = text.as_ref();
    let part = part.as_ref();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

#[track_caller]
pub(super) fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("expected JSON ({error}):\n{text}"))
}
