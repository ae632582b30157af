-- Before this format, only its message told what had caused an error.
UPDATE jobs SET error = json_set(error, '$.cause', CASE
    WHEN error ->> 'code' = 'TIMEOUT' THEN iif(instr(error, 'Split the task, or raise'), 'endless_reply', NULL)
    WHEN instr(error, '`eval --budget`') THEN 'eval_budget'
    WHEN instr(error, 'day_usd') THEN 'day_budget'
END)
WHERE error ->> 'code' IN ('TIMEOUT', 'BUDGET_EXCEEDED');
