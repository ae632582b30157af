//! Measures models on a project's own history. A commit's message is the task, its parent is what a
//! job starts from, and its tests judge the job's diff afterwards.

mod past_copy;
mod plan;
mod report;
mod tasks;
mod trial;

pub use plan::Plan;
pub use report::{Report, Score};
pub use tasks::{Found, Task, find_tasks};
pub use trial::Trials;
