//! A role's access to the files of its copy. What it reads never holds the key.

use super::working_copy::WorkingCopy;
use crate::copy::Change;
use crate::diff::role_diff;
use crate::error::{Code, Result};
use crate::roles::{Entry, Hit};
use crate::workspace::{Blob, Charset, GrepQuery};

const MOST_LISTED: usize = 20_000;
const MOST_HITS: usize = 2000;

pub struct RoleFiles<'a>(pub &'a WorkingCopy);

impl RoleFiles<'_> {
    pub fn read(&self, path: &str) -> Result<String> {
        Ok(self.redact(&self.0.tree.read_text(path)?))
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
                    "`{path}` holds a key that a rewrite would lose. Edit parts of it instead"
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

    pub fn list(&self, path: &str, limit: u32) -> Result<Vec<Entry>> {
        let files = self.0.tree.files(path, MOST_LISTED.min(limit as usize))?;
        Ok(files
            .into_iter()
            .map(|(path, size)| Entry { path, size })
            .collect())
    }

    pub fn grep(&self, pattern: String, path: String, limit: u32) -> Result<Vec<Hit>> {
        let query = GrepQuery {
            path,
            max_results: MOST_HITS.min(limit as usize),
            ..GrepQuery::new(pattern)
        };
        let mut hits = Vec::new();
        for hit in self.0.tree.grep(&query)?.hits {
            hits.push(Hit {
                line_number: hit.line_number as u32,
                line: self.redact(hit.line()),
                path: hit.path,
            });
        }
        Ok(hits)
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
        working.rescan()?;
        let known = working.changes();
        if Change::find(&known, &real).is_some() {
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
        self.0.settings.redact(text)
    }
}
