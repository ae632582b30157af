//! The call that a schedule's command stands for.

use serde::Deserialize;

use base::error::{Code, Result};
use tooling::arguments::Arguments;

const COMMAND_TIMEOUT_SECONDS: u64 = 300;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScheduledCall {
    #[serde(alias = "name")]
    pub tool: String,
    #[serde(default, alias = "args", alias = "params")]
    pub arguments: Arguments,
}

impl ScheduledCall {
    /// Reads either a call as JSON or a command line for `glm_shell_exec`.
    pub fn parse(command: &str) -> Result<Self> {
        if command.trim_start().starts_with('{') {
            return serde_json::from_str(&base::text::mend_json(command)).map_err(|error| {
                Code::InvalidArgument.error(format!(
                    r#"`command` must be like {{"tool": …, "arguments": {{…}}}}: {error}"#
                ))
            });
        }
        let mut arguments = Arguments::new();
        arguments.insert("command".into(), command.into());
        arguments.insert("timeout".into(), COMMAND_TIMEOUT_SECONDS.into());
        Ok(Self {
            tool: "glm_shell_exec".into(),
            arguments,
        })
    }
}
