-- Runs that failed or were interrupted. A row stays until it is acknowledged and its notice is
-- sent, which may be after its run and its schedule are gone.
CREATE TABLE schedule_failures (
    run             INTEGER PRIMARY KEY,
    project         TEXT NOT NULL,
    schedule        TEXT NOT NULL,
    name            TEXT NOT NULL,
    agent           TEXT NOT NULL,
    status          TEXT NOT NULL,
    output          TEXT NOT NULL,
    finished_at     INTEGER NOT NULL,
    paused          INTEGER NOT NULL, -- the schedule paused itself
    count           INTEGER NOT NULL, -- this run and the unacknowledged ones that it replaced
    acknowledged    INTEGER NOT NULL DEFAULT 0,
    notice_due      INTEGER,
    notice_failures INTEGER NOT NULL DEFAULT 0,
    notice_error    TEXT,
    notices_sent    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX schedule_failures_by_schedule ON schedule_failures (project, schedule);

CREATE INDEX running_schedule_runs ON schedule_runs (project) WHERE status = 'running';
