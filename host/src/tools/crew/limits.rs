//! The ranges of numeric arguments, and how long a call waits.

use std::ops::RangeInclusive;
use std::time::Duration;

use base::error::{Code, Result};
use tooling::Call;

const LONGEST_WAIT: u32 = 86_400;

pub fn within(name: &str, value: i64, range: RangeInclusive<u8>) -> Result<u8> {
    match u8::try_from(value) {
        Ok(value) if range.contains(&value) => Ok(value),
        _ => Err(Code::InvalidArgument.error(format!(
            "`{name}` is {value}. Pass a number from {} to {}",
            range.start(),
            range.end()
        ))),
    }
}

/// How long to block: as long as the call asks, or else as long as its front does.
pub fn max_wait(wait_seconds: Option<u32>, call: &Call) -> Result<Option<Duration>> {
    let Some(seconds) = wait_seconds else {
        return Ok(call.max_wait);
    };
    if seconds > LONGEST_WAIT {
        let message = format!("`wait_seconds` is over the limit of {LONGEST_WAIT}");
        return Err(Code::InvalidArgument.error(message));
    }
    Ok(Some(Duration::from_secs(seconds.into())))
}

/// What `work` gives, unless the call is cancelled first.
pub async fn unless_cancelled<T>(call: &Call, work: impl Future<Output = Result<T>>) -> Result<T> {
    match call.cancel.run_until_cancelled(work).await {
        Some(outcome) => outcome,
        None => Err(Code::Cancelled.error("the wait was cancelled; jobs go on")),
    }
}
