//! Files under one root: the path check, reading, writing and searching.
//!
//! Every file is opened through one `cap_std` handle of the root, so a symlink swapped in after the
//! check cannot lead out.

mod attachments;
mod backup;
mod change;
pub mod citations;
mod disk;
mod edit;
mod encoding;
#[cfg(test)]
mod fixture;
pub mod globs;
mod grep;
mod guard;
pub mod instructions;
mod mention;
mod path;
mod read;
mod rename;
mod root;
mod secret;
mod staging;
mod view;
mod walk;

pub use attachments::attachments;
pub use disk::FILE_LIMIT;
pub use encoding::Charset;
pub use grep::{GrepHit, GrepQuery};
pub use guard::{BACKUP_FOLDER, Screen, is_state};
pub use mention::Mention;
pub use read::{Blob, SYMLINK_MODE};
pub use root::Workspace;
pub use secret::{Place, is_secret, is_secret_in};
pub use staging::{Phase, Slot, Staging};
pub use view::{Overlay, View, normalize};
pub use walk::Entry;
