//! The tree that a job's verdict is about, and the verdict that a later verification gives it.

use rusqlite::{Connection, OptionalExtension, params};
use tokio::task::block_in_place;

use super::columns::Word;
use super::store::JobStore;
use crate::db::Json;
use crate::db::chunks::{self, ChunkList, Chunks};
use crate::ending::Ending;
use crate::id::JobId;
use crate::job::Job;
use crate::spec::Work;
use crate::words::JobKind;
use base::Change;
use base::error::{Code, Result};
use sandbox::copy::Manifest;

impl JobStore {
    /// The job whose diff `id` stands for: the one that it verifies, or else itself.
    pub fn owner_of_diff(&self, id: JobId) -> Result<JobId> {
        if self.load(id)?.kind == JobKind::Verify
            && let Work::Verify { job } = self.spec(id)?.work
        {
            return Ok(job);
        }
        Ok(id)
    }

    /// The tree that was last verified with the job's `diff` in it. Jobs from format 1 have none.
    pub fn verified_tree(&self, id: JobId, diff: &[Change]) -> Result<Option<Manifest>> {
        let sql = "SELECT files_chunks, has_diff FROM manifests WHERE job = ?";
        let found: Option<(Vec<u8>, bool)> = self.db.read(|connection| {
            Ok(connection
                .query_row(sql, [id], |row| {
                    let list: ChunkList = row.get(0)?;
                    Ok((chunks::read(connection, &list)?, row.get(1)?))
                })
                .optional()?)
        })?;
        let Some((bytes, has_diff)) = found else {
            return Ok(None);
        };
        let manifest = Manifest::decode(&bytes)?;
        Ok(Some(if has_diff {
            manifest
        } else {
            manifest.with(diff)
        }))
    }

    /// Notes that the verdict which a running job is about to get is for `tree`.
    pub fn save_verified_tree(&self, id: JobId, tree: &Manifest) -> Result<()> {
        let mut chunks = Chunks::default();
        let tree = block_in_place(|| chunks.add(&tree.encode()));
        self.db
            .write(|transaction| save_tree(transaction, id, &chunks, &tree))
    }

    /// Gives an ended job the verdict, evidence and warnings that its diff has earned in `tree`.
    pub fn save_verification(&self, job: &Job, ending: &Ending, tree: &Manifest) -> Result<()> {
        let mut chunks = Chunks::default();
        let tree = block_in_place(|| chunks.add(&tree.encode()));
        self.db.write_synced(|transaction| {
            let updated = transaction.execute(
                "UPDATE jobs SET verdict = ?, verify = ?, evidence = ?, warnings = ?
                 WHERE id = ? AND finished_at = ?",
                params![
                    ending.verdict.map(Word),
                    ending.verify.as_ref().map(Json),
                    ending.evidence.as_ref().map(Json),
                    Json(&ending.warnings),
                    job.id,
                    job.state.finished_at(),
                ],
            )?;
            if updated == 0 {
                return Err(Code::Interrupted.error(format!(
                    "{} was resumed or deleted meanwhile, so this says nothing about it",
                    job.id
                )));
            }
            save_tree(transaction, job.id, &chunks, &tree)
        })
    }
}

fn save_tree(connection: &Connection, id: JobId, chunks: &Chunks, tree: &ChunkList) -> Result<()> {
    chunks.save(connection)?;
    connection.execute(
        "INSERT OR REPLACE INTO manifests (job, files_chunks, has_diff) VALUES (?, ?, TRUE)",
        params![id, tree],
    )?;
    Ok(())
}
