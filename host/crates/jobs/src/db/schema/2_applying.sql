-- A hash of each source file of a job's snapshot. Jobs from format 1 have none.
CREATE TABLE manifests (
    job   INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    files BLOB NOT NULL
) STRICT;

CREATE INDEX specs_by_continued_job ON specs (spec ->> '$.work.continues');
