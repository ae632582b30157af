//! Tokens and money: counting them, and stopping before a budget is passed.

use rusqlite::{Connection, params};
use serde::Serialize;

use super::{Job, JobId};
use crate::app::App;
use crate::config::Settings;
use crate::error::{Code, Result};
use crate::model::Usage;

/// What one request cost.
pub struct Charge {
    pub model: String,
    pub usage: Usage,
    pub usd: Option<f64>,
}

#[derive(Serialize)]
pub struct Row {
    pub day: String,
    pub role: String,
    pub model: String,
    pub calls: i64,
    pub prompt_tokens: i64,
    pub cached_tokens: i64,
    pub completion_tokens: i64,
    /// `None` if the model's price is unknown.
    pub cost_usd: Option<f64>,
}

pub fn record(
    connection: &Connection,
    job: JobId,
    project: &str,
    role: &str,
    charge: &Charge,
) -> Result<()> {
    let Usage {
        prompt_tokens,
        cached_tokens,
        completion_tokens,
    } = charge.usage;
    let (usd, unpriced) = (charge.usd.unwrap_or_default(), charge.usd.is_none());
    connection
        .prepare_cached(
            "UPDATE jobs SET model = ?, calls = calls + 1, prompt_tokens = prompt_tokens + ?,
             completion_tokens = completion_tokens + ?, cost_usd = cost_usd + ?, unpriced_calls = unpriced_calls + ?
             WHERE id = ?",
        )?
        .execute(params![charge.model, prompt_tokens, completion_tokens, usd, unpriced, job])?;
    connection
        .prepare_cached(
            "INSERT INTO usage (day, project, role, model, calls, prompt_tokens, cached_tokens, completion_tokens,
             cost_usd, unpriced_calls)
             VALUES (date('now', 'localtime'), ?1, ?2, ?3, 1, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT DO UPDATE SET calls = calls + 1, prompt_tokens = prompt_tokens + ?4,
             cached_tokens = cached_tokens + ?5, completion_tokens = completion_tokens + ?6, cost_usd = cost_usd + ?7,
             unpriced_calls = unpriced_calls + ?8",
        )?
        .execute(params![
            project,
            role,
            charge.model,
            prompt_tokens,
            cached_tokens,
            completion_tokens,
            usd,
            unpriced
        ])?;
    Ok(())
}

/// Refuses the job's next request if a budget is spent. One to a free model is never refused for money.
pub fn check_budget(app: &App, settings: &Settings, job: &Job, free: bool) -> Result<()> {
    let budget = settings.budget;
    let spent = |what: String, setting: &str| {
        Err(Code::BudgetExceeded.error(format!("{what}. To go on, raise `[budget] {setting}`")))
    };
    if job.calls >= budget.job_calls {
        return spent(
            format!("the job has made {} requests", job.calls),
            "job_calls",
        );
    }
    let tokens = (job.prompt_tokens + job.completion_tokens).unsigned_abs();
    if tokens >= budget.job_tokens {
        return spent(format!("the job has used {tokens} tokens"), "job_tokens");
    }
    if !free && job.priced_usd >= budget.job_usd.0 {
        return spent(
            format!("the job has cost {}", dollars(Some(job.priced_usd))),
            "job_usd",
        );
    }
    if let Some(cap) = budget.day_usd.filter(|_| !free) {
        let query = "SELECT total(cost_usd) FROM usage WHERE day = date('now', 'localtime')";
        let today: f64 = app
            .db
            .read(|connection| Ok(connection.query_row(query, [], |row| row.get(0))?))?;
        if today >= cap.0 {
            return spent(
                format!("today's jobs have cost {}", dollars(Some(today))),
                "day_usd",
            );
        }
    }
    Ok(())
}

/// The last `days` days, newest first, of this project or of all.
pub fn summary(app: &App, days: u32, all_projects: bool) -> Result<Vec<Row>> {
    app.db.read(|connection| {
        let mut query = connection.prepare(
            "SELECT day, role, model, sum(calls), sum(prompt_tokens), sum(cached_tokens), sum(completion_tokens),
                    iif(sum(unpriced_calls) = 0, sum(cost_usd), NULL)
             FROM usage WHERE (? OR project = ?) AND julianday('now', 'localtime') - julianday(day) < ?
             GROUP BY day, role, model ORDER BY day DESC, role, model",
        )?;
        let rows = query.query_map(params![all_projects, app.project_key(), days], |row| {
            Ok(Row {
                day: row.get(0)?,
                role: row.get(1)?,
                model: row.get(2)?,
                calls: row.get(3)?,
                prompt_tokens: row.get(4)?,
                cached_tokens: row.get(5)?,
                completion_tokens: row.get(6)?,
                cost_usd: row.get::<_, Option<f64>>(7)?.map(rounded),
            })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })
}

pub fn rounded(usd: f64) -> f64 {
    (usd * 1e6).round() / 1e6
}

pub fn dollars(usd: Option<f64>) -> String {
    usd.map_or_else(|| "cost unknown".into(), |usd| format!("${usd:.4}"))
}

/// The model, tokens and cost of a job, in a few words.
pub fn describe(job: &Job) -> String {
    let model = job.model.as_deref().unwrap_or("no model");
    format!(
        "{model} · {} in, {} out · {}",
        job.prompt_tokens,
        job.completion_tokens,
        dollars(job.cost_usd())
    )
}
