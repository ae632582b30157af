//! `glm-crew inbox`.

use std::time::Duration;

use serde_json::json;

use super::terminal::Terminal;
use crate::app::App;
use crate::error::Result;
use crate::jobs::{JobId, inbox};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Block until there is a completion
    #[arg(long)]
    wait: bool,
    /// Acknowledge these first
    #[arg(long, num_args = 1.., value_name = "ID")]
    ack: Vec<JobId>,
}

pub(super) async fn run(app: &App, terminal: Terminal, Args { wait, ack }: Args) -> Result<()> {
    if !ack.is_empty() {
        inbox::acknowledge(app, &ack)?;
    }
    let events = crate::worker::inbox_wait::wait(app, (!wait).then_some(Duration::ZERO)).await?;
    let line = |event: &inbox::Event| {
        format!(
            "{event} {}",
            event.report_path.as_deref().unwrap_or_default()
        )
        .trim_end()
        .to_owned()
    };
    terminal.show(&json!({"events": events}), || match events.len() {
        0 => "The inbox is empty.".into(),
        _ => events.iter().map(line).collect::<Vec<_>>().join("\n"),
    });
    Ok(())
}
