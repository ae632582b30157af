//! When a schedule is due, and who makes each of its runs.

mod run;
mod timing;

pub use run::{RunOutcome, claim_if_due, finish};
pub use timing::Timing;
