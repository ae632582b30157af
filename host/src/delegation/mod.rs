//! Delegation: a role edits a private copy, the host verifies the change, and the user applies it.

mod apply;
mod attempts;
mod batch;
mod branch;
mod checkout;
mod checkpoints;
mod choose;
mod commands;
mod conflicts;
pub mod copies;
mod drift;
mod files;
pub mod follow_up;
mod in_tree;
mod job_workspace;
mod merge;
mod plan;
mod protection;
pub mod sensitive;
mod standing;
mod today;
mod tree_writer;
mod verify_again;
mod working_copy;
mod write_plan;

pub use apply::{Applied, apply, undo};
pub use branch::branch;
pub use checkout::checkout;
pub use commands::Commands;
pub use in_tree::{InTree, is_applied};
pub use job_workspace::JobWorkspace;
pub use plan::plan;
pub use today::{diff_of, require_merge};
pub use tree_writer::finish_interrupted_applies;
pub use verify_again::verify_again;
