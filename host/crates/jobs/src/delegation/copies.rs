//! Where jobs keep their private copies.

use std::path::{Path, PathBuf};

use super::merge::require_clean;
use crate::spec::Delegation;
use crate::{JobId, JobStore};
use base::ChangeSet;
use base::config::{Home, Settings};
use base::error::Result;
use base::workspace::globs::protected_in;
use sandbox::copy::{PrivateCopy, Rewind};

const FOLDER: &str = "copies";
/// A copy directly within a job's would be taken for one of its attempts, and share their baselines.
const MERGE: &str = "merge/copy";
const REWOUND: &str = "before/copy";

pub fn folder(home: &Home) -> PathBuf {
    home.data.join(FOLDER)
}

/// Takes a new snapshot of the project, or of its `commit`, in place of any that the job had. The
/// attempts of a job share one.
pub fn create(settings: &Settings, id: JobId, commit: Option<&str>) -> Result<PrivateCopy> {
    settings.home.data_folder(FOLDER)?;
    remove(&settings.home, id);
    let folder = folder_of(&settings.home, id.owner());
    match id.attempt_number() {
        Some(number) => PrivateCopy::create_sibling(&folder, &number.to_string(), settings, commit),
        None => PrivateCopy::create_at(&folder, settings, commit),
    }
}

/// A snapshot of today's project, for a job that has not ended to verify its merge in. It lies
/// within the job's own copy, which a worker that takes over still needs, and is removed with it.
pub fn create_for_merge(settings: &Settings, id: JobId) -> Result<PrivateCopy> {
    settings.home.data_folder(FOLDER)?;
    let folder = folder_of(&settings.home, id).join(MERGE);
    if folder.exists() {
        PrivateCopy::remove(&folder)?;
    }
    PrivateCopy::create(&folder, settings)
}

/// The project as it was before a change that was checked. Like a merge's, it lies within the job's folder.
pub fn create_rewound(settings: &Settings, id: JobId, rewind: &Rewind) -> Result<PrivateCopy> {
    settings.home.data_folder(FOLDER)?;
    let folder = folder_of(&settings.home, id).join(REWOUND);
    PrivateCopy::remove(&folder)?;
    PrivateCopy::create_rewound(&folder, settings, rewind)
}

/// The snapshot that all copies of a plan are made of.
pub fn create_for_plan(settings: &Settings, id: JobId, rewind: &Rewind) -> Result<PrivateCopy> {
    settings.home.data_folder(FOLDER)?;
    remove(&settings.home, id);
    PrivateCopy::create_rewound(&folder_of(&settings.home, id), settings, rewind)
}

/// The copy of a step's job, in place of any that it had.
pub fn create_for_step(settings: &Settings, id: JobId, plan: JobId) -> Result<PrivateCopy> {
    like_plans(settings, &folder_of(&settings.home, id), plan)
}

/// The plan's snapshot, within the folder of the job `id`.
pub fn create_before_plan(settings: &Settings, id: JobId, plan: JobId) -> Result<PrivateCopy> {
    like_plans(settings, &folder_of(&settings.home, id).join(REWOUND), plan)
}

/// The same, for the plan to test a landing in.
pub fn create_for_landing(settings: &Settings, plan: JobId) -> Result<PrivateCopy> {
    like_plans(settings, &folder_of(&settings.home, plan).join(MERGE), plan)
}

fn like_plans(settings: &Settings, folder: &Path, plan: JobId) -> Result<PrivateCopy> {
    PrivateCopy::remove(folder)?;
    PrivateCopy::create_like(folder, &folder_of(&settings.home, plan))
}

/// Makes `copy` what a step starts from: without the hidden tests, and on the `floor` that its plan
/// had landed, which may be of an earlier snapshot.
pub fn prepare_for_step(
    copy: &mut PrivateCopy,
    edit: &Delegation,
    floor: &ChangeSet,
) -> Result<()> {
    let hidden = protected_in(copy.tree(), &edit.hidden())?;
    copy.hide(|path| hidden.is_match(path));
    if edit.grading.hidden.is_empty() {
        copy.hide_from_host();
    }
    let mut floor = require_clean(floor.rebase(|path| copy.original(path))?)?;
    floor.retain(|change| !change.is_empty());
    copy.stand_on(floor)
}

/// Today's project without the `changes` of a direct team. The team may have installed packages.
pub fn create_before_team(
    settings: &Settings,
    id: JobId,
    changes: &ChangeSet,
) -> Result<PrivateCopy> {
    let mut rewind = Rewind::default();
    for change in changes {
        rewind
            .files
            .insert(change.path.clone(), change.before.clone());
    }
    create_rewound(settings, id, &rewind)
}

/// The job's copy, in whatever state its tree is.
pub fn open(home: &Home, id: JobId) -> Result<PrivateCopy> {
    PrivateCopy::open(&folder_of(home, id))
}

/// Whether the ignored files that builds need are as in the job's copy, or else in that of its merge.
pub fn has_current_support(settings: &Settings, id: JobId, is_merged: bool) -> Result<bool> {
    let mut folder = folder_of(&settings.home, id);
    if is_merged {
        folder.push(MERGE);
    }
    match PrivateCopy::open(&folder) {
        Ok(copy) => copy.has_current_support(settings),
        Err(_) => Ok(false),
    }
}

/// The copy that a dead worker has left, put back to its snapshot.
pub fn take_over(home: &Home, id: JobId) -> Result<PrivateCopy> {
    let copy = open(home, id)?;
    copy.reset(&[])?;
    Ok(copy)
}

/// A job that waits for an answer goes on in the same copy.
pub fn remove_if_over(jobs: &JobStore, id: JobId) -> Result<()> {
    if jobs.state(id)?.is_none_or(|state| state.is_over()) {
        remove(jobs.home(), id);
    }
    Ok(())
}

/// A copy that cannot be removed now is tried again when a server next starts.
pub fn remove(home: &Home, id: JobId) {
    let folder = folder_of(home, id);
    if folder.exists()
        && let Err(error) = PrivateCopy::remove(&folder)
    {
        tracing::warn!("{error}");
    }
}

fn folder_of(home: &Home, id: JobId) -> PathBuf {
    let of_job = folder(home).join(id.owner().to_string());
    match id.attempt_number() {
        Some(number) => of_job.join(number.to_string()),
        None => of_job,
    }
}
