//! What a job is: its spec, its state, what it produced, and how all of that is stored and shown.

pub mod assessment;
pub mod attempt;
pub mod attempt_list;
pub mod changes;
pub mod dispatch_files;
mod ending;
pub mod failed_exam;
pub mod grading;
mod id;
pub mod inbox;
mod job;
pub mod journal;
pub mod ladder;
pub mod placeholders;
mod project_identity;
mod receipt;
mod report;
pub mod review;
pub mod spec;
mod sql;
pub mod state;
pub mod totals;
pub mod usage;
mod view;
mod words;

pub use ending::{Ending, VerifySummary};
pub use id::JobId;
pub use job::Job;
pub use receipt::{HOW_TO_ANSWER, Receipt, Usage};
pub use sql::{
    Checkpoint, ExamRound, Filter, JobStore, OldJob, PackedChanges, Search, SnapshotRecord,
    TrialRow,
};
pub use view::JobView;
pub use words::{JobKind, Status, Verdict};
