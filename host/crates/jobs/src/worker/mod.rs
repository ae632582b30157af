//! Running jobs: the worker process, its queue, recovery after a crash, and direct teams.

mod attempts;
mod auto_apply;
mod briefing;
mod check;
mod completion;
mod control;
mod direct;
mod edit;
mod examiner;
pub mod inbox;
mod job_totals;
mod judge;
pub mod launch;
mod log;
pub mod notice;
mod process;
mod prompt;
pub mod prune;
mod queue;
pub mod reading;
pub mod recall;
pub mod recovery;
pub mod text;
pub mod verify;
mod view;
mod waiting;

pub use auto_apply::why_not_applied;
pub use control::{cancel, list, resume, submit, tell};
pub use direct::{depth, is_inside_a_team, submit_report};
pub use job_totals::job_totals;
pub use process::work_on;
pub use view::view;
pub use waiting::{wait, wait_for_all};
