//! The words that describe a job. Each is the same in JSON, in the terminal and in the store.

use serde::{Deserialize, Serialize};

use base::text::display_as_serialized;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobKind {
    Text,
    Delegate,
    Dispatch,
    /// It verifies the diff of another job again.
    Verify,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum Status {
    Queued,
    Running,
    /// The worker has asked a question, and has no process until it is answered.
    Waiting,
    Done,
    Failed,
    Cancelled,
    Interrupted,
}

display_as_serialized!(JobKind, Status);
