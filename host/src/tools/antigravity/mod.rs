//! Toolset `workspace`: the tools of antigravity_glm_mcp, with its names, arguments and reply keys.

mod address;
mod commands;
mod default;
mod files;
mod git;
mod http;
mod import;
mod limits;
mod log;
mod memory;
mod model;
mod old_files;
mod redact;
mod reply;
mod repository;
mod schedule;
mod scope;
mod search;
mod sql;
mod toolset;

pub use import::import;
pub(super) use toolset::tools;
