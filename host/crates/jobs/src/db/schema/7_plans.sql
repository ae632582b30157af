-- A job that does a step of a plan. It has no completion, and what it spends is added to its plan's row too.
ALTER TABLE jobs ADD COLUMN plan INTEGER REFERENCES jobs ON DELETE CASCADE;
-- The step's position. A step that is sent back gets another job.
ALTER TABLE jobs ADD COLUMN step INTEGER;
CREATE INDEX jobs_by_plan ON jobs (plan, step) WHERE plan IS NOT NULL;

CREATE TABLE steps (
    plan      INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position  INTEGER NOT NULL,
    name      TEXT NOT NULL,
    -- The names of the steps that it follows, as JSON.
    after     TEXT NOT NULL,
    origin    TEXT NOT NULL,
    -- Its latest job.
    job       INTEGER NOT NULL,
    has_begun INTEGER NOT NULL DEFAULT 0,
    -- How often it has been sent back since it was last resumed.
    returns   INTEGER NOT NULL DEFAULT 0,
    -- Why the work of its latest job did not land, as JSON.
    setback   TEXT,
    -- Its place in the order of landings, counted from 1.
    landing   INTEGER,
    PRIMARY KEY (plan, position)
) STRICT, WITHOUT ROWID;

-- The work of a direct team got no grade, and so no model was chosen for one.
UPDATE specs SET spec = json_insert(spec, '$.work.graders', json('{
    "is_task_callers": true, "checks": [], "endpoints": {"endpoint": "", "providers": {}},
    "grading": {"intent": "change", "must_pass": [], "is_exam_off": false, "hidden": [],
        "may_change_tests": [], "subjects": [], "known_failures": []}}'),
    '$.work.graders.verify', spec ->> '$.work.verify')
WHERE job IN (SELECT id FROM jobs WHERE kind = 'dispatch') AND spec ->> '$.work.type' = 'direct';
