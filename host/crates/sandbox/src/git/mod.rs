//! Asks the project's git, in ways that run none of the repository's code and leave its index and
//! its tree alone.

mod command;
mod commit;
mod objects;
mod process;
mod search;

pub use command::Git;
pub use commit::NewCommit;
pub use objects::{Conversion, Difference, Side};
