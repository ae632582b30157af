//! This crate's tables in the shared store.

pub mod actions;
pub mod imports;
pub mod notes;
pub mod run_status;
pub mod schedule_failures;
pub mod schedule_runs;
pub mod schedules;
