-- The grade and its doubts, as JSON. Jobs from format 1 have none.
ALTER TABLE jobs ADD COLUMN evidence TEXT;
ALTER TABLE outcomes ADD COLUMN extras TEXT NOT NULL DEFAULT '[]';

-- One run of the examiner. Its steps are in the journal from `number << 32` on, and its files are
-- the job's changes at the stage `exam`.
CREATE TABLE exam_rounds (
    job        INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    signatures TEXT NOT NULL,
    problem    TEXT,
    ended      INTEGER NOT NULL,
    failure    TEXT,
    state      BLOB,
    PRIMARY KEY (job, number)
) STRICT;
