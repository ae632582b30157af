-- What a job with the status `waiting` has asked.
ALTER TABLE jobs ADD COLUMN question TEXT;

-- What the caller has told a job. A role remembers the last id that it has heard, even from one job to the next, so no id
-- is used twice.
CREATE TABLE job_notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    text TEXT NOT NULL,
    -- What the job was waiting for an answer to, if anything.
    question TEXT
);
CREATE INDEX notes_by_job ON job_notes (job, id);

-- The last note that there was when the exam was begun. A later one changes the task, and the exam is written anew.
ALTER TABLE exam_rounds ADD COLUMN last_note INTEGER NOT NULL DEFAULT 0;
