//! The SQLite database that every server, worker and command of one user shares, and the signal
//! between those processes.

pub mod chunks;
mod column;
mod connection;
mod database;
mod migrations;
mod signal;

pub use column::Json;
pub use database::Db;
pub use signal::ChangeSignal;
