//! An exam that some work has failed. It stays with the job, and with its follow-ups, until it passes.

use serde::{Deserialize, Serialize};

use base::ChangeSet;
use languages::ecosystems::TestId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FailedExam {
    /// The test files as they were then, whatever the examiner has written since.
    pub files: ChangeSet,
    pub failures: Vec<ExamFailure>,
    /// The names that the examiner had from the work's signatures, and not from the task.
    pub invented_names: Vec<String>,
    /// Whether it was another attempt that failed, whose work is no part of this one's.
    pub is_of_other_work: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExamFailure {
    /// The id of a test that failed, and did not pass without the change either.
    Test(TestId),
    /// The id of a test that passed without the change.
    Regression(TestId),
    /// The files hung, crashed, or did not build for want of a name that the task gives.
    Unfinished,
    /// The work lacked this name from the task, and the examiner then dropped the tests that used it.
    MissingName(String),
}
