//! Access to the store: one connection that writes, and others that read.
//!
//! A call takes its thread out of the async runtime before it waits, so that a busy or slow store
//! holds up only the task that called it. The closures are for SQL alone: whatever is slow is done before.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
use tokio::task::block_in_place;

use super::connection::{BUSY_TIMEOUT, open_reader, open_writer};
use base::config::Home;
use base::error::{Code, Context, Result};

const MOST_IDLE_READERS: usize = 4;
const LONGEST_WAIT_FOR_PAID_WORK: Duration = Duration::from_secs(3600);

/// The store opens on first use, so that starting and listing tools never waits for the disk.
#[derive(Clone)]
pub struct Db {
    shared: Arc<Shared>,
    /// The file that this handle is tied to, if it is.
    pinned: Option<Arc<OpenFile>>,
}

struct Shared {
    home: Home,
    path: PathBuf,
    current: Mutex<Option<Arc<OpenFile>>>,
}

struct OpenFile {
    identity: Option<(u64, u64)>,
    writer: Mutex<Connection>,
    idle_readers: Mutex<Vec<Connection>>,
}

impl Db {
    pub fn new(home: &Home) -> Self {
        let shared = Shared {
            home: home.clone(),
            path: home.data.join("store").join("crew.db"),
            current: Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
            pinned: None,
        }
    }

    pub fn home(&self) -> &Home {
        &self.shared.home
    }

    pub fn path(&self) -> &Path {
        &self.shared.path
    }

    /// A handle that fails once the store has been moved or removed, where others open the new one.
    /// Whoever holds a job's id needs it, since a new store gives the same ids to other jobs.
    pub fn pinned(&self) -> Result<Self> {
        let file = match self.open_file() {
            Some(file) => file,
            None => block_in_place(|| self.file())?,
        };
        Ok(Self {
            shared: self.shared.clone(),
            pinned: Some(file),
        })
    }

    /// Fails if the store that this handle is tied to has been moved or removed.
    pub fn require_present(&self) -> Result<()> {
        match &self.pinned {
            Some(file) if !file.is_at(self.path()) => Err(Code::Interrupted.error(format!(
                "the store {} was moved or removed, and the job with it. Start the job again",
                self.path().display()
            ))),
            _ => Ok(()),
        }
    }

