//! Reads from the user's tree which jobs are applied, since git can take one out at any time.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::standing::Standing;
use crate::changes::Stage;
use crate::{JobId, JobStore};
use base::diff::three_way;
use base::error::{Code, Result};
use base::workspace::Workspace;
use base::{Change, ChangeSet};

/// Whether any of the job's diff is in the project's tree now.
pub fn is_applied(jobs: &JobStore, id: JobId) -> Result<bool> {
    InTree::new(jobs, jobs.project_folder()).is_applied(id)
}

/// One look at one project. It reads each job of a chain of follow-ups only once.
pub struct InTree<'a> {
    jobs: &'a JobStore,
    /// A project that cannot be opened holds nothing.
    tree: Option<Workspace>,
    known: HashMap<JobId, Standing>,
}

impl<'a> InTree<'a> {
    pub fn new(jobs: &'a JobStore, project: &Path) -> Self {
        let tree = Workspace::scratch(project)
            .ok()
            .map(Workspace::admitting_generated);
        Self {
            jobs,
            tree,
            known: HashMap::new(),
        }
    }

    /// The same as the job's standing says. Its first file mostly tells, so a list of large diffs
    /// need not read them all.
    pub fn is_applied(&mut self, id: JobId) -> Result<bool> {
        if let Some(tree) = &self.tree
            && let Some(first) = self.jobs.first_change(id)?
        {
            let written =
                ChangeSet::from_iter(self.jobs.change(id, Stage::Applied, &first.path)?);
            let look = || Standing::of(&[first].into(), &written, |path| tree.inspect(path));
            let standing = tokio::task::block_in_place(look);
            if standing.has_own_writes() {
                return Ok(true);
            }
            // Without an apply or a follow-up, only a whole diff counts.
            let is_alone = !self.jobs.was_applied(id)? && self.jobs.follow_ups(id)?.is_empty();
            if is_alone && !standing.is_applied() {
                return Ok(false);
            }
        }
        Ok(self.standing(id)?.is_applied())
    }

    /// Whether the change would do nothing to its file, whoever made the file so.
    pub fn has_already(&self, change: &Change) -> bool {
        tokio::task::block_in_place(|| {
            let Some(Ok(now)) = self.tree.as_ref().map(|tree| tree.inspect(&change.path)) else {
                return false;
            };
            three_way(&change.before, &now, &change.after) == Some(now)
        })
    }

    pub fn standing(&mut self, id: JobId) -> Result<Standing> {
        let mut chain = vec![id];
        let mut unread = BTreeMap::new();
        while let Some(next) = chain.pop() {
            if !self.known.contains_key(&next) && !unread.contains_key(&next.0) {
                let follow_ups = self.jobs.follow_ups(next)?;
                chain.extend(&follow_ups);
                unread.insert(next.0, (next, follow_ups));
            }
        }
        // A job's standing needs those of its follow-ups, which have greater ids.
        for (next, follow_ups) in unread.into_values().rev() {
            // Comparing large files can take seconds.
            let standing = tokio::task::block_in_place(|| self.read(next, &follow_ups))?;
            self.known.insert(next, standing);
        }
        Ok(self.known[&id].clone())
    }

    fn read(&self, id: JobId, follow_ups: &[JobId]) -> Result<Standing> {
        let diff = self.jobs.changes(id, Stage::Diff)?;
        let written = self.jobs.changes(id, Stage::Applied)?;
        let Some(tree) = &self.tree else {
            // What was applied to a worktree that is gone may exist nowhere but in the store.
            return Ok(Standing::of(&diff, &ChangeSet::default(), |_| {
                Err(Code::NotFound.error("no project"))
            }));
        };
        let mut standing = Standing::of(&diff, &written, |path| tree.inspect(path));
        for later in follow_ups {
            let its = &self.known[later];
            if its.is_applied() {
                let inherited = self.jobs.changes(*later, Stage::Inherited)?;
                standing.add_follow_up(&diff, *later, &inherited, its);
            }
        }
        Ok(standing)
    }
}
