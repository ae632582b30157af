//! Jobs: every piece of work that uses a model or a team, with its record and completion.

pub mod changes;
pub mod dispatch_files;
mod ending;
pub mod inbox;
mod job;
pub mod placeholders;
pub mod receipt;
pub mod spec;
pub mod usage;

pub use ending::Ending;
pub use job::{Job, JobId, JobKind, Status, Verdict, VerifySummary};