    /// Runs queries, which no writer holds up.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        block_in_place(|| {
            let file = self.file()?;
            let idle = file.idle_readers.lock().pop();
            let reader = match idle {
                Some(reader) => reader,
                None => open_reader(self.path())?,
            };
            let outcome = query(&reader);
            let mut idle_readers = file.idle_readers.lock();
            if idle_readers.len() < MOST_IDLE_READERS {
                idle_readers.push(reader);
            }
            outcome
        })
    }

    /// Like [`Self::read`], for a few rows that a key finds. Leaving the runtime would take longer
    /// than the query, and the writer has the pages at hand if it is free.
    pub fn read_briefly<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        if let Some(file) = self.open_file()
            && let Some(connection) = file.writer.try_lock()
        {
            return query(&connection);
        }
        self.read(query)
    }

    /// Like [`Self::write`], for a few rows. It leaves the runtime only if it has to wait.
    pub fn write_briefly<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        match self.write_if_free(change) {
            Ok(outcome) => outcome,
            Err(change) => self.write(change),
        }
    }

    /// Gives `change` back if the store is busy.
    fn write_if_free<T, Change>(&self, change: Change) -> Result<Result<T>, Change>
    where
        Change: FnOnce(&Transaction) -> Result<T>,
    {
        let Some(file) = self.open_file() else {
            return Err(change);
        };
        let Some(connection) = file.writer.try_lock() else {
            return Err(change);
        };
        let begun = connection.busy_timeout(Duration::ZERO).and_then(|()| {
            let begun = Transaction::new_unchecked(&connection, TransactionBehavior::Immediate);
            connection.busy_timeout(BUSY_TIMEOUT).and(begun)
        });
        match begun {
            Ok(transaction) => Ok(commit(transaction, change)),
            Err(_) => Err(change),
        }
    }

    /// Runs a transaction that survives `kill -9`, though not always a power cut.
    pub fn write<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.with_writer(|connection| transact(connection, change))
    }

    /// Runs a transaction that is on the disk when this returns.
    pub fn write_synced<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.with_writer(|connection| {
            connection.pragma_update(None, "synchronous", "FULL")?;
            let outcome = transact(connection, change);
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            outcome
        })
    }

    /// Like [`Self::write_briefly`], but waits out a locked store, because giving up would lose money.
    pub fn write_paid_work<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let change = match self.write_if_free(change) {
            Ok(outcome) => return outcome,
            Err(change) => change,
        };
        let started = Instant::now();
        block_in_place(|| {
            loop {
                // The connection is let go between tries, so that other writers here get to fail.
                let file = self.file()?;
                let mut connection = file.writer.lock();
                match connection.transaction_with_behavior(TransactionBehavior::Immediate) {
                    Ok(transaction) => return commit(transaction, change),
                    Err(error)
                        if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                            && started.elapsed() < LONGEST_WAIT_FOR_PAID_WORK => {}
                    Err(error) => return Err(error.into()),
                };
                MutexGuard::unlock_fair(connection);
            }
        })
    }

    /// Gives free pages back to the file system, a few at a time so that other writers get a turn.
    pub fn shrink(&self) -> Result<()> {
        loop {
            let freed = self.with_writer(|connection| {
                let mut vacuum = connection.prepare("PRAGMA incremental_vacuum(2000)")?;
                let mut pages = vacuum.query([])?;
                let mut freed = 0;
                while pages.next()?.is_some() {
                    freed += 1;
                }
                Ok(freed)
            })?;
            if freed == 0 {
                break;
            }
        }
        // The file shrinks only at a checkpoint. If the store is in use, a later one does that.
        self.with_writer(|connection| {
            connection.busy_timeout(Duration::from_millis(200))?;
            let outcome = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            connection.busy_timeout(BUSY_TIMEOUT)?;
            Ok(outcome?)
        })
    }

    /// Checks that the store can be written and is not damaged.
    pub fn check(&self) -> Result<()> {
        self.write(|_| Ok(()))?;
        let finding: String = self.read(|connection| {
            Ok(connection.pragma_query_value(None, "quick_check", |row| row.get(0))?)
        })?;
        if finding == "ok" {
            Ok(())
        } else {
            Err(Code::Internal.error(finding))
        }
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        block_in_place(|| work(&mut self.file()?.writer.lock()))
    }

    /// The file, if it is open already and still at the store's path.
    fn open_file(&self) -> Option<Arc<OpenFile>> {
        let file = match &self.pinned {
            Some(file) => file.clone(),
            None => self.shared.current.try_lock()?.clone()?,
        };
        file.is_at(self.path()).then_some(file)
    }

    /// The file that is at the store's path now.
    fn file(&self) -> Result<Arc<OpenFile>> {
        self.require_present()?;
        if let Some(file) = &self.pinned {
            return Ok(file.clone());
        }
        let path = self.path();
        let mut current = self.shared.current.lock();
        if let Some(file) = current.take() {
            if file.is_at(path) {
                return Ok(current.insert(file).clone());
            }
            tracing::warn!(
                "{} was moved or removed, so it is opened anew",
                path.display()
            );
        }
        let writer = open_writer(self.home(), path).context(path.display())?;
        let file = OpenFile {
            identity: identity(path),
            writer: Mutex::new(writer),
            idle_readers: Mutex::default(),
        };
        Ok(current.insert(Arc::new(file)).clone())
    }
}

impl OpenFile {
    fn is_at(&self, path: &Path) -> bool {
        self.identity == identity(path)
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.dev(), metadata.ino()))
}

fn transact<T>(
    connection: &mut Connection,
    change: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    // Taking the write lock first means a transaction waits its turn instead of failing halfway.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    commit(transaction, change)
}

fn commit<T>(
    transaction: Transaction,
    change: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_imports(db: &Db) -> Result<u32> {
        db.read(|connection| {
            Ok(connection.query_row("SELECT count(*) FROM imports", [], |row| row.get(0))?)
        })
    }

    fn add_import(transaction: &Transaction) -> Result<usize> {
        Ok(transaction.execute("INSERT INTO imports VALUES ('shop', 'file')", [])?)
    }

    #[test]
    fn a_read_does_not_wait_for_a_write() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::new(&Home::within(folder.path(), folder.path().into()));
        let seen_meanwhile = db.write(|transaction| {
            add_import(transaction)?;
            count_imports(&db)
        });
        assert_eq!(seen_meanwhile, Ok(0));
        assert_eq!(count_imports(&db), Ok(1));
    }

    #[test]
    fn a_store_that_is_moved_aside_is_opened_anew_and_a_pinned_handle_says_so() {
        for moved in ["store", "store/crew.db"] {
            let folder = tempfile::tempdir().unwrap();
            let db = Db::new(&Home::within(folder.path(), folder.path().into()));
            db.write(add_import).unwrap();
            let pinned = db.pinned().unwrap();
            fs::rename(folder.path().join(moved), folder.path().join("aside")).unwrap();
            assert_eq!(count_imports(&db), Ok(0), "{moved}");
            db.write(add_import).unwrap();
            assert_eq!(count_imports(&pinned).unwrap_err().code, Code::Interrupted);
            drop(pinned);
            assert_eq!(count_imports(&Db::new(db.home())), Ok(1), "{moved}");
        }
    }
}
