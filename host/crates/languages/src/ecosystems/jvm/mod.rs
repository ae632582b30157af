//! Java, Kotlin, Groovy and Scala.

mod grammar;
mod guards;
mod language;
pub mod results;
mod runner;
mod toolchain;

use super::ecosystem::Ecosystem;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[&runner::RUNNER],
    languages: &[
        &language::JAVA,
        &language::KOTLIN,
        &language::GROOVY_AND_SCALA,
    ],
};
