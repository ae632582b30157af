//! What every part of glm-crew needs: errors, settings, the path check, changes and diffs.

mod change;
mod change_set;
pub mod config;
pub mod diff;
pub mod error;
mod lock;
#[cfg(feature = "sqlite")]
mod sqlite_errors;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod text;
mod time;
pub mod workspace;

pub use change::Change;
pub use change_set::{ChangeSet, Conflict, Merged, Renamed};
pub use lock::Lock;
pub use time::{format_time, now};
