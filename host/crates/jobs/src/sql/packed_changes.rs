//! Changes in the form in which they are stored. Making it can take seconds, so that is done before a
//! transaction begins.

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use crate::changes::count_lines;
use crate::db::chunks::{ChunkList, Chunks};
use crate::id::JobId;
use base::Change;
use base::error::Result;
use base::workspace::Blob;

#[derive(Default)]
pub struct PackedChanges {
    files: Vec<PackedFile>,
    chunks: Chunks,
}

struct PackedFile {
    path: String,
    added: u32,
    removed: u32,
    /// Each side has its mode and its content.
    before: Option<(u32, ChunkList)>,
    after: Option<(u32, ChunkList)>,
}

impl PackedChanges {
    /// For changes whose lines are never shown.
    pub fn of(changes: &[Change]) -> Self {
        let mut packed = Self::default();
        for change in changes {
            let mut pack = |blob: &Blob| (blob.mode, packed.chunks.add(&blob.bytes));
            packed.files.push(PackedFile {
                path: change.path.clone(),
                added: 0,
                removed: 0,
                before: change.before.as_ref().map(&mut pack),
                after: change.after.as_ref().map(&mut pack),
            });
        }
        packed
    }

    pub fn with_line_counts(changes: &[Change]) -> Self {
        let mut packed = Self::of(changes);
        for (file, total) in packed.files.iter_mut().zip(count_lines(changes)) {
            (file.added, file.removed) = (total.added, total.removed);
        }
        packed
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// A hash of the files' names and new contents.
    pub(super) fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for file in &self.files {
            hasher.update(&file.path);
            hasher.update([0]);
            if let Some((_, list)) = &file.after {
                hasher.update(list);
            }
        }
        hex::encode(hasher.finalize())
    }

    pub(super) fn insert(&self, connection: &Connection, id: JobId, stage: &str) -> Result<()> {
        self.chunks.save(connection)?;
        for file in &self.files {
            let (before, after) = (file.before.as_ref(), file.after.as_ref());
            connection
                .prepare_cached(
                    "INSERT OR REPLACE INTO changes (job, stage, path, added, removed, before_mode,
                     after_mode, before_chunks, after_chunks) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                )?
                .execute(params![
                    id,
                    stage,
                    file.path,
                    file.added,
                    file.removed,
                    before.map(|(mode, _)| mode),
                    after.map(|(mode, _)| mode),
                    before.map(|(_, list)| list),
                    after.map(|(_, list)| list),
                ])?;
        }
        Ok(())
    }
}
