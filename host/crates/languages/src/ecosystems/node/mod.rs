//! JavaScript and TypeScript.

mod blanks;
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
    runners: &[&runner::RUNNER],
    languages: &[&language::LANGUAGE],
};
