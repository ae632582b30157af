-- Set once a job has been verified again. Its manifest is then of the tree that was checked, diff included.
ALTER TABLE manifests ADD COLUMN has_diff INTEGER NOT NULL DEFAULT 0;
