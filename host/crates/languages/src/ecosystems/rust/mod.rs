//! Rust.

mod defaults;
mod grammar;
mod guards;
mod language;
pub mod nextest;
pub mod results;
mod runner;
pub mod targets;
mod toolchain;

use super::ecosystem::Ecosystem;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[&runner::RUNNER],
    languages: &[&language::LANGUAGE],
};
