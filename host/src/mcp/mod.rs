//! The MCP front: the only part that knows the protocol.

mod convert;
pub mod http;
mod projects;
mod server;
mod session;
mod stdio;
mod tasks;
mod token;

pub use stdio::serve_stdio;
