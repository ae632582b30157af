//! Whole grades, from [`crate::grade`] down, in labs that run nothing.

pub(crate) mod fake;
mod questions;
mod real;
mod recording;
mod revisions;
#[path = "../../../../../tests/workers/sample.rs"]
mod sample;
mod shortcuts;
mod workers;
