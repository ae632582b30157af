//! What the sandbox promises, on each Linux back end. Every file and socket that a command tries
//! here is the test's own.

mod commands;
mod fallbacks;
mod files;
mod git;
mod machine;
mod network;
mod processes;

pub(crate) use machine::{Machine, as_ordinary_user, on_each_machine};
