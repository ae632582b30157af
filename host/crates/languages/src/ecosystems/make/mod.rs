//! Make and just, which run other ecosystems' tools.

mod rule;
mod toolchain;

use super::ecosystem::Ecosystem;
pub use rule::MakeRule;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[],
    languages: &[],
};
