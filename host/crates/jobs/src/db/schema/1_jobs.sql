-- Times are milliseconds since the Unix epoch. Large values have tables of their own, so that updating a job stays cheap.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The role, team or tool that does the work.
    doer TEXT NOT NULL,
    subject TEXT NOT NULL,
    status TEXT NOT NULL,
    verdict TEXT,
    progress TEXT NOT NULL DEFAULT '',
    -- For a text job, the lock of the process that runs it.
    holder TEXT,
    -- Set while a worker has been started and has not yet taken the job's lock.
    launched_at INTEGER,
    relaunches INTEGER NOT NULL DEFAULT 0,
    -- It has ended before, and was started again.
    resumed INTEGER NOT NULL DEFAULT 0,
    -- Whether its end becomes an event.
    announce INTEGER NOT NULL,
    -- JSON.
    error TEXT,
    warnings TEXT NOT NULL DEFAULT '[]',
    verify TEXT,
    model TEXT,
    calls INTEGER NOT NULL DEFAULT 0,
    prompt_tokens INTEGER NOT NULL DEFAULT 0,
    completion_tokens INTEGER NOT NULL DEFAULT 0,
    -- Of the calls whose price is known.
    cost_usd REAL NOT NULL DEFAULT 0,
    unpriced_calls INTEGER NOT NULL DEFAULT 0,
    snapshot_at INTEGER,
    -- How many source files the project had then.
    snapshot_files INTEGER,
    -- When an external team was given the task.
    handed_over_at INTEGER,
    created_at INTEGER NOT NULL,
    finished_at INTEGER
);
CREATE INDEX jobs_by_project ON jobs (project, id);
CREATE INDEX unfinished_jobs ON jobs (project) WHERE finished_at IS NULL;

CREATE TABLE specs (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    spec TEXT NOT NULL
);

CREATE TABLE outcomes (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    text TEXT NOT NULL,
    state BLOB
);

CREATE TABLE journal (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    step INTEGER NOT NULL,
    role TEXT NOT NULL,
    -- Of the whole request. A chat's `request` leaves out its first `shared` messages, which the chat before it had too.
    digest TEXT NOT NULL,
    shared INTEGER NOT NULL,
    -- False for a chat that failed and for a step that changed nothing: `resume` may take those back.
    settled INTEGER NOT NULL,
    request TEXT NOT NULL,
    answer TEXT NOT NULL,
    PRIMARY KEY (job, step)
);

-- One file before and after. `stage` is `diff` for a job's work, `inherited` for what a follow-up began with, `applied`
-- for what an apply did to the user's tree, and `applying` or `undoing` while the tree is being written.
CREATE TABLE changes (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    stage TEXT NOT NULL,
    path TEXT NOT NULL,
    added INTEGER NOT NULL,
    removed INTEGER NOT NULL,
    before_mode INTEGER,
    after_mode INTEGER,
    before BLOB,
    after BLOB,
    PRIMARY KEY (job, stage, path)
);
CREATE INDEX changes_under_way ON changes (job) WHERE stage IN ('applying', 'undoing');

CREATE TABLE events (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    -- Its records are written, so it may be shown.
    published INTEGER NOT NULL DEFAULT 0,
    -- The addressee has fetched the job's result.
    seen INTEGER NOT NULL DEFAULT 0,
    acknowledged INTEGER NOT NULL DEFAULT 0,
    -- A later completion that has not been shown yet. An acknowledgement now was meant for the one before.
    unheard_repeat INTEGER NOT NULL DEFAULT 0,
    report_path TEXT,
    notice_due INTEGER,
    notice_failures INTEGER NOT NULL DEFAULT 0,
    notices_sent INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX open_events ON events (job) WHERE NOT acknowledged;
CREATE INDEX unsettled_events ON events (job) WHERE NOT published OR notice_due IS NOT NULL;

-- Outlives the jobs that it sums.
CREATE TABLE usage (
    day TEXT NOT NULL,
    project TEXT NOT NULL,
    role TEXT NOT NULL,
    model TEXT NOT NULL,
    calls INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    cost_usd REAL NOT NULL,
    unpriced_calls INTEGER NOT NULL,
    PRIMARY KEY (day, project, role, model)
) WITHOUT ROWID;
