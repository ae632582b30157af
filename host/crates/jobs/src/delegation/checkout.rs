//! A folder that holds the project with a job's diff, to run and look at.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::today;
use crate::{JobId, JobStore};
use base::config::Settings;
use base::error::{Code, Context, Result};
use base::{Lock, text};
use sandbox::copy::{Exported, PrivateCopy, Why};

/// The copy is made inside the folder, so that its files can be moved up.
const UNFINISHED: &str = ".glm-crew-checkout";

#[derive(Serialize)]
pub struct Checkout {
    pub job_id: JobId,
    pub folder: PathBuf,
    /// What to know or do before running it.
    pub notes: Vec<String>,
}

/// Fills `folder`, which must be missing or empty, and is so again after a failure or if the call
/// `is_cancelled`.
pub fn checkout(
    jobs: &JobStore,
    settings: &Settings,
    id: JobId,
    folder: &Path,
    is_cancelled: impl Fn() -> bool,
) -> Result<Checkout> {
    today::require_merge(jobs, settings, id)?;
    let existed = folder.exists();
    let (folder, _in_use) = &empty_folder(settings, folder)?;
    let checkout = fill(jobs, settings, id, folder, is_cancelled);
    if checkout.is_err() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let _ = sandbox::remove_tree(&entry.path());
        }
        if !existed {
            let _ = fs::remove_dir(folder);
        }
    }
    checkout
}

/// The real path of the folder, which is made if need be, and a lock on it. A path such as `new/..`
/// shows only then what it names.
fn empty_folder(settings: &Settings, folder: &Path) -> Result<(PathBuf, Lock)> {
    let refusal = |problem: &str| {
        let folder = folder.display();
        Code::AlreadyExists.error(format!("{folder} {problem}. Name a new or an empty folder"))
    };
    if folder.is_file() {
        return Err(refusal("is not a folder"));
    }
    fs::create_dir_all(folder).context(format!("cannot create {}", folder.display()))?;
    let real = folder.canonicalize()?;
    let name = text::sha256(real.as_os_str().as_encoded_bytes());
    let Some(lock) = Lock::try_take(&settings.home, &format!("checkout-{name}"))? else {
        return Err(refusal("is being filled by another checkout"));
    };
    // A checkout that was killed has left its copy behind.
    if real.join(UNFINISHED).symlink_metadata().is_ok() {
        PrivateCopy::remove(&real.join(UNFINISHED))?;
    }
    if fs::read_dir(&real)?.next().is_some() {
        return Err(refusal("is not empty"));
    }
    Ok((real, lock))
}

fn fill(
    jobs: &JobStore,
    settings: &Settings,
    id: JobId,
    folder: &Path,
    is_cancelled: impl Fn() -> bool,
) -> Result<Checkout> {
    let require_wanted = || match is_cancelled() {
        true => Err(Code::Cancelled.error("the checkout was stopped, and has left nothing")),
        false => Ok(()),
    };
    let copy = PrivateCopy::create(&folder.join(UNFINISHED), settings)?;
    require_wanted()?;
    let mut changes = today::merged(jobs, id, |path| copy.original(path))?;
    changes.retain(|change| !change.is_empty());
    let exported = copy.export(&changes, folder)?;
    PrivateCopy::remove(&folder.join(UNFINISHED))?;
    require_wanted()?;
    Ok(Checkout {
        job_id: id,
        notes: notes(settings, &copy, &exported, folder),
        folder: folder.to_owned(),
    })
}

fn notes(
    settings: &Settings,
    copy: &PrivateCopy,
    exported: &Exported,
    folder: &Path,
) -> Vec<String> {
    let withheld = |reasons: &[Why]| {
        let files = copy.withheld().iter();
        let files = files.filter(|file| reasons.contains(&file.why));
        files.map(|file| file.path.clone()).collect::<Vec<_>>()
    };
    let mut notes = Vec::new();
    for (paths, note) in [
        (
            withheld(&[Why::Secret, Why::TrackedSecret, Why::Credentials]),
            "secrets are left out, since a model wrote this code. Copy those that it needs",
        ),
        (
            withheld(&[Why::Ignored, Why::Excluded]),
            "left out as ignored or excluded",
        ),
        (
            exported.linked.clone(),
            "these lead to the project's own, so delete them here before you install anything",
        ),
        (
            exported.stale.clone(),
            "built before the change, so build them again",
        ),
    ] {
        if !paths.is_empty() {
            notes.push(format!("{note}: {}", text::head(&paths.join(", "), 300)));
        }
    }
    if let Some(setup) = settings.delegate.setup() {
        notes.push(format!("jobs run `{setup}` first, and it has not run here"));
    } else if exported.changes_dependencies {
        notes.push("the job changes a manifest, so install its packages here".to_owned());
    }
    if folder.starts_with(&settings.directory) {
        let note = "the folder is inside the project, so your tests and later jobs see it. Delete \
                    it when you are done";
        notes.push(note.to_owned());
    }
    notes
}
