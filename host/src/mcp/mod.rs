//! The MCP front: the only part that knows the protocol.

mod convert;
mod envelope;
pub mod http;
mod incoming;
mod projects;
mod server;
mod session;
mod stdio;
mod tasks;

pub use convert::size_of_list;
pub use stdio::serve_stdio;
