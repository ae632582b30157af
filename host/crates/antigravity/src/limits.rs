//! Checks of arguments that several tools share.

use std::time::Duration;

use base::error::{Code, Result};

const LONGEST_TIMEOUT_SECONDS: u64 = 300;

/// A `timeout` argument, cut to five minutes.
pub fn time_limit(seconds: u64) -> Result<Duration> {
    if seconds == 0 {
        return Err(Code::InvalidArgument.error("`timeout` must be at least 1 second"));
    }
    Ok(Duration::from_secs(seconds.min(LONGEST_TIMEOUT_SECONDS)))
}

/// Refuses a blank text argument, and one of more than `limit` bytes.
pub fn check_text(name: &str, text: &str, limit: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Code::InvalidArgument.error(format!("`{name}` is empty")));
    }
    if text.len() > limit {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` has {} bytes, over the limit of {limit}",
            text.len()
        )));
    }
    Ok(())
}
