//! What one folder gives to the rest of glm-crew.
//!
//! None of these types has a default, so a new folder compiles only once it states every fact.

use super::language::Language;
use super::runner::Runner;
use super::toolchain::Toolchain;

pub struct Ecosystem {
    pub toolchain: &'static Toolchain,
    pub runners: &'static [&'static Runner],
    pub languages: &'static [&'static Language],
}
