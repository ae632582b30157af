//! Delegation: a role edits a private copy, the host verifies the change, and the user applies it.

mod apply;
mod attempts;
mod checkpoints;
pub mod copies;
mod files;
pub mod follow_up;
mod job_workspace;
mod merge;
mod plan;
mod protection;
pub mod sensitive;
mod working_copy;

pub use apply::{Applied, apply, finish_interrupted_applies, undo};
pub use job_workspace::JobWorkspace;
pub use plan::plan;
