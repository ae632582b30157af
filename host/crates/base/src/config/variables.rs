//! Environment variables that hold one setting each.

use std::env;
use std::time::Duration;

use super::sections::Seconds;
use crate::error::{Code, Result};

/// A variable's value. A blank one counts as unset, since clients' config forms leave those behind.
pub fn variable(name: &str) -> Option<String> {
    let value = env::var(name).ok()?;
    let value = value.trim();
    if value.is_empty() {
        return None;
    }
    Some(value.to_owned())
}

pub(super) fn seconds(name: &str) -> Result<Option<Duration>> {
    let Some(value) = variable(name) else {
        return Ok(None);
    };
    match value.parse().ok().and_then(Seconds::new) {
        Some(seconds) => Ok(Some(seconds.0)),
        None => Err(Code::InvalidConfig.error(format!(
            "{name} is `{value}`. Set it to a number of seconds"
        ))),
    }
}

/// How long an MCP call blocks before it returns a job id.
pub fn call_wait() -> Result<Duration> {
    Ok(seconds("GLM_CREW_WAIT")?.unwrap_or(Duration::from_secs(50)))
}

pub(super) fn timeout() -> Result<Option<Duration>> {
    let timeout = seconds("GLM_TIMEOUT")?;
    if timeout == Some(Duration::ZERO) {
        return Err(
            Code::InvalidConfig.error("GLM_TIMEOUT is 0. Set it to a number of seconds up to 300")
        );
    }
    Ok(timeout)
}
