//! The grade and its doubts.

mod accounts;
mod again;
mod commands;
mod exam;
mod failures;
mod hidden;
mod judge;
mod lint;
mod receipt;
mod reviewer;
mod runs;
pub mod shop;
mod slow_suites;
mod workers;
