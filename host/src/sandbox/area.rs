//! Where a command works, and the rules that say what it may do at each path.

use std::path::PathBuf;

/// Where a command works, and what it may change there.
#[derive(Clone, Debug)]
pub enum Area {
    /// The user's real tree. Git's folders are read-only.
    Project,
    /// The real tree with git's folders writable, except for their config and hooks.
    Commit,
    /// The real tree, with nothing writable.
    ReadOnly,
    /// A private copy. The real tree is out of sight, but for what the layout names.
    Copy(Layout),
}

/// How a private copy appears to a command.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The copy's folder on disk.
    pub tree: PathBuf,
    /// Where the command sees it: `tree`, or the project's own path if [`super::can_overlay`].
    pub seen_at: PathBuf,
    pub rules: Vec<Rule>,
    pub env: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
    Hidden,
    /// Empty and writable with mounts, and hidden without.
    Scratch,
    /// A symlink to the given place, which mounts have to recreate.
    Link(PathBuf),
    /// Shows the given file or folder, writable. Needs mounts.
    WriteFrom(PathBuf),

    /// Shows the path's real content, with writes going to a layer that is thrown away, or kept in
    /// `upper` and `work` below the given folder. Without overlays it is read-only.
    Layered(Option<PathBuf>),
}

impl Access {
    pub fn at(self, path: impl Into<PathBuf>) -> Rule {
        Rule {
            path: path.into(),
            access: self,
        }
    }

    pub(super) fn conceals(&self) -> bool {
        matches!(self, Self::Hidden | Self::Scratch)
    }
}
