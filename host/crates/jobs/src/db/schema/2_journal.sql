-- A large answer is stored without the bytes at its start and end that it shares with the last answer to the same request.
ALTER TABLE journal ADD COLUMN same_start INTEGER NOT NULL DEFAULT 0;
ALTER TABLE journal ADD COLUMN same_end INTEGER NOT NULL DEFAULT 0;
