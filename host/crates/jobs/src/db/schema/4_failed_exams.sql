-- What a job's work has failed in an exam. The exam's files are the job's changes at `stage`.
CREATE TABLE exam_failures (
    job            INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    -- The attempt that failed, or 0 for the job itself.
    attempt        INTEGER NOT NULL,
    stage          TEXT NOT NULL,
    -- These two are JSON.
    failure        TEXT NOT NULL,
    invented_names TEXT NOT NULL,
    UNIQUE (job, attempt, stage, failure)
) STRICT;

-- Before this format, a failure was kept only as a doubt beside the job's latest exam.
INSERT OR IGNORE INTO exam_failures
SELECT jobs.id, 0, 'failed-exam-' || jobs.id,
    iif(doubt.value ->> 'at' IS NULL, '"unfinished"', json_object('test', doubt.value ->> 'at')), '[]'
FROM jobs, json_each(jobs.evidence, '$.doubts') AS doubt
WHERE jobs.parent IS NULL AND doubt.value ->> 'code' = 'independent_failed'
AND EXISTS (SELECT 1 FROM changes WHERE job = jobs.id AND stage = 'exam');

INSERT INTO changes
SELECT job, 'failed-exam-' || job, path, added, removed, before_mode, after_mode, before, after FROM changes
WHERE stage = 'exam' AND before_mode IS NULL AND job IN (SELECT job FROM exam_failures);
