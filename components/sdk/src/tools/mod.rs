//! The tools that the model reads and edits with.

mod arguments;
mod edit;
mod indentation;
mod lazy;
mod nearest;
mod reading;
mod replace;
mod spaces;
mod table;
mod toolbox;
mod working;

pub use self::arguments::Arguments;
pub use self::table::{Effect, Kit};
pub use self::toolbox::Toolbox;
