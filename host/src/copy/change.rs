//! One file's difference between two trees.

/// One file's difference from the snapshot. `None` on a side means that the file is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Relative to the root.
    pub path: String,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub bytes: Vec<u8>,
    /// As in git: 0o644, 0o755, or 0o120000 for a symlink, whose bytes are its target.
    pub mode: u32,
}
