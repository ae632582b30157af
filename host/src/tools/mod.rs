//! The one table of tools, which the MCP server and the command line both call.

pub mod antigravity;
pub mod arguments;
mod call;
pub mod crew;
mod page;
mod scheduled_call;
mod table;
mod tool;

pub use call::{Call, Output};
pub use table::{UnknownTool, call, call_within, list, run_schedules};
use tool::Definition;
pub use tool::{Effect, Tool};
