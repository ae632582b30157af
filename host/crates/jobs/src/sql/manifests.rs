//! The tree that a job's verdict is about.

use rusqlite::{Connection, OptionalExtension, params};
use tokio::task::block_in_place;

use super::store::JobStore;
use crate::db::chunks::{self, ChunkList, Chunks};
use crate::id::JobId;
use base::ChangeSet;
use base::error::Result;
use sandbox::copy::Manifest;

/// A manifest in the form in which it is stored. Making it is slow, so that is done before a
/// transaction begins.
pub(super) struct PackedManifest {
    list: ChunkList,
    chunks: Chunks,
    has_diff: bool,
}

impl PackedManifest {
    /// The project as a job found it.
    pub fn of_snapshot(manifest: &Manifest) -> Self {
        let mut chunks = Chunks::default();
        let list = block_in_place(|| chunks.add(&manifest.encode()));
        Self {
            list,
            chunks,
            has_diff: false,
        }
    }

    /// A tree that was verified with the job's diff in it.
    pub fn of_verified_tree(manifest: &Manifest) -> Self {
        Self {
            has_diff: true,
            ..Self::of_snapshot(manifest)
        }
    }

    pub fn save(&self, connection: &Connection, id: JobId) -> Result<()> {
        self.chunks.save(connection)?;
        connection.execute(
            "INSERT OR REPLACE INTO manifests (job, files_chunks, has_diff) VALUES (?, ?, ?)",
            params![id, self.list, self.has_diff],
        )?;
        Ok(())
    }
}

impl JobStore {
    /// The tree that was last verified with the job's `diff` in it, if one is on record.
    pub fn verified_tree(&self, id: JobId, diff: &ChangeSet) -> Result<Option<Manifest>> {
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
        let tree = PackedManifest::of_verified_tree(tree);
        self.db.write(|transaction| tree.save(transaction, id))
    }
}
