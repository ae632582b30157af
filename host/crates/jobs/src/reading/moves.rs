//! Finds the files that were moved without git, which sees one deleted and one untracked.

use std::collections::HashSet;

use super::git_changes::FileChange;
use base::diff;

/// Each deleted file is held against each new one, so only so many of either are.
const MOST_FILES: usize = 200;

/// Makes one change of a new file and the deleted one that has at least half of its lines.
pub(super) fn join(files: &mut Vec<FileChange>) {
    let mut gone = Vec::new();
    for (from, to) in pairs(files) {
        if let Ok(
            [
                FileChange::Shown { change: old, .. },
                FileChange::Shown { change, old_path },
            ],
        ) = files.get_disjoint_mut([from, to])
        {
            (change.before, *old_path) = (old.before.take(), Some(old.path.clone()));
            gone.push(from);
        }
    }
    gone.sort_unstable();
    for index in gone.into_iter().rev() {
        files.remove(index);
    }
}

/// The places of the deleted and the new file of each move. The closest pairs have first choice.
fn pairs(files: &[FileChange]) -> Vec<(usize, usize)> {
    let (mut deleted, mut new) = (Vec::new(), Vec::new());
    for (index, file) in files.iter().enumerate() {
        let FileChange::Shown { change, .. } = file else {
            continue;
        };
        let (list, blob) = match (&change.before, &change.after) {
            (Some(blob), None) => (&mut deleted, blob),
            (None, Some(blob)) => (&mut new, blob),
            _ => continue,
        };
        if list.len() < MOST_FILES {
            let lines = diff::split(&blob.bytes).into_iter().map(<[u8]>::trim_ascii);
            list.push((
                index,
                lines.filter(|it| !it.is_empty()).collect::<HashSet<_>>(),
            ));
        }
    }
    let mut candidates = Vec::new();
    for (from, old_lines) in &deleted {
        for (to, new_lines) in &new {
            let larger = old_lines.len().max(new_lines.len()).max(1);
            let percent = 100 * old_lines.intersection(new_lines).count() / larger;
            if percent >= 50 {
                candidates.push((percent, *from, *to));
            }
        }
    }
    candidates.sort_unstable();
    let mut taken = HashSet::new();
    let mut pairs = Vec::new();
    for (_, from, to) in candidates.into_iter().rev() {
        if !taken.contains(&from) && !taken.contains(&to) {
            taken.extend([from, to]);
            pairs.push((from, to));
        }
    }
    pairs
}
