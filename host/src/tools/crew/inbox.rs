//! `glm_inbox`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{max_wait, unless_cancelled};
use antigravity::schedules::FailedSchedules;
use base::error::Result;
use jobs::JobId;
use jobs::worker::inbox;
use tooling::{Call, Definition, Effect, Output};

const LARGEST_REPLY: usize = 36_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Inbox {
    /// Block until there is an event
    #[serde(default)]
    wait_seconds: u32,
    /// Job ids you have dealt with
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    ack: Vec<JobId>,
}

impl Definition for Inbox {
    const NAME: &str = "glm_inbox";
    const DESCRIPTION: &str =
        "Finished jobs that you have not acknowledged. Each is kept until you do.";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, call: Call) -> Result<Output> {
        let max_wait = max_wait(Some(self.wait_seconds), &call)?;
        inbox::acknowledge(&call.app, &self.ack)?;
        let events = unless_cancelled(&call, inbox::wait(&call.app, max_wait)).await?;
        let mut shown = Vec::new();
        let mut size = 0;
        for event in &events {
            let event = json!(event);
            size += event.to_string().len() + 1;
            if size > LARGEST_REPLY {
                break;
            }
            shown.push(event);
        }
        let mut reply = json!({"events": shown});
        if shown.len() < events.len() {
            reply["more_events"] = (events.len() - shown.len()).into();
        }
        let app = &call.app;
        FailedSchedules::of(&app.db, &app.project_key(), &app.environment.agent())?
            .add_to(&mut reply);
        Ok(Output::new([reply]))
    }
}
