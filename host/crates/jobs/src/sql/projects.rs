//! Which project a job belongs to. Jobs follow a project that is renamed, and those of a removed
//! worktree can be taken over by the rest of its repository.

use std::path::Path;

use rusqlite::{OptionalExtension, params};

use super::store::JobStore;
use crate::id::JobId;
use crate::job::Job;
use crate::project_identity::ProjectIdentity;
use base::error::{Code, Error, Result};

impl JobStore {
    /// A job of this project.
    pub fn find(&self, id: JobId) -> Result<Job> {
        let job = self.load(id)?;
        if job.project == self.project {
            return Ok(job);
        }
        if is_there(&job.project) {
            return Err(belongs_elsewhere(&job));
        }
        if !self.succeeds(&job.project)? {
            // A server that is starting may have followed the rename since the first look.
            let now = self.load(id)?;
            if now.project == self.project {
                return Ok(now);
            }
            return Err(Code::InvalidArgument.error(format!(
                "{id} belongs to the project {}, which is gone. If this is that project, \
                 `glm-crew job adopt {id}` brings its jobs here",
                job.project
            )));
        }
        let ours = ProjectIdentity::of(self.project_folder()).map(|identity| identity.folder);
        if self
            .identity_of(&job.project)?
            .map(|identity| identity.folder)
            != ours
        {
            self.forget_applies(&job.project)?;
        }
        self.take_over(&job.project)?;
        self.load(id)
    }

    /// Takes over all jobs of the vanished project that `id` belongs to, and says how many.
    pub fn adopt(&self, id: JobId) -> Result<usize> {
        let job = self.load(id)?;
        if job.project == self.project {
            return Ok(0);
        }
        if is_there(&job.project) {
            return Err(belongs_elsewhere(&job));
        }
        self.take_over(&job.project)
    }

    /// Takes over the jobs that this very folder had under earlier names. False if there are none.
    pub fn follow_renames(&self) -> Result<bool> {
        let Some(identity) = ProjectIdentity::of(self.project_folder()) else {
            return Ok(false);
        };
        let earlier_paths: Vec<String> = self.db.read(|connection| {
            let mut query = connection
                .prepare_cached("SELECT path FROM projects WHERE folder = ? AND path != ?")?;
            let paths = query.query_map([&identity.folder, &self.project], |row| row.get(0))?;
            Ok(paths.collect::<rusqlite::Result<_>>()?)
        })?;
        let mut taken = 0;
        for path in earlier_paths {
            if !is_there(&path) {
                taken += self.take_over(&path)?;
            }
        }
        Ok(taken > 0)
    }

    /// Whether this project has jobs, or has paid for some that are deleted.
    pub fn has_history(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM jobs WHERE project = ?1
                   UNION ALL SELECT 1 FROM usage WHERE project = ?1";
        self.db
            .read(|connection| Ok(connection.prepare_cached(sql)?.exists([&self.project])?))
    }

    /// Notes what this project can be recognised by if its path should change.
    pub fn remember_project(&self) -> Result<()> {
        let Some(identity) = ProjectIdentity::of(self.project_folder()) else {
            return Ok(());
        };
        if self.identity_of(&self.project)?.as_ref() == Some(&identity) {
            return Ok(());
        }
        self.db.write(|transaction| {
            transaction.execute(
                "INSERT OR REPLACE INTO projects (path, folder, repository) VALUES (?, ?, ?)",
                params![self.project, identity.folder, identity.repository],
            )?;
            Ok(())
        })
    }

    /// Whether this project is the one that was at `path`, or another worktree of it.
    fn succeeds(&self, path: &str) -> Result<bool> {
        let Some(theirs) = self.identity_of(path)? else {
            return Ok(false);
        };
        let Some(ours) = ProjectIdentity::of(self.project_folder()) else {
            return Ok(false);
        };
        Ok(ours.folder == theirs.folder || ours.shares_repository_with(&theirs))
    }

    fn identity_of(&self, path: &str) -> Result<Option<ProjectIdentity>> {
        self.db.read(|connection| {
            let mut query = connection
                .prepare_cached("SELECT folder, repository FROM projects WHERE path = ?")?;
            let identity = query.query_row([path], |row| {
                Ok(ProjectIdentity {
                    folder: row.get(0)?,
                    repository: row.get(1)?,
                })
            });
            Ok(identity.optional()?)
        })
    }

    /// What was applied in a removed worktree, or was to be, says nothing about another.
    fn forget_applies(&self, path: &str) -> Result<()> {
        self.db.write(|transaction| {
            transaction.execute(
                "DELETE FROM changes WHERE stage IN ('applied', 'applying', 'undoing')
                 AND job IN (SELECT id FROM jobs WHERE project = ?)",
                [path],
            )?;
            transaction.execute(
                "UPDATE specs SET spec = json_replace(spec, '$.work.apply', json('false'))
                 WHERE job IN (SELECT id FROM jobs WHERE project = ? AND status != 'done')",
                [path],
            )?;
            Ok(())
        })
    }

    fn take_over(&self, path: &str) -> Result<usize> {
        self.remember_project()?;
        self.db.write_synced(|transaction| {
            transaction.execute("DELETE FROM projects WHERE path = ?", [path])?;
            transaction.execute(
                "UPDATE jobs SET project = ? WHERE project = ? AND parent IS NOT NULL",
                [&self.project, path],
            )?;
            Ok(transaction.execute(
                "UPDATE jobs SET project = ? WHERE project = ?",
                [&self.project, path],
            )?)
        })
    }
}

/// A symlink that is left under the old name does not count, since projects go by their real paths.
fn is_there(project: &str) -> bool {
    let path = Path::new(project);
    path.canonicalize().is_ok_and(|real| real == path)
}

fn belongs_elsewhere(job: &Job) -> Error {
    Code::InvalidArgument.error(format!(
        "{} belongs to the project {}. Ask there, or set PROJECT_ROOT",
        job.id, job.project
    ))
}
