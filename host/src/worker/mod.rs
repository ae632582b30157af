//! Running jobs: the worker process, its queue, recovery after a crash, and direct teams.

mod direct;
mod edit;
pub mod inbox_wait;
pub mod launch;
mod lifecycle;
pub mod notice;
mod process;
mod prompt;
pub mod prune;
pub mod recovery;
pub mod scheduler;
pub mod text;

pub use direct::{depth, is_inside_a_team, submit_report};
pub use lifecycle::{cancel, resume, wait};
pub use process::work_on;
