//! The one command runner, and the operating system's sandbox around it.
//!
//! An [`Area`] becomes a [`policy::Policy`], a list of paths and what may be done below each. Every
//! back end enforces that same list, and `process` starts, watches and ends what comes out.

mod area;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod command;
mod engine;
mod env_file;
mod environment;
mod hint;
#[cfg(target_os = "linux")]
mod landlock;
mod output;
mod policy;
mod process;
mod reaper;
mod repository;
mod runner;
mod scratch;
mod seatbelt;
mod survey;
#[cfg(target_os = "linux")]
mod syscalls;
mod toolchains;

pub use area::{Access, Area, Layout, Rule};
pub use command::{Command, Finished};
pub use engine::{TRIALS_FOLDER, can_keep_layers, can_overlay};
pub use process::trusted_program;
pub use repository::git_folder;
pub use runner::{hidden_secrets, probe, redactor, run, run_unconfined};
pub use scratch::remove_tree;
pub use survey::secrets_in;
