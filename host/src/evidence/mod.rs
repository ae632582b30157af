//! Gathers the runs that judge a change, and decides its verdict.

pub mod verify;
mod weakening;
