//! A case's private copy, held in memory.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;
use similar::TextDiff;

use super::format::Files;
use crate::error::{Code, Result};
use crate::roles::{Answer, Entry, Hit, Reply, WorkspaceCall};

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
            WorkspaceCall::Read { path } => Ok(Reply::Text(self.read(path)?.clone())),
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
            WorkspaceCall::ListFiles { path, limit } => self.list(path, *limit as usize),
            WorkspaceCall::Grep {
                pattern,
                path,
                limit,
            } => self.grep(pattern, path, *limit as usize),
            WorkspaceCall::Diff => Ok(Reply::Text(self.diff())),
            WorkspaceCall::Run { .. } | WorkspaceCall::Baseline | WorkspaceCall::Verify => {
                Err(Code::Internal.error("this call is not about files"))
            }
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
                TextDiff::from_lines(old, new).unified_diff()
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

    fn list(&self, folder: &str, limit: usize) -> Answer {
        let mut entries = Vec::new();
        for (path, content) in self.below(folder)? {
            entries.push(Entry {
                path: path.clone(),
                size: content.len() as u64,
            });
        }
        entries.sort_by_key(|entry| entry.path.matches('/').count());
        entries.truncate(limit);
        Ok(Reply::Entries(entries))
    }

    fn grep(&self, pattern: &str, folder: &str, limit: usize) -> Answer {
        let pattern =
            Regex::new(pattern).map_err(|error| Code::InvalidArgument.error(error.to_string()))?;
        let mut hits = Vec::new();
        for (path, content) in self.below(folder)? {
            for (line, line_number) in content.lines().zip(1..) {
                if hits.len() < limit && pattern.is_match(line) {
                    hits.push(Hit {
                        path: path.clone(),
                        line_number,
                        line: line.into(),
                    });
                }
            }
        }
        Ok(Reply::Hits(hits))
    }

    fn below(&self, folder: &str) -> Result<Vec<(&String, &String)>> {
        let folder = normalize(folder)?;
        Ok(self
            .files
            .iter()
            .filter(|(path, _)| Path::new(path).starts_with(&folder))
            .collect())
    }
}

/// A file's name in a diff's header, and its content.
fn side<'a>(files: &'a Files, prefix: &str, path: &str) -> (String, &'a str) {
    match files.get(path) {
        Some(content) => (format!("{prefix}/{path}"), content),
        None => ("/dev/null".into(), ""),
    }
}

/// The form of a path that is the key of [`Files`].
pub fn normalize(path: &str) -> Result<String> {
    let parts: Vec<_> = path
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    if path.starts_with('/') || parts.contains(&"..") {
        return Err(Code::Forbidden.error(format!("{path} is outside the project")));
    }
    Ok(parts.join("/"))
}
