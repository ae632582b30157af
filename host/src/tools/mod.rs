//! The one table of tools, which the MCP server and the command line both call.

pub mod crew;
mod table;

pub use table::{UnknownTool, call, call_within, list, run_schedules};
