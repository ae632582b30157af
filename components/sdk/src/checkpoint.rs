use crate::diff::{self, FileDiff};
use crate::tools::Edit;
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
            match workspace::read(file.path) {
                Ok(content) => contents.push((file.path.into(), content)),
                Err(failure) if failure.is_fatal() => return Err(failure),
                Err(_) => {}
            }
        }
        Ok(Self { diff, contents })
    }

    pub fn is_current(&self) -> Result<bool, Failure> {
        Ok(workspace::diff()? == self.diff)
    }

    /// Puts the files back, and says whether the diff is again what it was. Binary files cannot be put back.
    pub fn restore(&self) -> Result<bool, Failure> {
        let current = workspace::diff()?;
        let (before, now) = (diff::files(&self.diff), diff::files(&current));
        let first_touched = now
            .iter()
            .filter(|file| before.iter().all(|earlier| earlier.path != file.path));
        let touched_again = before.iter().filter(|file| !now.contains(file));
        let mut results = first_touched
            .map(revert)
            .chain(touched_again.map(|file| self.put_back(file)));
        // A file that resists must not keep the others from being put back.
        match results.find_map(|result| result.err().filter(Failure::is_fatal)) {
            Some(fatal) => Err(fatal),
            None => self.is_current(),
        }
    }

    fn put_back(&self, file: &FileDiff) -> Result<(), Failure> {
        match self.contents.iter().find(|(path, _)| path == file.path) {
            Some((path, content)) => rewrite(path, workspace::read(path).ok(), content),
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
    let current = (!file.deleted)
        .then(|| workspace::read(file.path))
        .transpose()?;
    let original = file.revert(current.as_deref().unwrap_or(""));
    rewrite(file.path, current, &original)
}

/// Edits where it can, because what was read is not always what is stored: the host decodes text and redacts secrets.
fn rewrite(path: &str, current: Option<String>, wanted: &str) -> Result<(), Failure> {
    match current.filter(|current| !current.is_empty()) {
        Some(current) if current == wanted => Ok(()),
        Some(current) => {
            let edit = Edit::between(&current, wanted);
            workspace::edit(path, &edit.old, &edit.new)
        }
        None => workspace::write(path, wanted),
    }
}
