//! The pool of trees behind a lab. Each run has one to itself.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use base::config::Home;
use base::error::Result;
use base::{ChangeSet, Lock};
use sandbox::copy::PrivateCopy;
use sandbox::cores;

/// How often a waiting run looks for a core that another job has given up.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// One run at a time always has the first copy. Another gets a twin of that, if the machine has a
/// core and memory to spare.
pub struct Trees {
    home: Home,
    first: Arc<PrivateCopy>,
    own: Mutex<Tree>,
    twins: Vec<Mutex<Option<Tree>>>,
    has_twins: AtomicBool,
    /// The most that a run has taken, in KiB.
    memory: AtomicU64,
}

pub struct Tree {
    pub copy: Arc<PrivateCopy>,
    /// Whether it is known to hold the snapshot, hidden tests included, and nothing else.
    is_snapshot: bool,
}

pub struct Lease<'a> {
    tree: MappedMutexGuard<'a, Tree>,
    _core: Option<Lock>,
}

impl Trees {
    /// `copy` must be as its snapshot.
    pub fn new(copy: Arc<PrivateCopy>, home: Home) -> Self {
        Self {
            home,
            own: Mutex::new(Tree::new(copy.clone())),
            first: copy,
            twins: (1..cores::count()).map(|_| Mutex::default()).collect(),
            has_twins: false.into(),
            memory: 0.into(),
        }
    }

    pub fn first(&self) -> &Arc<PrivateCopy> {
        &self.first
    }

    pub fn allow_twins(&self) {
        self.has_twins.store(true, Ordering::Relaxed);
    }

    pub fn note_memory(&self, kib: u64) {
        self.memory.fetch_max(kib, Ordering::Relaxed);
    }

    pub fn width(&self) -> usize {
        match self.has_twins.load(Ordering::Relaxed) {
            true => 1 + self.twins.len(),
            false => 1,
        }
    }

    /// The first tree is preferred, since its builds are the warmest. A mutant `needs_core`, so that
    /// those of all jobs together keep to one limit on memory. No other run waits for another job.
    pub async fn lease(&self, needs_core: bool) -> Result<Lease<'_>> {
        let mut patience = Duration::ZERO;
        loop {
            if let Ok(tree) = timeout(patience, self.lease_first()).await {
                let _core = cores::claim(&self.home);
                if _core.is_some() || !needs_core {
                    return Ok(Lease { tree, _core });
                }
                drop(tree);
                tokio::time::sleep(LOOK_EVERY).await;
            }
            if let Some(lease) = self.lease_twin().await? {
                return Ok(lease);
            }
            patience = LOOK_EVERY;
        }
    }

    pub async fn lease_first(&self) -> MappedMutexGuard<'_, Tree> {
        MutexGuard::map(self.own.lock().await, |tree| tree)
    }

    pub async fn lease_twin(&self) -> Result<Option<Lease<'_>>> {
        let mut slots = self.twins[..self.width() - 1].iter().enumerate();
        let Some((number, mut slot)) = slots.find_map(|(n, slot)| Some((n, slot.try_lock().ok()?)))
        else {
            return Ok(None);
        };
        let Some(core) = cores::claim_spare(&self.home, self.memory.load(Ordering::Relaxed)) else {
            return Ok(None);
        };
        let tree = match slot.take() {
            Some(tree) => tree,
            None => {
                let first = self.first.clone();
                let twin = spawn_blocking(move || first.twin(&number.to_string())).await??;
                Tree::new(Arc::new(twin))
            }
        };
        Ok(Some(Lease {
            tree: MutexGuard::map(slot, |slot| slot.insert(tree)),
            _core: Some(core),
        }))
    }
}

impl Deref for Lease<'_> {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.tree
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Tree {
        &mut self.tree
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
