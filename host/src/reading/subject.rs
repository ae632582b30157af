//! The change that a review is of: its diff, and the project as it is after it.

use std::collections::HashMap;

use tokio::task::block_in_place;

use super::comparison::{Comparison, Target};
use super::git::{Difference, Git, Side};
use crate::config::Settings;
use crate::copy::Change;
use crate::diff::role_diff;
use crate::error::{Code, Result};
use crate::jobs::changes::Stage;
use crate::jobs::{JobId, JobStore};
use crate::text;
use crate::workspace::{Blob, FILE_LIMIT, Overlay, SYMLINK_MODE, Workspace};

const LARGEST_FILE: u64 = 2 << 20;
const LARGEST_DIFF: usize = 16 << 20;
const SUBMODULE_MODE: u32 = 0o160000;

#[derive(Default)]
pub struct Subject {
    /// What is reviewed, in words.
    pub name: String,
    /// What its author says of it.
    pub background: String,
    pub(super) diff: String,
    /// The files in which the reviewed state differs from the working tree.
    pub(super) overlay: Overlay,
    /// The number of lines of each file that the change deletes.
    pub(super) deleted: HashMap<String, usize>,
    /// The changed files that the diff leaves out, as `path: reason`.
    pub(super) skipped: Vec<String>,
}

type Blobs = HashMap<String, Vec<u8>>;

impl Subject {
    /// `diff` is the call's argument. A change with nothing to review is an error.
    pub async fn of(settings: &Settings, jobs: &JobStore, diff: &str) -> Result<Self> {
        let tree = Workspace::project(settings)?;
        let diff = diff.trim();
        let mut subject = match diff.parse::<JobId>() {
            // Bare digits may be the start of a commit's id.
            Ok(id) if diff.contains('-') => block_in_place(|| Self::of_job(&tree, jobs, id))?,
            _ => Self::of_git(&tree, diff).await?,
        };
        if subject.diff.is_empty() {
            let mut why = "it has no change. Name another `diff`, such as `staged`, HEAD^! or \
                           main..topic"
                .to_owned();
            if !subject.skipped.is_empty() {
                let skipped = text::head(&subject.skipped.join("; "), 400);
                why = format!("all of it is left out ({skipped})");
            }
            let message = format!("there is nothing to review in {}: {why}", subject.name);
            return Err(Code::InvalidArgument.error(message));
        }
        subject.diff = settings.redact(&subject.diff);
        subject.background = settings.redact(&subject.background);
        Ok(subject)
    }

    fn of_job(tree: &Workspace, jobs: &JobStore, id: JobId) -> Result<Self> {
        jobs.find(id)?.require_ended()?;
        let mut subject = Self {
            name: format!("the change of {id}"),
            background: jobs.spec(id)?.task,
            ..Self::default()
        };
        for change in jobs.changes(id, Stage::Diff)? {
            if subject.admits(tree, &change.path) {
                subject.add(&change, None)?;
                let content = change.after.map(|blob| blob.bytes);
                subject.overlay.insert(change.path.into(), content);
            }
        }
        Ok(subject)
    }

    async fn of_git(tree: &Workspace, diff: &str) -> Result<Self> {
        let git = Git::open(tree.root()).await?;
        let comparison = Comparison::parse(&git, diff).await?;
        let is_on_disk = matches!(comparison.target, Target::WorkingTree);
        let mut subject = Self {
            name: comparison.name.clone(),
            background: comparison.commit_subjects(&git).await,
            overlay: overlay(&git, tree, &comparison.target).await?,
            ..Self::default()
        };

        let sides = [&["--find-renames"], &comparison.sides()[..]].concat();
        let mut differences = git.differences(&sides).await?;
        if is_on_disk {
            for path in git.untracked_files().await? {
                differences.push(untracked(path));
            }
        }
        differences.retain(|difference| subject.admits(tree, &difference.path));
        let mut objects = Vec::new();
        for difference in &mut differences {
            // The lines of a secret file stay unseen even if it has moved to another name.
            if (difference
                .old_path
                .take_if(|path| tree.admit(path).is_err()))
            .is_some()
            {
                difference.old.mode = 0;
            }
            objects.push(difference.old.object.as_str());
            if !is_on_disk {
                objects.push(&difference.new.object);
            }
        }
        let blobs = git.blobs(&objects, LARGEST_FILE).await?;
        block_in_place(|| {
            for difference in &differences {
                match change_of(difference, &blobs, is_on_disk.then_some(tree)) {
                    Ok(change) => subject.add(&change, difference.old_path.as_deref())?,
                    Err(reason) => subject.skip(&difference.path, reason),
                }
            }
            Ok(subject)
        })
    }

