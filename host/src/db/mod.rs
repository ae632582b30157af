//! The SQLite database that every server, worker and command of one user shares, and the locks and
//! signals between those processes.

pub mod actions;
pub mod chunks;
mod column;
mod connection;
mod database;
pub mod imports;
mod lock;
pub mod notes;
pub mod run_status;
pub mod schedule_failures;
pub mod schedule_runs;
pub mod schedules;
mod signal;
mod time;

pub use column::Json;
pub use database::Db;
pub use lock::Lock;
pub use signal::ChangeSignal;
pub use time::{format_time, now};
