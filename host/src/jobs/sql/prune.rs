//! Deletes jobs, with all that belongs to them.

use rusqlite::{OptionalExtension, params};

use super::store::JobStore;
use crate::db::Json;
use crate::error::{Code, Result};
use crate::jobs::id::JobId;
use crate::jobs::spec::Spec;

/// So many jobs are deleted in one transaction, so that other processes are not kept waiting.
const BATCH: u32 = 500;

/// The jobs that can still run or be resumed, each with the earlier job whose conversation it needs.
const CONTINUATIONS: &str = "SELECT id AS later, spec ->> '$.work.continues' AS earlier
    FROM jobs JOIN specs ON job = id
    WHERE kind != 'text' AND status != 'done' AND earlier IS NOT NULL";

impl JobStore {
    /// The hashes of the roles of all jobs, in any project, that can still run or be resumed.
    pub fn needed_roles(&self) -> Result<Vec<String>> {
        self.db.read(|connection| {
            let mut query = connection.prepare(
                "SELECT spec FROM jobs CROSS JOIN specs ON job = id
                 WHERE kind != 'text' AND status != 'done'",
            )?;
            let mut hashes = Vec::new();
            for spec in query.query_map([], |row| row.get(0))? {
                let Json::<Spec>(spec) = spec?;
                hashes.extend(spec.role_hashes());
            }
            hashes.sort_unstable();
            hashes.dedup();
            Ok(hashes)
        })
    }

    /// Deletes the jobs of all projects that had ended by `time`, and says how many. A job stays
    /// while its diff has a file that is not applied, its completion is not acknowledged, or a job
    /// that can still run continues it.
    pub fn delete_ended_by(&self, time: i64) -> Result<usize> {
        let delete = format!(
            "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE finished_at <= ?
             AND NOT EXISTS (SELECT 1 FROM events
                 WHERE job = id AND (NOT acknowledged OR notice_due IS NOT NULL))
             AND NOT EXISTS (SELECT 1 FROM changes AS own
                 WHERE job = id AND (stage IN ('applying', 'undoing') OR stage = 'diff'
                 AND NOT EXISTS (SELECT 1 FROM changes
                     WHERE job = id AND stage = 'applied' AND path = own.path)))
             AND 'task-' || id NOT IN (SELECT earlier FROM ({CONTINUATIONS})) LIMIT ?)"
        );
        let mut total = 0;
        loop {
            let deleted = self
                .db
                .write(|transaction| Ok(transaction.execute(&delete, params![time, BATCH])?))?;
            total += deleted;
            if deleted < BATCH as usize {
                break;
            }
        }
        self.db.shrink()?;
        Ok(total)
    }

    /// Deletes one job, unless a job that can be resumed continues it.
    pub fn delete(&self, id: JobId) -> Result<()> {
        let sql = format!("SELECT later FROM ({CONTINUATIONS}) WHERE earlier = ?");
        self.db.write(|transaction| {
            let later: Option<JobId> = transaction
                .query_row(&sql, [id.to_string()], |row| row.get(0))
                .optional()?;
            if let Some(later) = later {
                return Err(Code::InvalidArgument.error(format!(
                    "{later} continues {id} and can be resumed. Forget it first"
                )));
            }
            transaction.execute("DELETE FROM jobs WHERE id = ?", [id])?;
            Ok(())
        })
    }
}
