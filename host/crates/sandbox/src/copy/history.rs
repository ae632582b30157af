//! The copy's throwaway git repository: one commit of the snapshot, under the nearest tag.
//!
//! It is made from the snapshot and not from the user's history, so it holds no secret file, no
//! hidden test and nothing that was ever removed. The host never runs git on a folder that a
//! command could write to.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::snapshot::{Entry, Snapshot};
use crate::git::Git;
use crate::remove_tree;
use base::error::Result;
use base::workspace::SYMLINK_MODE;

/// Larger files are left out and ignored, since they would be copied once more for nothing.
const LARGEST_FILE: u64 = 8 << 20;
/// A fixed time gives one snapshot the same commit in every job, which keeps caches valid.
const AUTHOR: &str = "glm-crew <glm-crew@localhost> 1700000000 +0000";
const CONFIG: &str = "[core]\nrepositoryformatversion = 0\nfilemode = true\nbare = false\n\
                      [gc]\nauto = 0\n";
const USER: &str = "[user]\nname = glm-crew\nemail = glm-crew@localhost\n";
const SHARED_FILES: [&str; 5] = ["HEAD", "config", "index", "info/exclude", "refs/heads/main"];

/// A project without git gets no such repository, nor does one whose real `.git` is included.
pub fn is_wanted(snapshot: &Snapshot) -> bool {
    let is_included = snapshot.mounted.iter().any(|mount| mount.path == ".git");
    !is_included && snapshot.top.join(".git").exists()
}

/// The repository of which `project` is a linked worktree, if `include` asks for it.
pub fn shared(project: &Path, include: &[String]) -> Option<PathBuf> {
    include
        .iter()
        .find(|path| path.trim_matches('/') == ".git")?;
    let named = |file: PathBuf| {
        let line = fs::read_to_string(&file).ok()?;
        let path = line.trim().trim_start_matches("gitdir: ");
        file.parent()?.join(path).canonicalize().ok()
    };
    let own = named(project.join(".git"))?;
    // A command can write the project's `.git`, so the repository has to name it in turn.
    if named(own.join("gitdir"))? != project.join(".git") || own.starts_with(project) {
        return None;
    }
    named(own.join("commondir"))
}

/// Gives a file of settings with which tests can commit in repositories of their own.
pub fn write_identity(folder: &Path) -> io::Result<PathBuf> {
    let file = folder.join("gitconfig");
    if !file.exists() {
        fs::create_dir_all(folder)?;
        fs::write(&file, format!("{USER}[include]\npath = /etc/gitconfig\n"))?;
    }
    Ok(file)
}

pub fn nearest_tag(snapshot: &Snapshot) -> Option<String> {
    if !is_wanted(snapshot) {
        return None;
    }
    let commit = snapshot.commit.as_deref().unwrap_or("HEAD");
    let git = Git::of(&snapshot.project).ok()?;
    git.line(&["describe", "--tags", "--abbrev=0", commit]).ok()
}

/// Makes `folder` the git folder that [`check_out`] starts from.
pub fn make(
    folder: &Path,
    snapshot: &Snapshot,
    tag: Option<&str>,
    hidden: &BTreeSet<String>,
) -> Result<()> {
    remove_tree(folder)?;
    make_skeleton(folder)?;
    fs::write(folder.join("HEAD"), "ref: refs/heads/main\n")?;
    fs::write(folder.join("config"), [CONFIG, USER].concat())?;

    let (mut committed, mut excluded) = (Vec::new(), String::new());
    for entry in &snapshot.entries {
        if hidden.contains(&entry.path) || entry.path.contains(char::is_control) {
            continue;
        }
        match entry.support || entry.size > LARGEST_FILE {
            true => excluded += &format!("/{}\n", globset::escape(&entry.path)),
            false => committed.push(entry),
        }
    }
    for mount in &snapshot.mounted {
        excluded += &format!("/{}\n", globset::escape(&mount.path));
    }
    fs::write(folder.join("info/exclude"), excluded)?;
    let feed = |stdin| {
        write_commit(
            BufWriter::with_capacity(1 << 16, stdin),
            snapshot,
            &committed,
            tag,
        )
    };
    Git::of(&snapshot.project)?.import(folder, feed)
}

fn write_commit(
    mut stream: impl Write,
    snapshot: &Snapshot,
    entries: &[&Entry],
    tag: Option<&str>,
) -> Result<()> {
    let message = "The project before the task";
    let length = message.len();
    write!(
        stream,
        "commit refs/heads/main\ncommitter {AUTHOR}\ndata {length}\n{message}\n"
    )?;
    for entry in entries {
        let mode = match entry.mode {
            SYMLINK_MODE => SYMLINK_MODE,
            mode => 0o100_000 | mode,
        };
        let quoted = entry.path.replace('\\', r"\\").replace('"', "\\\"");
        write!(
            stream,
            "M {mode:o} inline \"{quoted}\"\ndata {}\n",
            entry.size
        )?;
        stream.write_all(&snapshot.blob(entry)?.bytes)?;
    }
    if let Some(tag) = tag {
        write!(
            stream,
            "\ntag {tag}\nfrom refs/heads/main\ntagger {AUTHOR}\ndata 0\n"
        )?;
    }
    stream.write_all(b"\ndone\n")?;
    Ok(stream.flush()?)
}

/// Makes a git folder at `place` that borrows the objects in `history`.
pub fn check_out(history: &Path, place: &Path) -> io::Result<()> {
    make_skeleton(place)?;
    for name in SHARED_FILES {
        fs::copy(history.join(name), place.join(name))?;
    }
    copy_tags(&history.join("refs/tags"), &place.join("refs/tags"))?;
    let objects = history.join("objects");
    fs::write(
        place.join("objects/info/alternates"),
        objects.as_os_str().as_bytes(),
    )
}

fn make_skeleton(folder: &Path) -> io::Result<()> {
    for part in ["objects/info", "refs/heads", "refs/tags", "info", "hooks"] {
        fs::create_dir_all(folder.join(part))?;
    }
    Ok(())
}

/// A tag's name may hold slashes.
fn copy_tags(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            fs::create_dir(&target)?;
            copy_tags(&entry.path(), &target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
