//! Gathers the runs that judge a change, and decides its verdict. No role takes part in it.
//!
//! The [`Verifier`] runs commands and records what happened as `Evidence`. `decide` applies the
//! rules to that, with no I/O. A [`Judgement`] presents the decision to the role and the lead.

mod decide;
mod facts;
mod judgement;
mod reasons;
mod run;
mod runner;
mod symlinks;
mod test_edits;
pub mod variants;
mod verify;
mod weakening;

pub use judgement::Judgement;
pub use runner::transcript;
pub use verify::{Verifier, obvious_command, verify_copy};
pub mod test_run;
