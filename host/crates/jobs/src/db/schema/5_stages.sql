-- What a job or one of its attempts turned to, and when. A stage lasts until the attempt's next.
CREATE TABLE stages (
    job      INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    attempt  INTEGER NOT NULL,
    name     TEXT NOT NULL,
    began_at INTEGER NOT NULL
) STRICT;
CREATE INDEX stages_by_job ON stages (job, attempt);
