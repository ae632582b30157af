//! What a job is doing, and how long each stage of it has taken.

use std::time::Duration;

use rusqlite::params;

use super::store::JobStore;
use crate::id::JobId;
use base::error::Result;

impl JobStore {
    /// A line of status that names a stage of its own. An empty one ends the last stage.
    pub fn set_progress(&self, id: JobId, line: &str) {
        self.set_stage(id, line, line);
    }

    /// A lost line of status is no reason to fail a job.
    pub fn set_stage(&self, id: JobId, stage: &str, line: &str) {
        let line = match id.attempt_number() {
            Some(number @ 2..) if !line.is_empty() => format!("attempt {number}: {line}"),
            _ => line.to_owned(),
        };
        let _ = self.db.write(|transaction| {
            let sql = "UPDATE jobs SET progress = ? WHERE id = ?";
            transaction
                .prepare_cached(sql)?
                .execute(params![line, id.owner()])?;
            let sql = "INSERT INTO stages (job, attempt, name, began_at) SELECT ?1, ?2, ?3, ?4
                       WHERE ?3 IS NOT (SELECT name FROM stages WHERE job = ?1 AND attempt = ?2
                                        ORDER BY rowid DESC LIMIT 1)";
            let values = params![id.owner(), id, stage, base::now()];
            Ok(transaction.prepare_cached(sql)?.execute(values)?)
        });
    }

    /// For how long the job has been at its latest stage.
    pub fn time_at_stage(&self, id: JobId) -> Result<Duration> {
        let sql = "SELECT max(began_at) FROM stages WHERE job = ?";
        let began_at: Option<i64> = self.db.read(|connection| {
            Ok(connection
                .prepare_cached(sql)?
                .query_row([id], |row| row.get(0))?)
        })?;
        Ok(milliseconds(began_at.map_or(0, |at| base::now() - at)))
    }

    /// The time of each stage over all attempts, in the order in which they first began. A stage that
    /// nothing follows lasts `until` then.
    pub fn stage_times(&self, id: JobId, until: i64) -> Result<Vec<(String, Duration)>> {
        let sql = "SELECT name, sum(time) FROM (
                       SELECT name, rowid AS place,
                           lead(began_at, 1, ?2) OVER (PARTITION BY attempt ORDER BY rowid) - began_at AS time
                       FROM stages WHERE job = ?1)
                   WHERE name != '' GROUP BY name ORDER BY min(place)";
        self.db.read(|connection| {
            let mut query = connection.prepare_cached(sql)?;
            let rows = query.query_map(params![id, until], |row| {
                Ok((row.get(0)?, milliseconds(row.get(1)?)))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }
}

fn milliseconds(count: i64) -> Duration {
    Duration::from_millis(count.max(0).unsigned_abs())
}
