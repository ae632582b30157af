//! What models say of a change. It can lower a grade, and never raise one.

use std::sync::Arc;

use futures::future::BoxFuture;

use crate::questions::exam::Examiner;
use crate::{Grader, Judge, Place, Verdict};
use base::error::Result;
use languages::ecosystems::language_of;

/// The roles that the grader calls on, as far as there are any.
#[derive(Clone, Default)]
pub struct Panel {
    /// Whoever writes tests for the task without seeing the change.
    pub examiner: Option<Arc<dyn Examiner>>,
    pub judge: Option<Arc<dyn Judge>>,
}

/// The grader's only way to a model.
pub trait Witness: Send + Sync {
    fn panel(&self) -> Panel;

    /// It is asked last, so that nothing need be paid for a change whose tests fail.
    /// A reviewer can have the `grader` try its tests.
    fn testify<'a>(
        &'a self,
        verdict: Verdict,
        grader: &'a Arc<Grader>,
    ) -> BoxFuture<'a, Result<Testimony>>;
}

#[derive(Clone, Debug, Default)]
pub struct Testimony {
    /// Whether the worker was stopped before it had finished.
    pub is_unfinished: bool,
    /// Why the worker gave up, if it did.
    pub gave_up: Option<String>,
    pub review: Reviewed,
    /// What the review found and nobody has mended.
    pub findings: Vec<ReviewFinding>,
    /// Changed files that the grader was not given. Nothing vouches for them.
    pub unchecked: Vec<String>,
    /// Why there is no examiner, if the caller knows.
    pub why_no_exam: Option<String>,
    /// What does not lower the grade.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reviewed {
    /// There was no review, or its findings are open.
    #[default]
    NotApproved,
    /// The change is graded without any model.
    NoModel,
    Approved,
    /// It could not be had, or covered only part of the change.
    InPart,
}

#[derive(Clone, Debug, Default)]
pub struct ReviewFinding {
    pub place: Option<Place>,
    pub text: String,
}

/// The first of the `unchecked` files that is code, or that can make git hide code. Others, such as
/// pictures, only keep a change from being `strong`.
pub fn unchecked_code(unchecked: &[String]) -> Option<&String> {
    let is_code = |path: &&String| language_of(path).is_known() || path.ends_with(".gitattributes");
    unchecked.iter().find(is_code)
}
