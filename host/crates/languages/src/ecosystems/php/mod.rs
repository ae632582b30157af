//! PHP.

mod grammar;
mod guards;
mod language;
mod runner;
mod toolchain;

use super::ecosystem::Ecosystem;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[&runner::RUNNER],
    languages: &[&language::LANGUAGE],
};
