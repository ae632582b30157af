//! .NET, whose commands run. No hook gets the results of `dotnet test`.

mod toolchain;

use super::ecosystem::Ecosystem;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    toolchain: &toolchain::TOOLCHAIN,
    runners: &[],
    languages: &[],
};
