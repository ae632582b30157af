CREATE TABLE notes (
    project    TEXT NOT NULL,
    key        TEXT NOT NULL,
    category   TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    value      TEXT NOT NULL,
    UNIQUE (project, key, category)
) STRICT;

CREATE TABLE actions (
    id       INTEGER PRIMARY KEY,
    project  TEXT NOT NULL,
    at       INTEGER NOT NULL,
    tool     TEXT NOT NULL,
    params   TEXT NOT NULL, -- JSON, redacted
    success  INTEGER NOT NULL,
    duration REAL NOT NULL, -- seconds
    error    TEXT
) STRICT;
CREATE INDEX actions_by_time ON actions (project, at);

-- The files of antigravity_glm_mcp that have been imported. The empty name says that an import has been tried.
CREATE TABLE imports (
    project TEXT NOT NULL,
    file    TEXT NOT NULL,
    PRIMARY KEY (project, file)
) STRICT, WITHOUT ROWID;

CREATE TABLE schedules (
    project    TEXT NOT NULL,
    id         TEXT NOT NULL,
    name       TEXT NOT NULL,
    cron       TEXT,    -- either this
    once_at    INTEGER, -- or this
    time_zone  TEXT,    -- null follows the machine's
    command    TEXT NOT NULL,
    agent      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    next_run   INTEGER, -- null while paused, and after the last run
    PRIMARY KEY (project, id)
) STRICT;

CREATE TABLE schedule_runs (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    project     TEXT NOT NULL,
    schedule    TEXT NOT NULL,
    due_at      INTEGER NOT NULL,
    missed      INTEGER NOT NULL, -- further times that had passed, and that this run stands for
    started_at  INTEGER NOT NULL,
    finished_at INTEGER,
    status      TEXT NOT NULL,
    output      TEXT,
    FOREIGN KEY (project, schedule) REFERENCES schedules (project, id) ON DELETE CASCADE
) STRICT;
CREATE INDEX schedule_runs_by_schedule ON schedule_runs (project, schedule);
