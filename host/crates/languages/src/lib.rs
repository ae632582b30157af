//! What glm-crew knows of programming languages: their toolchains, test runners and syntax.

pub mod ecosystems;
pub mod syntax;
