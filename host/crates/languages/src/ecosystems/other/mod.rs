//! What many ecosystems share, and the little that is known of those without a folder.

mod language;
mod toolchain;

use super::ecosystem::Ecosystem;
pub use language::UNKNOWN;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[],
    languages: &[],
};
