//! A plan is a job whose steps are jobs. They land one by one on its head, which is its diff.
//! `worker/plan` runs it.

mod backlog;
mod intents;
mod joint_exam;
mod next_move;
mod order;
mod spec;
mod step;
mod summary;
pub(crate) mod words;

pub use backlog::Backlog;
pub use intents::grading_of_whole;
pub use joint_exam::{JointExam, StepsExam};
pub use next_move::{Move, Situation, Whole, next_move};
pub use order::{MOST_STEPS, Order, checked};
pub use spec::{NewStep, Plan, StepTerms, Worker, grade_to_land, hold_to, new_step};
pub use step::{Origin, Phase, Setback, Step, with_phases};
pub use summary::summary;
