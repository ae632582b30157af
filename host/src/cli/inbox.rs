//! `glm-crew inbox`.

use std::time::Duration;

use serde_json::json;

use super::terminal::Terminal;
use antigravity::schedules::FailedSchedules;
use base::error::Result;
use jobs::JobId;
use jobs::app::App;
use jobs::inbox::InboxEntry;
use jobs::worker::inbox;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Block until there is a completion
    #[arg(long)]
    wait: bool,
    /// Acknowledge these first
    #[arg(long, num_args = 1.., value_name = "ID")]
    ack: Vec<JobId>,
}

pub(super) async fn run(app: &App, terminal: Terminal, arguments: Args) -> Result<()> {
    inbox::acknowledge(app, &arguments.ack)?;
    let max_wait = if arguments.wait {
        None
    } else {
        Some(Duration::ZERO)
    };
    let entries = inbox::wait(app, max_wait).await?;
    let failed = FailedSchedules::of(&app.db, &app.project_key(), &app.environment.agent())?;
    let mut reply = json!({"events": entries});
    failed.add_to(&mut reply);
    terminal.show(&reply, || {
        let mut lines: Vec<String> = entries.iter().map(line).collect();
        lines.extend(failed.lines());
        if lines.is_empty() {
            return "The inbox is empty.".into();
        }
        lines.join("\n")
    });
    Ok(())
}

fn line(entry: &InboxEntry) -> String {
    match &entry.report_path {
        Some(path) => format!("{entry} {path}"),
        None => entry.to_string(),
    }
}
