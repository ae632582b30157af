-- Pieces of files, each compressed and stored once. A column whose name ends in `_chunks` lists their hashes.
CREATE TABLE chunks (
    hash  BLOB PRIMARY KEY,
    bytes BLOB NOT NULL
) STRICT;

-- The migration's hook turns the contents of these into such lists. With new names, a process of an older release that
-- still has the store open fails, and cannot take a list for a file.
ALTER TABLE changes RENAME COLUMN before TO before_chunks;
ALTER TABLE changes RENAME COLUMN after TO after_chunks;
ALTER TABLE manifests RENAME COLUMN files TO files_chunks;

-- A large request or answer is kept in chunks, and its own column is then `null`, as JSON.
ALTER TABLE journal ADD COLUMN request_chunks BLOB;
ALTER TABLE journal ADD COLUMN answer_chunks BLOB;
-- The size of an answer that is in chunks.
ALTER TABLE journal ADD COLUMN chunked_bytes INTEGER NOT NULL DEFAULT 0;
CREATE INDEX steps_with_chunks ON journal (job) WHERE request_chunks IS NOT NULL OR answer_chunks IS NOT NULL;
