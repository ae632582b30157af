//! A role's access to the files of its copy. What it reads holds no key and no private value.

use std::collections::HashMap;

use super::working_copy::{NO_VALUES, WorkingCopy};
use base::diff::role_diff;
use base::error::{Code, Result};
use base::workspace::{Blob, Charset, Overlay, View, normalize};
use base::{Change, text};
use roles::{Answer, Finding, Findings, Reader, SourceCall, WorkspaceCall};

pub struct RoleFiles<'a>(pub &'a WorkingCopy);

impl RoleFiles<'_> {
    pub fn read(&self, call: &WorkspaceCall) -> Answer {
        let view = View::new(self.0.tree.clone(), Overlay::new());
        self.with_reader(&view, |reader| reader.workspace(call))
    }

    /// Instructions come from the user's tree, since a worker could rewrite the ones that its
    /// reviewer goes by. A copy of an earlier state has those of its time, since today's could give
    /// the answer away.
    pub fn read_source(&self, call: &SourceCall) -> Answer {
        let is_for_instructions = matches!(call, SourceCall::Instructions { .. });
        let view = if is_for_instructions && self.0.copy.is_behind_project() {
            let original = |change: &Change| {
                let before = change.before.as_ref().map(|blob| blob.bytes.to_vec());
                (change.path.clone().into(), before)
            };
            View::new(
                self.0.tree.clone(),
                self.0.changes().iter().map(original).collect(),
            )
        } else if is_for_instructions {
            let hidden = self.0.copy.hidden().iter().map(|path| (path.into(), None));
            View::new(self.0.project.clone(), hidden.collect())
        } else {
            View::new(self.0.tree.clone(), Overlay::new())
        };
        self.with_reader(&view, |reader| reader.source(call))
    }

    /// The role keeps the finding as it was made, so its path must be the one that the diff has.
    pub fn check_finding(&self, finding: &Finding) -> Result<()> {
        let mut deleted = HashMap::new();
        for change in self.0.changes().iter() {
            if let (Some(before), None) = (&change.before, &change.after) {
                let line_count = text::decode(&before.bytes).lines().count();
                deleted.insert(change.path.clone(), line_count);
            }
        }
        let view = View::new(self.0.tree.clone(), Overlay::new());
        let path = Findings::new(deleted).check(&view, finding)?.path;
        if !normalize(&finding.path).is_ok_and(|given| given == path) {
            let advice = format!("Not recorded: name the file `{path}`, as the diff does.");
            return Err(Code::InvalidArgument.error(advice));
        }
        Ok(())
    }

    fn with_reader(&self, view: &View, read: impl FnOnce(Reader) -> Answer) -> Answer {
        let redact = &|text: &str| self.redact(text);
        read(Reader { view, redact })
    }

    /// An existing file keeps its encoding.
    pub fn write(&self, path: &str, content: &str) -> Result<()> {
        let tree = &self.0.tree;
        let mut charset = Charset::UTF_8;
        if let Ok(bytes) = tree.read(path)
            && let Ok(existing) = Charset::of(&bytes)
        {
            charset = existing;
            let old = charset.decode(&bytes);
            if self.redact(&old) != old {
                return Err(Code::Forbidden.error(format!(
                    "`{path}` holds a key or a private value that a rewrite would lose. Edit parts \
                     of it instead"
                )));
            }
            if let Some(line) = content.lines().position(|line| line.contains('\u{fffd}'))
                && charset.encode(&old).ok() != Some(bytes)
            {
                return Err(Code::InvalidArgument.error(format!(
                    "`{path}` holds bytes that are not {}, which line {} would replace. Edit parts \
                     of it instead",
                    charset.name(),
                    line + 1
                )));
            }
        }
        self.change(path, || tree.write(path, &charset.encode(content)?))
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> Result<()> {
        self.change(path, || self.0.tree.edit(path, old, new))
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.change(path, || self.0.tree.delete(path))
    }

    pub fn diff(&self) -> String {
        self.redact(&role_diff(&self.0.changes()))
    }

    /// Lets `write` change one file, unless that file is protected or no diff could hold it.
    fn change<T>(&self, path: &str, write: impl FnOnce() -> Result<T>) -> Result<()> {
        let working = self.0;
        let real = working.tree.resolve(path)?.to_string_lossy().into_owned();
        if working.protection.covers(&real) || working.copy.hidden().contains(&real) {
            return Err(Code::Forbidden.error(format!(
                "`{path}` is protected: the task must be done without changing it"
            )));
        }
        write()?;
        working.copy.note_authored(&real);
        if !working.rescan()?.leaking.is_empty() {
            return Err(Code::Forbidden.error(format!("`{path}` was not written. {NO_VALUES}")));
        }
        let known = working.changes();
        if known.has(&real) {
            return Ok(());
        }
        let Some(Blob { bytes: written, .. }) = working.tree.inspect(&real)? else {
            return Ok(());
        };
        if working
            .copy
            .original(&real)?
            .is_some_and(|original| original.bytes == written)
        {
            return Ok(());
        }
        working.copy.reset(&known)?;
        Err(Code::Forbidden.error(format!(
            "`{path}` is ignored by git or is build output, so no change can hold it. It was not \
             written"
        )))
    }

    fn redact(&self, text: &str) -> String {
        self.0.values.redact(&self.0.settings.redact(text))
    }
}
