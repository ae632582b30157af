-- What runs of the tests have shown of a commit, as JSON.
CREATE TABLE eval_commits (
    project TEXT NOT NULL,
    key     TEXT NOT NULL,
    finding TEXT NOT NULL,
    PRIMARY KEY (project, key)
) STRICT;

-- One model on one task. Its job names this row in its spec, so the two are linked by the one write
-- that stores the job.
CREATE TABLE eval_trials (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    project       TEXT NOT NULL,
    task          TEXT NOT NULL,
    model         TEXT NOT NULL,
    -- What its job may cost in all.
    allowance_usd REAL,
    -- How long its job ran before `started_at`, which is null while the job stands still.
    milliseconds  INTEGER NOT NULL DEFAULT 0,
    started_at    INTEGER,
    -- JSON. It outlives the job.
    score         TEXT,
    UNIQUE (project, task, model)
) STRICT;
