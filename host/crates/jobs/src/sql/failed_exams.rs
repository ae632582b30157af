//! The exams that a job's work has failed. All attempts of a job keep theirs with the job.

use std::collections::BTreeMap;

use rusqlite::params;

use super::changes::changes_at;
use super::packed_changes::PackedChanges;
use super::store::JobStore;
use crate::db::Json;
use crate::id::JobId;
use base::error::Result;
use evidence::failed_exam::FailedExam;

/// Stands for the attempt where a failure is the job's own, and so binds all of its attempts.
const WHOLE_JOB: i64 = 0;

impl JobStore {
    /// The failures that the work of `id`, which may be an attempt, has to answer for.
    pub fn failed_exams(&self, id: JobId) -> Result<Vec<FailedExam>> {
        let sql = "SELECT stage, failure, invented_names,
                       attempt NOT IN (?3, (SELECT coalesce(kept, id) FROM jobs WHERE id = ?2))
                   FROM exam_failures WHERE job = ?1 ORDER BY rowid";
        self.db.read(|connection| {
            let mut exams: BTreeMap<(bool, String), FailedExam> = BTreeMap::new();
            let mut query = connection.prepare_cached(sql)?;
            let mut rows = query.query(params![id.owner(), id, WHOLE_JOB])?;
            while let Some(row) = rows.next()? {
                let (stage, Json(failure), Json(invented_names), is_of_other_work): (
                    String,
                    _,
                    _,
                    _,
                ) = row.try_into()?;
                let exam = exams.entry((is_of_other_work, stage.clone())).or_default();
                if exam.failures.is_empty() {
                    exam.files = changes_at(connection, id.owner(), &stage)?;
                    exam.invented_names = invented_names;
                    exam.is_of_other_work = is_of_other_work;
                }
                if !exam.failures.contains(&failure) {
                    exam.failures.push(failure);
                }
            }
            Ok(exams.into_values().collect())
        })
    }

    pub fn add_failed_exam(&self, id: JobId, exam: &FailedExam) -> Result<()> {
        let files = PackedChanges::of(&exam.files);
        let stage = format!("failed-exam-{}", files.digest());
        let attempt = id.attempt_number().map_or(WHOLE_JOB, |_| id.0);
        self.db.write(|transaction| {
            files.insert(transaction, id.owner(), &stage)?;
            let mut insert = transaction
                .prepare_cached("INSERT OR IGNORE INTO exam_failures VALUES (?, ?, ?, ?, ?)")?;
            for failure in &exam.failures {
                let names = Json(&exam.invented_names);
                insert.execute(params![id.owner(), attempt, stage, Json(failure), names])?;
            }
            Ok(())
        })
    }

    /// Gives a follow-up its own copy of the `earlier` job's failures, which outlasts that job.
    pub fn inherit_failed_exams(&self, id: JobId, earlier: JobId) -> Result<()> {
        self.db.write(|transaction| {
            transaction.execute(
                "INSERT OR IGNORE INTO changes SELECT ?1, stage, path, added, removed, before_mode,
                 after_mode, before_chunks, after_chunks FROM changes
                 WHERE job = ?2 AND stage IN (SELECT stage FROM exam_failures WHERE job = ?2)",
                [id.owner(), earlier],
            )?;
            transaction.execute(
                "INSERT OR IGNORE INTO exam_failures
                 SELECT ?1, iif(attempt = (SELECT kept FROM jobs WHERE id = ?2), ?3, attempt),
                     stage, failure, invented_names FROM exam_failures WHERE job = ?2",
                params![id.owner(), earlier, WHOLE_JOB],
            )?;
            Ok(())
        })
    }
}
