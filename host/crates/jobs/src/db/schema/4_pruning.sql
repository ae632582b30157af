-- When a person set the job aside or put it on a branch, or else 0. It is pruned `keep_days` after that.
ALTER TABLE jobs RENAME COLUMN set_aside TO set_aside_at;
UPDATE jobs SET set_aside_at = unixepoch() * 1000 WHERE set_aside_at;
