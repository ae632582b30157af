//! `glm-crew usage`.

use serde_json::json;

use super::terminal::{Terminal, table};
use crate::app::App;
use crate::error::Result;
use crate::jobs::usage::{DailyUsage, dollars};

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many days back
    #[arg(long, default_value_t = 30)]
    days: u32,
    /// Of all projects, not only this one
    #[arg(long)]
    all: bool,
}

pub(super) fn run(app: &App, terminal: Terminal, arguments: Args) -> Result<()> {
    let rows = app.jobs.daily_usage(arguments.days, arguments.all)?;
    terminal.show(&json!({"usage": rows}), || render(&rows, &arguments));
    Ok(())
}

fn render(rows: &[DailyUsage], arguments: &Args) -> String {
    if rows.is_empty() {
        let scope = if arguments.all {
            ""
        } else {
            " in this project; --all counts every project"
        };
        return format!("No requests in the last {} days{scope}.", arguments.days);
    }
    let mut total = 0.0;
    let mut caveat = "";
    for row in rows {
        match row.cost_usd {
            Some(usd) => total += usd,
            None => caveat = ", plus models without a price; set those under [models.NAME]",
        }
    }
    let header = [
        "day",
        "role",
        "model",
        "requests",
        "tokens in",
        "cached",
        "tokens out",
        "cost",
    ];
    format!(
        "{}\nTotal {}{caveat}",
        table(header, rows.iter().map(cells)),
        dollars(Some(total))
    )
}

fn cells(row: &DailyUsage) -> [String; 8] {
    [
        row.day.clone(),
        row.role.clone(),
        row.model.clone(),
        row.calls.to_string(),
        row.prompt_tokens.to_string(),
        row.cached_tokens.to_string(),
        row.completion_tokens.to_string(),
        dollars(row.cost_usd),
    ]
}
