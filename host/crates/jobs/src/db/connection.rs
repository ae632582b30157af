//! Opens connections, and brings the schema up to date.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite_migration::Migrations;

use super::migrations::migrations;
use base::Lock;
use base::config::Home;
use base::error::{Code, Result};

pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Opens the connection that writes. The store is created or upgraded if need be.
pub(super) fn open_writer(home: &Home, path: &Path) -> Result<Connection> {
    home.data_folder("store")?;
    // SQLite does not wait for a busy database while it switches to WAL, and two first starts
    // would both migrate.
    let _alone = Lock::wait(home, "store")?;
    if !path.exists() {
        // Processes that still have a removed store open keep its index alive, and a new store
        // would trust that index.
        let _ = fs::remove_file(path.with_extension("db-shm"));
    }
    let mut connection = open(path)?;
    connection.execute_batch(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
         PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216;",
    )?;
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let migrations = migrations(home);
    let latest = migrations.len() as i64;
    if version > latest {
        return Err(Code::Internal
            .error("a newer glm-crew wrote this store. Upgrade, or set another GLM_CREW_HOME"));
    }
    if version < latest {
        Migrations::new(migrations)
            .to_latest(&mut connection)
            .map_err(|error| Code::Internal.error(format!("cannot upgrade the store: {error}")))?;
    }
    Ok(connection)
}

/// Opens a connection that cannot write, to a store that [`open_writer`] has prepared.
pub(super) fn open_reader(path: &Path) -> Result<Connection> {
    let connection = open(path)?;
    connection.pragma_update(None, "query_only", true)?;
    Ok(connection)
}

fn open(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Without this, a statement that could use a partial index is compiled for each new value.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}
