//! Carries changes over to files that have moved on meanwhile.

use crate::copy::{Blob, Change};
use crate::error::{Code, Result};
use crate::jobs::changes::is_binary;
use crate::text;
use crate::workspace::SYMLINK_MODE;

/// `changes` as they apply to the files that `current` reads, without those that would change nothing.
pub fn rebase(
    changes: Vec<Change>,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<Vec<Change>> {
    let mut rebased = carry_over(changes, current)?;
    rebased.retain(|change| change.before != change.after);
    Ok(rebased)
}

/// Each change merged three ways, or `CONFLICT` naming every file where that is not possible.
pub fn carry_over(
    changes: Vec<Change>,
    current: impl Fn(&str) -> Result<Option<Blob>>,
) -> Result<Vec<Change>> {
    let (mut merged, mut conflicts) = (Vec::new(), Vec::new());
    for Change {
        path,
        before: base,
        after: theirs,
    } in changes
    {
        let ours = current(&path)?;
        match three_way(&base, &ours, &theirs) {
            Some(after) => merged.push(Change {
                path,
                before: ours,
                after,
            }),
            None => conflicts.push(path),
        }
    }
    if conflicts.is_empty() {
        return Ok(merged);
    }
    Err(Code::Conflict.error(format!(
        "the project and the job both changed the same or neighbouring lines of {}. Nothing was written. Choose other `files`, take \
         the later edit or job back first, or delegate the task again",
        text::head(&conflicts.join(", "), 500)
    )))
}

pub fn three_way(
    base: &Option<Blob>,
    ours: &Option<Blob>,
    theirs: &Option<Blob>,
) -> Option<Option<Blob>> {
    if let Some(unopposed) = one_sided(base, ours, theirs) {
        return Some(unopposed.clone());
    }
    let sides = [base.as_ref()?, ours.as_ref()?, theirs.as_ref()?];
    let [base, ours, theirs] = sides;
    if sides.iter().any(|blob| blob.mode == SYMLINK_MODE) {
        return None;
    }
    let bytes = match one_sided(&base.bytes, &ours.bytes, &theirs.bytes) {
        Some(bytes) => bytes.clone(),
        None if sides.iter().any(|blob| is_binary(&blob.bytes)) => return None,
        None => diffy::merge_bytes(&base.bytes, &ours.bytes, &theirs.bytes).ok()?,
    };
    Some(Some(Blob {
        bytes,
        mode: *one_sided(&base.mode, &ours.mode, &theirs.mode)?,
    }))
}

/// The result when at most one side has moved, or both the same way.
fn one_sided<'a, T: PartialEq>(base: &T, ours: &'a T, theirs: &'a T) -> Option<&'a T> {
    if ours == base || ours == theirs {
        Some(theirs)
    } else {
        (theirs == base).then_some(ours)
    }
}
