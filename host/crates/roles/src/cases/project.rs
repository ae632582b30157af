//! A case's private copy, held in memory.

use std::collections::{BTreeMap, BTreeSet};

use super::format::Files;
use crate::{Answer, Findings, Reader, Reply, SourceCall, WorkspaceCall, savepoints};
use base::diff::{CONTEXT, deadline, unified};
use base::error::{Code, Result};
use base::workspace::{View, normalize};

#[derive(Default)]
pub struct Project {
    pub snapshot: Files,
    pub files: Files,
    /// Each has only the files that differed from the snapshot, which grows while a case is recorded.
    saved: Vec<BTreeMap<String, Option<String>>>,
}

impl Project {
    pub fn new(snapshot: Files) -> Self {
        Self {
            files: snapshot.clone(),
            snapshot,
            saved: Vec::new(),
        }
    }

    /// Answers a call that is about files.
    pub fn answer(&mut self, call: &WorkspaceCall) -> Answer {
        match call {
            WorkspaceCall::Write { path, content } => self.write(path, content.clone()),
            WorkspaceCall::Edit { path, old, new } => {
                let content = self.read(path)?;
                let first = content.find(old);
                if old.is_empty() || first.is_none() || first != content.rfind(old) {
                    return Err(Code::InvalidArgument
                        .error(format!("`old` must occur exactly once in {path}")));
                }
                self.write(path, content.replacen(old, new, 1))
            }
            WorkspaceCall::Delete { path } => {
                self.read(path)?;
                self.files.remove(&normalize(path)?);
                Ok(Reply::DONE)
            }
            WorkspaceCall::Diff => Ok(Reply::Text(self.diff())),
            WorkspaceCall::Save => self.save(),
            WorkspaceCall::Restore { savepoint } => self.restore(*savepoint),
            reading => reader(&self.view()).workspace(reading),
        }
    }

    pub fn answer_source(&self, call: &SourceCall, findings: &mut Findings) -> Answer {
        match call {
            SourceCall::ReportFinding { finding } => {
                findings.deleted.clear();
                for (path, content) in &self.snapshot {
                    if !self.files.contains_key(path) {
                        findings
                            .deleted
                            .insert(path.clone(), content.lines().count());
                    }
                }
                findings.add(&self.view(), finding).map(Reply::Done)
            }
            reading => reader(&self.view()).source(reading),
        }
    }

    pub fn diff(&self) -> String {
        let mut diff = String::new();
        for path in self.changed_paths() {
            let (old_name, old) = side(&self.snapshot, "a", path);
            let (new_name, new) = side(&self.files, "b", path);
            diff += &format!(
                "--- {old_name}\n+++ {new_name}\n{}",
                unified(old.as_bytes(), new.as_bytes(), CONTEXT, deadline())
            );
        }
        diff
    }

    fn changed_paths(&self) -> BTreeSet<&String> {
        let paths = self.snapshot.keys().chain(self.files.keys());
        let is_changed = |path: &&String| self.snapshot.get(*path) != self.files.get(*path);
        paths.filter(is_changed).collect()
    }

    fn save(&mut self) -> Answer {
        let number = savepoints::next(self.saved.len() as u32)?;
        let mut changes = BTreeMap::new();
        for path in self.changed_paths() {
            changes.insert(path.clone(), self.files.get(path).cloned());
        }
        self.saved.push(changes);
        Ok(Reply::Number(number))
    }

    fn restore(&mut self, number: u32) -> Answer {
        savepoints::require(number, self.saved.len() as u32)?;
        self.files = self.snapshot.clone();
        for (path, content) in self.saved[number as usize - 1].clone() {
            match content {
                Some(content) => self.files.insert(path, content),
                None => self.files.remove(&path),
            };
        }
        Ok(Reply::DONE)
    }

    fn read(&self, path: &str) -> Result<&String> {
        let content = self.files.get(&normalize(path)?);
        content.ok_or_else(|| Code::NotFound.error(format!("there is no file {path}")))
    }

    fn write(&mut self, path: &str, content: String) -> Answer {
        self.files.insert(normalize(path)?, content);
        Ok(Reply::DONE)
    }

    fn view(&self) -> View {
        let files = self.files.iter();
        View::in_memory(files.map(|(path, content)| (path.as_str(), content.as_str())))
    }
}

fn reader(view: &View) -> Reader<'_> {
    Reader {
        view,
        redact: &str::to_owned,
    }
}

/// A file's name in a diff's header, and its content.
fn side<'a>(files: &'a Files, prefix: &str, path: &str) -> (String, &'a str) {
    match files.get(path) {
        Some(content) => (format!("{prefix}/{path}"), content),
        None => ("/dev/null".into(), ""),
    }
}
