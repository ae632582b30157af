//! JavaScript and TypeScript.

mod blanks;
mod bun;
mod component;
mod guards;
mod javascript;
mod language;
mod package_scripts;
mod runner;
mod toolchain;
mod typescript;

use super::ecosystem::Ecosystem;
pub use package_scripts::{PACKAGE_MANAGERS, PackageScripts, ScriptCall};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[&runner::RUNNER, &bun::RUNNER],
    languages: &[&language::LANGUAGE],
};
