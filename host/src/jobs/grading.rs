//! What evidence a job's work needs, as its call and the settings said when it began.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::assessment::Grade;
use crate::config::{Requirement, Seconds};
use crate::text::display_as_serialized;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grading {
    pub intent: Intent,
    pub require: Option<Requirement>,
    /// Whether the settings had `exam = false`.
    pub is_exam_off: bool,
    /// Globs of the test files that no role sees.
    pub hidden: Vec<String>,
    /// Globs of the existing tests that the task is meant to change.
    pub may_change_tests: Vec<String>,
    /// The code in which new tests must catch faults, for [`Intent::Tests`].
    pub subjects: Vec<Subject>,
    pub known_failures: Vec<String>,
    pub report: Option<String>,
    pub seconds: Option<Seconds>,
}

impl Grading {
    /// The lowest grade at which `apply` takes the work. Unlike `require`, the default is no reason
    /// to try a dearer model.
    pub fn grade_to_apply(&self) -> Grade {
        match self.require {
            Some(required) => required.into(),
            None if self.intent.changes_code() && !self.is_exam_off => Grade::Strong,
            None => Grade::Fair,
        }
    }

    /// What a role is told of this.
    pub fn extras(&self) -> Vec<(String, String)> {
        let mut extras = vec![("intent".to_owned(), self.intent.to_string())];
        if !self.may_change_tests.is_empty() {
            let globs = self.may_change_tests.join("\n");
            extras.push(("may-change-tests".to_owned(), globs));
        }
        extras
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Intent {
    #[default]
    Change,
    Refactor,
    Tests,
    Other,
}

display_as_serialized!(Intent);

impl Intent {
    pub fn changes_code(self) -> bool {
        matches!(self, Self::Change | Self::Refactor)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub path: String,
    /// Counted from 1. Without them, the whole file is meant.
    pub lines: Option<RangeInclusive<usize>>,
}

impl Subject {
    /// Reads an attachment's name, which is a path and perhaps `:first-last`.
    pub fn named(name: &str) -> Self {
        if let Some((path, range)) = name.rsplit_once(':')
            && let Some((first, last)) = range.split_once('-')
            && let (Ok(first), Ok(last)) = (first.parse(), last.parse())
        {
            return Self {
                path: path.to_owned(),
                lines: Some(first..=last),
            };
        }
        Self {
            path: name.to_owned(),
            lines: None,
        }
    }
}
