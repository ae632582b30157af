//! The pool of trees behind a lab. Each run has one to itself.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use futures::future::select_all;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::task::spawn_blocking;

use base::ChangeSet;
use base::error::Result;
use sandbox::copy::PrivateCopy;

/// It begins with one copy, and makes another only for a run that finds all of them in use.
pub struct Trees {
    first: Arc<PrivateCopy>,
    slots: Vec<Mutex<Option<Tree>>>,
}

pub struct Tree {
    pub copy: Arc<PrivateCopy>,
    /// Whether it is known to hold the snapshot, hidden tests included, and nothing else.
    is_snapshot: bool,
}

pub type Lease<'a> = MappedMutexGuard<'a, Tree>;

impl Trees {
    /// `copy` must be as its snapshot.
    pub fn new(copy: Arc<PrivateCopy>) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let mut slots = vec![Mutex::new(Some(Tree::new(copy.clone())))];
        slots.resize_with(cores, Mutex::default);
        Self { first: copy, slots }
    }

    pub fn first(&self) -> &Arc<PrivateCopy> {
        &self.first
    }

    /// Earlier trees are preferred, since their builds are warmer.
    pub async fn lease(&self) -> Result<Lease<'_>> {
        let waiting = self.slots.iter().map(|slot| Box::pin(slot.lock()));
        let (slot, number, others) = select_all(waiting).await;
        drop(others);
        self.filled(slot, number).await
    }

    pub async fn lease_first(&self) -> Result<Lease<'_>> {
        self.filled(self.slots[0].lock().await, 0).await
    }

    async fn filled<'a>(
        &self,
        mut slot: MutexGuard<'a, Option<Tree>>,
        number: usize,
    ) -> Result<Lease<'a>> {
        let tree = match slot.take() {
            Some(tree) => tree,
            None => {
                let first = self.first.clone();
                Tree::new(Arc::new(spawn_blocking(move || first.twin(number)).await??))
            }
        };
        Ok(MutexGuard::map(slot, |slot| slot.insert(tree)))
    }
}

impl Tree {
    fn new(copy: Arc<PrivateCopy>) -> Self {
        let is_snapshot = true;
        Self { copy, is_snapshot }
    }

    /// Makes the tree the snapshot plus `changes`, and gives the paths that were in the way.
    pub async fn reset(
        &mut self,
        changes: &ChangeSet,
        has_hidden_tests: bool,
    ) -> Result<Vec<String>> {
        let wants_snapshot =
            changes.is_empty() && (has_hidden_tests || self.copy.hidden().is_empty());
        if wants_snapshot && self.is_snapshot {
            return Ok(Vec::new());
        }
        self.is_snapshot = false;
        let (copy, changes) = (self.copy.clone(), changes.clone());
        let removed = spawn_blocking(move || match has_hidden_tests {
            true => copy.reset_with_hidden(&changes),
            false => copy.reset(&changes),
        });
        let removed = removed.await??;
        self.is_snapshot = wants_snapshot;
        Ok(removed)
    }

    /// For a command or a role, either of which may leave anything there.
    pub fn for_use(&mut self) -> &PrivateCopy {
        self.is_snapshot = false;
        &self.copy
    }
}
