//! Gathers the runs that judge a change, and decides its verdict and grade. No role has a say in
//! either, other than to lower the grade.
//!
//! The [`Verifier`] runs commands and records what happened as `Evidence`. `decide` turns that into
//! a verdict, with no I/O. An `Inquiry` then puts the `questions` to a pass, by running the tests on
//! `variants` of it, and `grade` weighs its `Findings`, again with no I/O. A [`Judgement`] presents
//! all this to the role and the lead.
//!
//! A `Trial` is the change with its results before and after, and a `Shift` is how those differ. A
//! `Probe` is one run of the tests on some other version of the change.

pub mod assessment;
mod baseline;
mod commit_tests;
mod decide;
mod diagnosis;
mod doubts;
mod facts;
pub mod failed_exam;
mod findings;
mod grade;
pub mod grading;
mod hidden;
mod inquiry;
mod judgement;
mod known_failures;
mod links;
mod named_files;
mod obstacles;
mod probe;
mod project;
mod questions;
mod reasons;
mod run;
mod runner;
mod shift;
mod stopwatch;
mod symlinks;
mod terms;
mod test_edits;
mod test_run;
mod trial;
mod unresolved;
mod variants;
mod verdict;
mod verify;
mod weakening;

pub use commit_tests::{CommitRunner, CommitTests, lack_of_a_task};
pub use grade::RoleReport;
pub use hidden::name_for_worker;
pub use judgement::{Feedback, Judgement};
pub use project::{Rehearsal, rehearse, verify_copy};
pub use questions::exam::{Exam, Examiner};
pub use questions::failed_exams::FailedExams;
pub use runner::transcript;
pub use terms::KnownFailures;
pub use verdict::{Verdict, VerifySummary};
pub use verify::{Assignment, Verifier};
