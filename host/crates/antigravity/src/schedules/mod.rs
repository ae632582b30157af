//! When a schedule is due, who makes each of its runs, and how its owner hears of a failure.

pub mod call;
mod failures;
mod notice;
mod run;
pub mod scheduler;
mod timing;

pub use failures::{FailedSchedules, summary};
pub use run::{RunOutcome, claim_if_due, finish};
pub use timing::Timing;
