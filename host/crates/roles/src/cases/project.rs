//! A case's private copy, held in memory.

use std::collections::BTreeSet;

use super::format::Files;
use crate::{Answer, Findings, Reader, Reply, SourceCall, WorkspaceCall};
use base::diff::{CONTEXT, deadline, unified};
use base::error::{Code, Result};
use base::workspace::{View, normalize};

#[derive(Default)]
pub struct Project {
    pub snapshot: Files,
    pub files: Files,
}

impl Project {
    pub fn new(snapshot: Files) -> Self {
        Self {
            files: snapshot.clone(),
            snapshot,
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
            reading => reader(&self.view()).workspace(reading),
        }
    }

    pub fn answer_source(&self, call: &SourceCall, findings: &mut Findings) -> Answer {
        match call {
            SourceCall::ReportFinding { finding } => {
                findings.add(&self.view(), finding).map(Reply::Done)
            }
            reading => reader(&self.view()).source(reading),
        }
    }

    pub fn diff(&self) -> String {
        let paths: BTreeSet<_> = self.snapshot.keys().chain(self.files.keys()).collect();
        let mut diff = String::new();
        for path in paths {
            if self.snapshot.get(path) == self.files.get(path) {
                continue;
            }
            let (old_name, old) = side(&self.snapshot, "a", path);
            let (new_name, new) = side(&self.files, "b", path);
            diff += &format!(
                "--- {old_name}\n+++ {new_name}\n{}",
                unified(old.as_bytes(), new.as_bytes(), CONTEXT, deadline())
            );
        }
        diff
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
