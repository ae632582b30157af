-- How a job stands to an `other` one, which may have been deleted since. No id is used twice.
CREATE TABLE links (
    job   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    kind  TEXT NOT NULL,
    other INTEGER NOT NULL,
    PRIMARY KEY (job, kind, other)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_other ON links (other, kind);

-- A follow-up's base: each change of an `earlier` job that it took into its diff, or found in its snapshot.
CREATE TABLE base_files (
    job           INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    earlier       INTEGER NOT NULL,
    path          TEXT NOT NULL,
    is_taken_over INTEGER NOT NULL,
    PRIMARY KEY (job, earlier, path)
) STRICT, WITHOUT ROWID;

-- Before this format, a link was an id such as `task-7` in the spec.
INSERT INTO links
SELECT job, 'continues', CAST(substr(spec ->> '$.work.continues', 6) AS INTEGER) FROM specs
WHERE spec ->> '$.work.continues' IS NOT NULL;
DROP INDEX specs_by_continued_job;

INSERT INTO links
SELECT job, 'verifies', CAST(substr(spec ->> '$.work.job', 6) AS INTEGER) FROM jobs CROSS JOIN specs ON job = id
WHERE kind = 'verify';

UPDATE specs SET spec = json_remove(spec, '$.work.continues', '$.work.job') WHERE job IN (SELECT job FROM links);
