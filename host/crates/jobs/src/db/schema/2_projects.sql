-- What a project is known by once its path is gone. Both values outlast a rename.
CREATE TABLE projects (
    path       TEXT PRIMARY KEY,
    folder     TEXT NOT NULL,
    -- Its git repository and its place in there, which all worktrees share.
    repository TEXT
) STRICT, WITHOUT ROWID;
