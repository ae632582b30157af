//! The SQLite database that every server, worker and command of one user shares.
//!
//! This module owns the connection and the schema. Each table's queries live with the feature that uses it.

pub mod actions;
mod column;
pub mod imports;
mod lock;
pub mod notes;
pub mod schedule_runs;
pub mod schedules;
mod signal;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

pub use column::Json;
pub use lock::Lock;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
pub use signal::ChangeSignal;

use crate::config::Home;
use crate::error::{Code, Context, Result};

/// A released step is never edited; a change of format is a new step.
const MIGRATIONS: &[M] = &[M::up(concat!(
    include_str!("schema/1_jobs.sql"),
    include_str!("schema/1_workspace.sql")
))];

/// Opens on first use, so that starting and listing tools never waits for the disk.
#[derive(Clone)]
pub struct Db {
    home: Arc<Home>,
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Db {
    pub fn new(home: &Home) -> Self {
        Self {
            home: Arc::new(home.clone()),
            connection: Arc::default(),
        }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn path(&self) -> PathBuf {
        self.home.data.join("store").join("crew.db")
    }

    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.connected(|connection| query(connection))
    }

    /// A transaction that survives `kill -9`, though not always a power cut.
    pub fn write<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.connected(|connection| transact(connection, change))
    }

    /// A transaction that is on the disk when this returns.
    pub fn write_synced<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.connected(|connection| {
            connection.pragma_update(None, "synchronous", "FULL")?;
            let outcome = transact(connection, change);
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            outcome
        })
    }

    fn connected<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        // A panic in another caller rolled its transaction back, so the connection is still sound.
        let mut slot = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        match &mut *slot {
            Some(connection) => work(connection),
            None => work(slot.insert(self.open().context(self.path().display())?)),
        }
    }

    fn open(&self) -> Result<Connection> {
        self.home.data_folder("store")?;
        // SQLite does not wait for a busy database while it switches to WAL, and two first starts would both migrate.
        let _alone = Lock::wait(&self.home, "store")?;
        let mut connection = Connection::open(self.path())?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.set_prepared_statement_cache_capacity(64);
        // Or a statement that could use a partial index is compiled again for each new value.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.execute_batch(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216;",
        )?;
        let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > MIGRATIONS.len() as i64 {
            return Err(Code::Internal.error(
                "a newer glm-crew wrote this store. Upgrade, or set another GLM_CREW_HOME",
            ));
        }
        if version < MIGRATIONS.len() as i64 {
            Migrations::from_slice(MIGRATIONS)
                .to_latest(&mut connection)
                .map_err(|error| {
                    Code::Internal.error(format!("cannot upgrade the store: {error}"))
                })?;
        }
        Ok(connection)
    }
}

fn transact<T>(
    connection: &mut Connection,
    change: impl FnOnce(&Transaction) -> Result<T>,
) -> Result<T> {
    // Taking the write lock first means a transaction waits its turn instead of failing halfway.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

/// The store's unit of time: milliseconds since the Unix epoch.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
