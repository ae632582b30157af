//! The grade and its doubts.

mod again;
mod commands;
mod exam;
mod failures;
mod hidden;
mod receipt;
mod runs;
pub mod shop;
mod slow_suites;
mod workers;
