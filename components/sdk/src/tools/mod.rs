//! The tools that the model edits with.

mod actions;
mod arguments;
mod edit;
mod indentation;
mod lazy;
mod replace;
mod table;

pub use self::arguments::Arguments;
pub use self::edit::Edit;
pub use self::table::{Effect, call, definitions};
