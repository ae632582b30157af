//! The private copy of a project that a delegated job works in.
//!
//! Its folder holds the `tree` that a role edits, the snapshot that the tree is compared with, and
//! what each [`Lane`] keeps between commands. Dependency and build folders are not copied but
//! mounted, for the length of one command.

mod change;
mod disk;
mod git;
mod ignores;
mod kinds;
mod manifest;
mod mounts;
mod paths;
mod private;
mod reset;
mod scan;
mod selection;
mod snapshot;
mod symlink_tree;
#[cfg(test)]
mod tests;

pub use crate::workspace::Blob;
pub use change::Change;
pub use git::sparse_warning;
pub use manifest::{Drift, Manifest};
pub use mounts::Lane;
pub use private::PrivateCopy;
pub use selection::source_files;
