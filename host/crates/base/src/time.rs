//! The store's unit of time, which is milliseconds since the Unix epoch.

use jiff::Timestamp;

pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// Writes a time in RFC 3339, to the second.
pub fn format_time(milliseconds: i64) -> String {
    match Timestamp::from_millisecond(milliseconds) {
        Ok(time) => format!("{time:.0}"),
        Err(_) => String::new(),
    }
}
