//! Whole grades, from [`crate::grade`] down, in labs that run nothing.

mod fake;
mod questions;
mod recording;
#[path = "../../../../../tests/workers/sample.rs"]
mod sample;
mod workers;
