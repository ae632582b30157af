//! Toolset `workspace`: the tools of antigravity_glm_mcp, with its names, arguments and reply keys.

mod address;
mod asking;
mod commands;
mod default;
mod files;
mod git;
mod http;
mod import;
mod limits;
mod log;
mod memory;
mod old_files;
mod redact;
mod reply;
mod repository;
mod schedule;
pub mod schedules;
mod scope;
mod search;
mod sql;
mod tables;
mod toolset;

pub use import::import;
pub use toolset::tools;
