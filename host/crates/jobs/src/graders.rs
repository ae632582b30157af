//! Who grades a change that is finished, and by what.

use serde::{Deserialize, Serialize};

use crate::endpoints::Endpoints;
use crate::spec::PinnedRole;
use base::config::Check;
use evidence::grading::Grading;

#[derive(Clone, Serialize, Deserialize)]
pub struct Graders {
    /// What the change is meant to do, if that is known.
    pub task: Option<String>,
    /// Otherwise it is from the messages of commits, which clear no doubt.
    pub is_task_callers: bool,
    pub verify: Option<String>,
    pub checks: Vec<Check>,
    pub grading: Grading,
    pub examiner: Option<PinnedRole>,
    pub judge: Option<PinnedRole>,
    pub why_no_exam: Option<String>,
    /// A grade that calls no model has none.
    pub reviewer: Option<PinnedRole>,
    pub endpoints: Endpoints,
}

impl Graders {
    pub fn roles(&self) -> Vec<&PinnedRole> {
        let roles = [&self.reviewer, &self.examiner, &self.judge];
        roles.into_iter().flatten().collect()
    }

    pub fn without_models(self, why: &str) -> Self {
        Self {
            examiner: None,
            judge: None,
            reviewer: None,
            why_no_exam: Some(why.to_owned()),
            ..self
        }
    }
}
