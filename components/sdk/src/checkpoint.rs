use crate::diff::{self, FileDiff};
use crate::tools::Edit;
use crate::types::unless_fatal;
use crate::{Failure, workspace};

/// The private copy at one moment, to go back to.
pub struct Checkpoint {
    diff: String,
    /// The changed files that could be read. The others are rebuilt from the diff.
    contents: Vec<(String, String)>,
}

impl Checkpoint {
    pub fn of(diff: String) -> Result<Self, Failure> {
        let mut contents = Vec::new();
        for file in diff::files(&diff) {
            if let Some(content) = unless_fatal(workspace::read(file.path))? {
                contents.push((file.path.into(), content));
            }
        }
        Ok(Self { diff, contents })
    }

    pub fn is_current(&self) -> Result<bool, Failure> {
        Ok(workspace::diff()? == self.diff)
    }

    /// Puts the files back, and says whether the diff is again what it was. Binary files cannot be
    /// put back.
    pub fn restore(&self) -> Result<bool, Failure> {
        let current_diff = workspace::diff()?;
        let before = diff::files(&self.diff);
        let now = diff::files(&current_diff);
        // A file that cannot be put back must not keep the others from it.
        for file in &now {
            if before.iter().all(|earlier| earlier.path != file.path) {
                unless_fatal(revert(file))?;
            }
        }
        for file in &before {
            if !now.contains(file) {
                unless_fatal(self.put_back(file))?;
            }
        }
        self.is_current()
    }

    fn put_back(&self, file: &FileDiff) -> Result<(), Failure> {
        match self.contents.iter().find(|(path, _)| path == file.path) {
            Some((path, content)) => {
                let current = workspace::read(path).unwrap_or_default();
                rewrite(path, &current, content)
            }
            None if file.deleted => workspace::delete(file.path),
            None => Ok(()),
        }
    }
}

fn revert(file: &FileDiff) -> Result<(), Failure> {
    if file.created {
        return workspace::delete(file.path);
    }
    if file.binary {
        return Ok(());
    }
    if file.deleted {
        return workspace::write(file.path, &file.revert(""));
    }
    let current = workspace::read(file.path)?;
    rewrite(file.path, &current, &file.revert(&current))
}

/// Edits where it can, because what was read is not always what is stored: the host decodes text
/// and redacts secrets.
fn rewrite(path: &str, current: &str, wanted: &str) -> Result<(), Failure> {
    if current.is_empty() {
        return workspace::write(path, wanted);
    }
    if current == wanted {
        return Ok(());
    }
    let edit = Edit::between(current, wanted);
    workspace::edit(path, &edit.old, &edit.new)
}
