//! `glm-crew usage`.

use serde_json::json;

use super::terminal::{Terminal, table};
use crate::app::App;
use crate::error::Result;
use crate::jobs::usage::{self, Row, dollars};

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many days back
    #[arg(long, default_value_t = 30)]
    days: u32,
    /// Of all projects, not only this one
    #[arg(long)]
    all: bool,
}

pub(super) fn run(app: &App, terminal: Terminal, Args { days, all }: Args) -> Result<()> {
    let rows = usage::summary(app, days, all)?;
    let cells = |Row {
                     day,
                     role,
                     model,
                     calls,
                     prompt_tokens,
                     cached_tokens,
                     completion_tokens,
                     cost_usd,
                 }: &Row| {
        let [calls, prompt, cached, completion] =
            [calls, prompt_tokens, cached_tokens, completion_tokens].map(i64::to_string);
        [
            day.clone(),
            role.clone(),
            model.clone(),
            calls,
            prompt,
            cached,
            completion,
            dollars(*cost_usd),
        ]
    };
    terminal.show(&json!({"usage": rows}), || {
        if rows.is_empty() {
            let scope = if all {
                ""
            } else {
                " in this project; --all counts every project"
            };
            return format!("No requests in the last {days} days{scope}.");
        }
        let total = dollars(Some(
            rows.iter()
                .filter_map(|row| row.cost_usd)
                .fold(0.0, |sum, usd| sum + usd),
        ));
        let unpriced = rows.iter().any(|row| row.cost_usd.is_none());
        let caveat = if unpriced {
            ", plus models without a price; set those under [models.NAME]"
        } else {
            ""
        };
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
            "{}\nTotal {total}{caveat}",
            table(header, rows.iter().map(cells))
        )
    });
    Ok(())
}
