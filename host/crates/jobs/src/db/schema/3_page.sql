-- A person has dealt with the job's diff in another way than by applying it.
ALTER TABLE jobs ADD COLUMN set_aside INTEGER NOT NULL DEFAULT 0;

-- These find the few jobs that the page shows first, however many there are. A text call adds to none of them.
CREATE INDEX waiting_jobs ON jobs (id) WHERE status = 'waiting';
CREATE INDEX jobs_with_work ON jobs (id, project) WHERE status = 'done' AND kind IN ('delegate', 'dispatch') AND parent IS NULL;
CREATE INDEX failed_jobs ON jobs (id) WHERE status IN ('failed', 'interrupted') OR verdict = 'failed';
CREATE INDEX jobs_by_grade ON jobs (evidence ->> 'grade', id) WHERE evidence IS NOT NULL;

-- Few jobs continue another, and the others need no entry.
DROP INDEX specs_by_continued_job;
CREATE INDEX specs_by_continued_job ON specs (spec ->> '$.work.continues') WHERE spec ->> '$.work.continues' IS NOT NULL;
