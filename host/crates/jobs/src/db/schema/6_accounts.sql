-- What the examiner took the task to ask for, as JSON.
ALTER TABLE exam_rounds ADD COLUMN requirements TEXT NOT NULL DEFAULT '[]';

-- Earlier evidence has no `lines`, which says that its lines were given no accounts.
UPDATE jobs SET evidence = json_insert(evidence,
    '$.unproven', json('[]'), '$.requirements', json('[]'), '$.rulings', json('[]'))
WHERE evidence IS NOT NULL;

UPDATE jobs SET evidence = json_insert(evidence,
    '$.earned.evidence.unproven', json('[]'),
    '$.earned.evidence.requirements', json('[]'),
    '$.earned.evidence.rulings', json('[]'))
WHERE json_type(evidence, '$.earned') = 'object';

-- It was not kept whether a check's task came from its caller or from commits.
UPDATE specs SET spec = json_insert(spec, '$.work.is_task_callers', json('false'))
WHERE job IN (SELECT id FROM jobs WHERE kind = 'check');
