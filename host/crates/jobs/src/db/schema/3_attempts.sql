-- A job with a ladder of models or several candidates has a row for each attempt. Such a row has no spec and no
-- completion of its own, and what it spends is added to its parent's row too.
ALTER TABLE jobs ADD COLUMN parent INTEGER REFERENCES jobs ON DELETE CASCADE;
-- Counted from 0.
ALTER TABLE jobs ADD COLUMN rung INTEGER;
-- What the attempt is told of the rung before.
ALTER TABLE jobs ADD COLUMN briefing TEXT;
-- Of a parent: the attempt whose work is the job's. Until the job ends, that is the first of its latest rung.
ALTER TABLE jobs ADD COLUMN kept INTEGER;

CREATE INDEX attempts_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
