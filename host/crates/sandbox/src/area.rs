//! Where a command works, and the rules that say what it may do at each path.

use std::path::PathBuf;
use std::{fs, io};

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
    /// Where the command sees it: `tree`, or the project's own path where there are overlays.
    pub seen_at: PathBuf,
    pub rules: Vec<Rule>,
    pub env: Vec<(String, String)>,
    /// A temp folder that outlasts the command.
    pub temp: Option<PathBuf>,
    /// Whether the command has the network although the project's other commands do not.
    pub is_online: bool,
    /// PostgreSQL and other servers refuse to run as root, so root goes by another id beside them.
    pub has_services: bool,
}

/// The folders that an overlay is made of.
#[derive(Clone, Debug, PartialEq)]
pub struct Layers {
    /// These are only read. A later one covers an earlier one.
    pub lower: Vec<PathBuf>,
    /// Writes go to `upper` and `work` below this folder, and without it are thrown away.
    pub kept: Option<PathBuf>,
}

impl Layers {
    /// Makes `folder` fit to keep an overlay's writes.
    pub fn make_kept(folder: PathBuf) -> io::Result<PathBuf> {
        fs::create_dir_all(folder.join("upper"))?;
        fs::create_dir_all(folder.join("work"))?;
        Ok(folder)
    }

    pub fn over(folder: impl Into<PathBuf>) -> Self {
        Self {
            lower: vec![folder.into()],
            kept: None,
        }
    }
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
    /// Shows an overlay. Where there are none, the path itself is shown read-only.
    Layered(Layers),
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
