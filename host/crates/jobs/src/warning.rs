//! What a job's caller is warned of. It is stored as data, and each front puts it in its user's terms.

use serde::{Deserialize, Serialize};

use crate::JobId;
use base::config::Requirement;
use base::text;
use evidence::assessment::{Assessment, Grade};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    /// The grade is `weak`. Without a doubt, that is because the change did not pass.
    Weak {
        has_doubts: bool,
    },
    BelowRequired {
        grade: Grade,
        required: Requirement,
    },
    /// The diff has these files, which steer an agent or run by themselves.
    Sensitive(Vec<String>),
    Withheld(Withheld),
    /// The words of a role, a model's server or the grader. They suit every reader, and no decision
    /// rests on them.
    #[serde(untagged)]
    Note(String),
}

/// Why work was not, or would not have been, applied unread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    DidNotPass,
    Sensitive,
    /// The project changed again each time that the merge had been verified.
    KeepsChanging,
    /// The project has changed, and the merge falls short.
    Outdated,
    /// It has left the project since, or its verdict has been replaced.
    NoLongerApplied,
    Conflict(String),
    Other(String),
}

/// Who reads a warning, which decides how it names the next step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reader {
    Agent,
    Terminal,
    Page,
}

impl Warning {
    /// A lead that looks closer only at warnings must not miss a low grade.
    pub fn of_grade(evidence: &Assessment) -> Option<Self> {
        let grade = evidence.grade();
        if grade == Grade::Weak {
            let has_doubts = !evidence.doubts.is_empty();
            return Some(Self::Weak { has_doubts });
        }
        let required = evidence.shortfall()?;
        Some(Self::BelowRequired { grade, required })
    }

    /// `id` is the job that has the warning.
    pub fn words(&self, reader: Reader, id: JobId) -> String {
        match self {
            Self::Weak { has_doubts: false } => {
                "the evidence is weak, since the change did not pass".to_owned()
            }
            Self::Weak { has_doubts: true } => {
                let how = match reader {
                    Reader::Agent => "glm_job doubts".to_owned(),
                    Reader::Terminal => format!("`glm-crew job doubts {id}`"),
                    Reader::Page => "below".to_owned(),
                };
                format!("the evidence is weak: read the doubts ({how}) before you rely on it")
            }
            Self::BelowRequired { grade, required } => {
                format!("the grade is {grade}, below the required {required}")
            }
            Self::Sensitive(paths) => format!(
                "changes client config, agent instructions, hooks or CI: {}",
                text::head(&paths.join(", "), 200)
            ),
            Self::Withheld(why) => why.words(reader, id),
            Self::Note(text) => text.clone(),
        }
    }
}

impl Withheld {
    pub fn words(&self, reader: Reader, id: JobId) -> String {
        let (apply, follow_up) = match reader {
            Reader::Agent => ("glm_apply".into(), format!("`continue_job` {id}")),
            Reader::Terminal => (
                format!("`glm-crew job apply {id}`"),
                format!("`glm-crew delegate --continue-job {id}`"),
            ),
            Reader::Page => ("Apply".into(), "a new task".into()),
        };
        match self {
            Self::DidNotPass => "not applied, since it did not pass".to_owned(),
            Self::Sensitive => format!("not applied: that needs a look first, then {apply}"),
            Self::KeepsChanging => format!(
                "not applied, since the project changed again each time that the merge had been \
                 verified. When it is quiet, run `glm-crew job apply {id} --verify`"
            ),
            Self::Outdated => format!(
                "not applied, since the project has changed and the work no longer holds up in \
                 it. Follow up with {follow_up}, or mend the project and verify {id}"
            ),
            Self::NoLongerApplied => {
                format!("it was taken out or verified again since it ended. {apply} applies it")
            }
            Self::Conflict(text) | Self::Other(text) => text.clone(),
        }
    }
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        Self::Note(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_agent_is_told_of_tools() {
        let withheld = [
            Withheld::Sensitive,
            Withheld::Outdated,
            Withheld::NoLongerApplied,
        ];
        let warnings = withheld.map(Warning::Withheld).into_iter();
        for warning in warnings.chain([Warning::Weak { has_doubts: true }]) {
            let names_a_tool = |reader| {
                let words = warning.words(reader, JobId(7));
                words.contains("glm_") || words.contains("continue_job")
            };
            let found = [Reader::Agent, Reader::Terminal, Reader::Page].map(names_a_tool);
            assert_eq!(found, [true, false, false], "{warning:?}");
        }
    }

    #[test]
    fn a_note_cannot_pass_for_another_warning() {
        for text in ["sensitive", r#"{"withheld":"did_not_pass"}"#] {
            let note = Warning::Note(text.into());
            let stored = serde_json::to_string(&note).unwrap();
            assert_eq!(serde_json::from_str::<Warning>(&stored).unwrap(), note);
        }
    }
}
