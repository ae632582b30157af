-- Gives the specs of earlier formats every field that has come since.

-- A delegation of format 1 had no grading. It gets that of a job without an exam.
UPDATE specs SET spec = json_set(spec, '$.work.grading', json('{"intent": "change", "is_exam_off": true,
    "hidden": [], "may_change_tests": [], "subjects": [], "known_failures": []}'))
WHERE job IN (SELECT id FROM jobs WHERE kind != 'text')
AND spec ->> '$.work.type' = 'edit' AND spec ->> '$.work.grading' IS NULL;

UPDATE specs SET spec = json_insert(spec,
    '$.work.earlier_tasks', json('[]'),
    '$.work.providers', json('{}'),
    '$.work.may_ask', json('false'),
    '$.work.grading.must_pass', json('[]'),
    '$.work.grading.is_exam_off', json('false'))
WHERE job IN (SELECT id FROM jobs WHERE kind != 'text') AND spec ->> '$.work.type' = 'edit';

-- Before format 3, no role could hear its caller.
UPDATE specs SET spec = json_insert(spec, '$.work.role.hears', json('false'))
WHERE json_type(spec, '$.work.role') = 'object' AND json_type(spec, '$.work.role.hears') IS NULL;

UPDATE specs SET spec = json_insert(spec, '$.work.examiner.hears', json('false'))
WHERE job IN (SELECT id FROM jobs WHERE kind != 'text')
AND json_type(spec, '$.work.examiner') = 'object' AND json_type(spec, '$.work.examiner.hears') IS NULL;

UPDATE specs SET spec = json_set(spec, '$.work.members', json((
    SELECT json_group_array(json_insert(value, '$.hears', json('false')) ORDER BY key)
    FROM json_each(spec, '$.work.members'))))
WHERE job IN (SELECT id FROM jobs WHERE kind != 'text')
AND json_array_length(spec, '$.work.members') > 0 AND json_type(spec, '$.work.members[0].hears') IS NULL;

-- Only format 1 counted a snapshot's files. Later ones have a manifest.
ALTER TABLE jobs DROP COLUMN snapshot_files;
