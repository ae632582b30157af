//! The verdict that a later verification gives a job.

use rusqlite::params;

use super::columns::Word;
use super::manifests::PackedManifest;
use super::store::JobStore;
use crate::db::Json;
use crate::ending::Ending;
use crate::job::Job;
use base::error::{Code, Result};
use sandbox::copy::Manifest;

impl JobStore {
    /// Gives an ended job the verdict, evidence and warnings that its diff has earned in `tree`.
    pub fn save_verification(&self, job: &Job, ending: &Ending, tree: &Manifest) -> Result<()> {
        let tree = PackedManifest::of_verified_tree(tree);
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
            tree.save(transaction, job.id)
        })
    }
}
