use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};
use similar::TextDiff;

use super::format::Files;
use crate::error::{Code, Result};
use crate::roles::{Answer, Entry, Hit, Import};

/// A case's private copy, held in memory.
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

    /// Answers an import that is about files.
    pub fn answer(&mut self, import: &Import) -> Answer {
        match import {
            Import::Read { path } => Ok(json!(self.read(path)?)),
            Import::Write { path, content } => self.write(path, content.clone()),
            Import::Edit { path, old, new } => {
                let content = self.read(path)?;
                if old.is_empty()
                    || content
                        .find(old)
                        .is_none_or(|first| content.rfind(old) != Some(first))
                {
                    return Err(Code::InvalidArgument
                        .error(format!("`old` must occur exactly once in {path}")));
                }
                self.write(path, content.replacen(old, new, 1))
            }
            Import::Delete { path } => {
                self.read(path)?;
                self.files.remove(&normalize(path)?);
                Ok(Value::Null)
            }
            Import::ListFiles { path, limit } => {
                let mut files = self.below(path)?;
                files.sort_by_key(|(path, _)| path.matches('/').count());
                let entry = |(path, content): (&String, &String)| Entry {
                    path: path.clone(),
                    size: content.len() as u64,
                };
                Ok(json!(
                    files
                        .into_iter()
                        .take(*limit as usize)
                        .map(entry)
                        .collect::<Vec<_>>()
                ))
            }
            Import::Grep {
                pattern,
                path,
                limit,
            } => {
                let pattern = Regex::new(pattern)
                    .map_err(|error| Code::InvalidArgument.error(error.to_string()))?;
                let hits = self.below(path)?.into_iter().flat_map(|(path, content)| {
                    let lines = content
                        .lines()
                        .zip(1..)
                        .filter(|(line, _)| pattern.is_match(line));
                    lines.map(|(line, line_number)| Hit {
                        path: path.clone(),
                        line_number,
                        line: line.into(),
                    })
                });
                Ok(json!(hits.take(*limit as usize).collect::<Vec<_>>()))
            }
            Import::Diff => Ok(json!(self.diff())),
            _ => Err(Code::Internal.error("this import is not about files")),
        }
    }

    pub fn diff(&self) -> String {
        let paths: BTreeSet<_> = self.snapshot.keys().chain(self.files.keys()).collect();
        let of_file = |path: &String| {
            let side = |files: &Files, prefix: &str| match files.get(path) {
                Some(content) => (format!("{prefix}/{path}"), content.clone()),
                None => ("/dev/null".into(), String::new()),
            };
            let ((old_name, old), (new_name, new)) =
                (side(&self.snapshot, "a"), side(&self.files, "b"));
            format!(
                "--- {old_name}\n+++ {new_name}\n{}",
                TextDiff::from_lines(&old, &new).unified_diff()
            )
        };
        paths
            .into_iter()
            .filter(|path| self.snapshot.get(*path) != self.files.get(*path))
            .map(of_file)
            .collect()
    }

    fn read(&self, path: &str) -> Result<&String> {
        self.files
            .get(&normalize(path)?)
            .ok_or_else(|| Code::NotFound.error(format!("there is no file {path}")))
    }

    fn write(&mut self, path: &str, content: String) -> Answer {
        self.files.insert(normalize(path)?, content);
        Ok(Value::Null)
    }

    fn below(&self, path: &str) -> Result<Vec<(&String, &String)>> {
        let place = normalize(path)?;
        Ok(self
            .files
            .iter()
            .filter(|(path, _)| std::path::Path::new(path).starts_with(&place))
            .collect())
    }
}

/// The form of a path that keys [`Files`].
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
