//! The last look at a request before it leaves the machine.

use serde::de::IgnoredAny;
use tokio::task::block_in_place;

use super::state::Session;
use base::error::Result;
use model::Message;
use sandbox::copy::PrivateValues;

impl Session {
    /// The messages without the values of the `env_file`, by whichever way those got into them.
    pub(super) fn without_private_values(
        &self,
        mut messages: Vec<Message>,
    ) -> Result<Vec<Message>> {
        let settings = &self.settings;
        if settings.env_file().is_none() {
            return Ok(messages);
        }
        let values = block_in_place(|| PrivateValues::of(settings))?;
        if values.is_empty() {
            return Ok(messages);
        }
        for message in &mut messages {
            message.content = values.redact(&message.content);
            for call in &mut message.tool_calls {
                // A value of digits can match a number, and servers refuse arguments that are not JSON.
                let arguments = values.redact(&call.arguments);
                if serde_json::from_str::<IgnoredAny>(&arguments).is_ok() {
                    call.arguments = arguments;
                }
            }
        }
        Ok(messages)
    }
}
