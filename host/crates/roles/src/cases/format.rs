//! A case as it is written in TOML. `docs/writing-roles.md` describes each key.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use base::error::Code;
use base::text::display_as_serialized;

/// Contents by path.
pub type Files = BTreeMap<String, String>;

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub(super) task: String,
    #[serde(default)]
    pub(super) follow_ups: Vec<String>,
    #[serde(default)]
    pub(super) review_cycles: u8,
    pub(super) max_attempts: Option<u8>,
    pub(super) level: Option<String>,
    #[serde(default)]
    pub(super) standards: String,
    #[serde(default)]
    pub(super) prompt: String,
    pub(super) state: Option<String>,
    #[serde(default)]
    pub(super) extras: BTreeMap<String, String>,
    pub(super) input_limit: Option<u32>,
    #[serde(default)]
    pub(super) members: Vec<String>,
    #[serde(default)]
    pub(super) diffs: Vec<String>,
    #[serde(default)]
    pub(super) files: Files,
    pub(super) project: Option<Files>,
    #[serde(default)]
    pub(super) read_only: bool,
    pub(super) baseline: Option<Verification>,
    #[serde(default)]
    pub(super) replies: Vec<Reply>,
    #[serde(default)]
    pub(super) commands: Vec<Command>,
    #[serde(default)]
    pub(super) turns: Vec<Turn>,
    #[serde(default)]
    pub(super) verifications: Vec<Verification>,
    #[serde(default)]
    pub(super) trials: Vec<crate::Trial>,
    #[serde(default)]
    pub(super) notes: Vec<Note>,
    #[serde(default)]
    pub(super) expect: ExpectedResult,
}

/// Something that the caller tells the job.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Note {
    pub text: String,
    /// How many requests the role has made when it comes.
    pub after_requests: usize,
    /// With this, it comes only once the role has asked a question that contains this text.
    pub question: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub cut_off: bool,
    pub error: Option<Code>,
    pub times: Option<NonZeroU16>,
    pub expect: ExpectedRequest,
    pub calls: Vec<Call>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub name: String,
    /// A table, or a string that is passed on as it is.
    pub arguments: Value,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedRequest {
    pub system: Vec<String>,
    pub last: Vec<String>,
    pub contains: Vec<String>,
    pub lacks: Vec<String>,
    pub tools: Option<Vec<String>>,
    pub messages: Option<usize>,
    pub extends_previous: Option<bool>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Command {
    pub command: String,
    pub exit_code: i32,
    pub timed_out: bool,
    pub output: String,
    pub error: Option<Code>,
    pub writes: Files,
}

/// One run of a team's member.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Turn {
    pub member: String,
    pub text: String,
    pub state: Option<String>,
    pub error: Option<Code>,
    pub extras: BTreeMap<String, String>,
    pub writes: Files,
    pub expect: ExpectedTask,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedTask {
    pub contains: Vec<String>,
    pub state: Option<String>,
    pub max_attempts: Option<u8>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Verification {
    pub verdict: Verdict,
    pub command: Option<String>,
    #[serde(default)]
    pub output: String,
    #[serde(default)]
    pub objections: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    Unverified,
}

display_as_serialized!(Verdict);

#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedResult {
    pub text: Vec<String>,
    pub lacks: Vec<String>,
    pub error: Option<Code>,
    pub warnings: Option<Vec<String>>,
    pub absent: Vec<String>,
    /// All of a review's findings, each as `path:line severity`.
    pub findings: Option<Vec<String>>,
    /// Text that each named extra contains. An empty text means that the extra is absent.
    pub extras: BTreeMap<String, String>,
    pub project: Files,
}
