//! What `eval` has found and paid for, kept so that it does neither twice.

use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::JobStore;
use crate::db::Json;
use crate::id::JobId;
use crate::spec::EVAL_AGENT;
use base::error::Result;

/// One model on one task.
pub struct TrialRow {
    pub id: i64,
    pub allowance_usd: Option<f64>,
    /// How long its job ran before `started_at`.
    pub milliseconds: i64,
    pub started_at: Option<i64>,
}

impl JobStore {
    pub fn commit_finding<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let sql = "SELECT finding FROM eval_commits WHERE project = ? AND key = ?";
        self.db.read(|connection| {
            let found = connection.query_row(sql, [&self.project, key], |row| row.get(0));
            Ok(found.optional()?.map(|Json(finding)| finding))
        })
    }

    pub fn save_commit_finding(&self, key: &str, finding: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(finding)?;
        self.db.write(|transaction| {
            let sql = "INSERT OR REPLACE INTO eval_commits VALUES (?, ?, ?)";
            transaction.execute(sql, [&self.project, key, &json])?;
            Ok(())
        })
    }

    /// The trial of `model` on `task`, which is made if there is none.
    pub fn open_trial(&self, task: &str, model: &str) -> Result<TrialRow> {
        let sql = "INSERT INTO eval_trials (project, task, model) VALUES (?, ?, ?)
                   ON CONFLICT DO UPDATE SET model = model
                   RETURNING id, allowance_usd, milliseconds, started_at";
        self.db.write(|transaction| {
            let trial = transaction.query_row(sql, [&self.project, task, model], |row| {
                Ok(TrialRow {
                    id: row.get(0)?,
                    allowance_usd: row.get(1)?,
                    milliseconds: row.get(2)?,
                    started_at: row.get(3)?,
                })
            });
            Ok(trial?)
        })
    }

    pub fn save_trial(&self, trial: &TrialRow) -> Result<()> {
        self.db.write_synced(|transaction| {
            transaction.execute(
                "UPDATE eval_trials SET allowance_usd = ?, milliseconds = ?, started_at = ?
                 WHERE id = ?",
                params![
                    trial.allowance_usd,
                    trial.milliseconds,
                    trial.started_at,
                    trial.id
                ],
            )?;
            Ok(())
        })
    }

    pub fn forget_trial(&self, task: &str, model: &str) -> Result<()> {
        let sql = "DELETE FROM eval_trials WHERE project = ? AND task = ? AND model = ?";
        self.db.write(|transaction| {
            transaction.execute(sql, [&self.project, task, model])?;
            Ok(())
        })
    }

    /// What the trial's job may cost in all. That of a forgotten trial may spend no more.
    pub fn trial_allowance(&self, trial: i64) -> Result<Option<f64>> {
        let sql = "SELECT allowance_usd FROM eval_trials WHERE id = ?";
        self.db.read(|connection| {
            let allowance = connection.query_row(sql, [trial], |row| row.get(0));
            Ok(allowance.optional()?.unwrap_or(Some(0.0)))
        })
    }

    pub fn job_of_trial(&self, trial: i64) -> Result<Option<JobId>> {
        let sql = "SELECT min(id) FROM jobs CROSS JOIN specs ON job = id
                   WHERE project = ? AND agent = ? AND spec ->> '$.work.replay.trial' = ?";
        let values = params![self.project, EVAL_AGENT, trial];
        self.db
            .read(|connection| Ok(connection.query_row(sql, values, |row| row.get(0))?))
    }

    pub fn trial_score<T: DeserializeOwned>(&self, task: &str, model: &str) -> Result<Option<T>> {
        let sql = "SELECT score FROM eval_trials
                   WHERE project = ? AND task = ? AND model = ? AND score IS NOT NULL";
        self.db.read(|connection| {
            let found = connection.query_row(sql, [&self.project, task, model], |row| row.get(0));
            Ok(found.optional()?.map(|Json(score)| score))
        })
    }

    pub fn save_trial_score(&self, trial: i64, score: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(score)?;
        self.db.write_synced(|transaction| {
            let sql = "UPDATE eval_trials SET score = ? WHERE id = ?";
            transaction.execute(sql, params![json, trial])?;
            Ok(())
        })
    }
}
