//! What every tool is made of: its definition, its arguments, a call, and replies in pages.

pub mod arguments;
mod call;
pub mod page;
mod tool;

pub use call::{Call, Output};
pub use tool::{Definition, Effect, Tool, WithRemark, invoke};
