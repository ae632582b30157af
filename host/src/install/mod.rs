//! Adding glm-crew to the configuration of MCP clients, and taking it out again.
//!
//! Each operation gives a list of [`ConfigEdit`]s and writes nothing, so that one broken file stops
//! all of them.

mod broken;
mod catalog;
mod change;
mod guide;
mod guide_files;
mod hook;
mod json;
mod launch;
mod plan;
mod toml;

pub use catalog::{Client, Target, gives_up_early};
pub use change::ConfigEdit;
pub use guide::GUIDE;
pub use launch::{Launch, missing_from_path};
pub use plan::Extras;