    /// Whether the path check lets a role see the file. If not, it is named as left out.
    fn admits(&mut self, tree: &Workspace, path: &str) -> bool {
        let reason = if path.contains(char::is_control) {
            "its name has a control character"
        } else if crate::workspace::is_secret(path.as_ref()) {
            "named like a file of secrets"
        } else if tree.admit(path).is_err() {
            "off limits to roles"
        } else {
            return true;
        };
        self.skip(path, reason);
        false
    }

    fn skip(&mut self, path: &str, reason: &str) {
        self.skipped
            .push(format!("{}: {reason}", text::one_line(path)));
    }

    fn add(&mut self, change: &Change, old_path: Option<&str>) -> Result<()> {
        if let (Some(before), None) = (&change.before, &change.after) {
            let line_count = text::decode(&before.bytes).lines().count();
            self.deleted.insert(change.path.clone(), line_count);
        }
        let diff = role_diff(std::slice::from_ref(change));
        let (header, rest) = diff.split_once('\n').unwrap_or((&diff, ""));
        self.diff += &format!("{header}\n");
        if let Some(old_path) = old_path {
            self.diff += &format!("rename from {}\n", text::one_line(old_path));
        }
        self.diff += rest;
        if self.diff.len() > LARGEST_DIFF {
            return Err(Code::InvalidArgument.error(format!(
                "the diff is over the limit of {} MiB. Review fewer commits, or have git ignore \
                 generated files",
                LARGEST_DIFF >> 20
            )));
        }
        Ok(())
    }
}

fn untracked(path: String) -> Difference {
    let side = |mode| Side {
        mode,
        object: String::new(),
    };
    // Git lists a repository inside this one as its folder.
    let mode = if path.ends_with('/') {
        SUBMODULE_MODE
    } else {
        0o100644
    };
    Difference {
        path,
        old_path: None,
        status: 'A',
        old: side(0),
        new: side(mode),
    }
}

/// The file before and after, or why it cannot be shown. `disk` holds the new side, if git does not.
fn change_of(
    difference: &Difference,
    blobs: &Blobs,
    disk: Option<&Workspace>,
) -> Result<Change, &'static str> {
    const TOO_LARGE: &str = "over 2 MiB, or not in this clone";
    if [&difference.old, &difference.new]
        .iter()
        .any(|side| side.mode == SUBMODULE_MODE)
    {
        return Err("another repository");
    }
    if difference.status == 'U' {
        return Err("in the middle of a merge");
    }
    let stored = |side: &Side| match (side.mode, blobs.get(&side.object)) {
        (0, _) => Ok(None),
        (mode, Some(bytes)) => Ok(Some(Blob {
            bytes: bytes.clone(),
            mode: if mode == SYMLINK_MODE {
                mode
            } else {
                mode & 0o777
            },
        })),
        (_, None) => Err(TOO_LARGE),
    };
    let before = stored(&difference.old)?;
    let after = match disk {
        Some(disk) if difference.new.mode != 0 => {
            let mut found = disk
                .inspect(&difference.path)
                .or(Err("it cannot be read"))?;
            if let Some(blob) = &mut found {
                if blob.bytes.len() as u64 > LARGEST_FILE {
                    return Err(TOO_LARGE);
                }
                match_line_endings(blob, before.as_ref());
            }
            found
        }
        _ => stored(&difference.new)?,
    };
    Ok(Change {
        path: difference.path.clone(),
        before,
        after,
    })
}

/// Git may store with LF what it checks out with CRLF, and then every line would seem changed.
fn match_line_endings(on_disk: &mut Blob, stored: Option<&Blob>) {
    if stored.is_some_and(|stored| !stored.bytes.contains(&b'\r')) {
        let mut lines = Vec::new();
        for line in on_disk.bytes.split_inclusive(|byte| *byte == b'\n') {
            match line.strip_suffix(b"\r\n") {
                Some(bare) => lines.extend(bare.iter().chain(b"\n")),
                None => lines.extend(line),
            }
        }
        on_disk.bytes = lines;
    }
}

/// What must stand in for files of the working tree, for it to read as the target.
async fn overlay(git: &Git, tree: &Workspace, target: &Target) -> Result<Overlay> {
    let mut overlay = Overlay::new();
    let mut differences = match target {
        Target::WorkingTree => return Ok(overlay),
        Target::Index => git.differences(&["--no-renames"]).await?,
        Target::Commit(id) => git.differences(&["--no-renames", id]).await?,
    };
    for path in git.untracked_files().await? {
        overlay.insert(path.into(), None);
    }
    differences.retain(|difference| tree.admit(&difference.path).is_ok());
    let objects: Vec<&str> = differences
        .iter()
        .map(|difference| difference.old.object.as_str())
        .collect();
    let blobs = git.blobs(&objects, FILE_LIMIT).await?;
    for difference in &differences {
        let content = blobs.get(&difference.old.object).cloned();
        overlay.insert(difference.path.clone().into(), content);
    }
    Ok(overlay)
}
