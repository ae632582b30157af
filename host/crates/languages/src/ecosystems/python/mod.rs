//! Python.

mod environments;
mod grammar;
mod guards;
mod guess;
mod language;
mod managed;
mod pre_commit;
mod runner;
mod toolchain;

use super::ecosystem::Ecosystem;
pub use environments::is_environment;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[&runner::RUNNER],
    languages: &[&language::LANGUAGE],
};

/// Whether the output is that of a program which compiled, started and then raised.
pub fn shows_exception(output: &str) -> bool {
    let is_unparsed = ["SyntaxError", "IndentationError"]
        .iter()
        .any(|name| output.contains(name));
    output.contains("Traceback (most recent call last):") && !is_unparsed
}
