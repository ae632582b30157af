//! The one error type that reaches users: a stable code, then the cause and what to do.

use std::fmt::{self, Display};
use std::io;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// Tells apart errors that share a code and call for different handling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The model was still writing at the deadline, which is its own fault and no outage.
    EndlessReply,
    /// The budget that all of today's jobs share is spent.
    DayBudget,
    /// The budget of a run of `eval` is spent.
    EvalBudget,
    /// The budget that all steps of a plan share is spent.
    PlanBudget,
    /// A quota is spent until this time, in milliseconds since the Unix epoch.
    QuotaReset(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    NoApiKey,
    AuthFailed,
    InsufficientBalance,
    QuotaExhausted,
    RateLimited,
    ServerError,
    Timeout,
    UnsupportedModel,
    ContextTooLong,
    ContentFiltered,
    EmptyReply,
    InvalidArgument,
    InvalidConfig,
    RoleNotFound,
    RoleFailed,
    BudgetExceeded,
    SandboxUnavailable,
    VerifyUnavailable,
    Conflict,
    NotFound,
    AlreadyExists,
    /// A path, command or address that a guard refuses.
    Forbidden,
    TeamFailed,
    /// The work that a job was to build on is missing.
    NotStarted,
    Cancelled,
    Interrupted,
    /// No fault: it ends the run of a role that has asked, and its message is the question.
    Waiting,
    DiskFull,
    /// Any other fault of the machine, or one of glm-crew itself.
    Internal,
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            code: self,
            message: message.into(),
            cause: None,
        }
    }

    /// Neither the caller nor a role can have caused it.
    pub fn is_own_fault(self) -> bool {
        matches!(self, Self::DiskFull | Self::Internal)
    }
}

impl Error {
    pub fn during(self, doing: impl Display) -> Self {
        let message = format!("{doing}: {}", self.message);
        Self { message, ..self }
    }

    pub fn because(self, cause: Cause) -> Self {
        let cause = Some(cause);
        Self { cause, ..self }
    }
}

impl Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Says what was being done when a lower layer failed.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| cause.into().during(doing))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let code = match error.kind() {
            io::ErrorKind::NotFound => Code::NotFound,
            io::ErrorKind::AlreadyExists => Code::AlreadyExists,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                return Code::DiskFull.error(format!("{error}. Free some disk space"));
            }
            _ => Code::Internal,
        };
        code.error(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        // JSON that is written straight to a file can meet a full disk.
        if error.is_io() {
            return io::Error::from(error).into();
        }
        Code::Internal.error(error.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Code::Internal.error(format!(
            "{error}. This is a bug in glm-crew; please report it"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disk_that_fills_up_under_json_is_known_as_full() {
        let error = serde_json::Error::io(io::ErrorKind::StorageFull.into());
        assert_eq!(Error::from(error).code, Code::DiskFull);
    }
}
