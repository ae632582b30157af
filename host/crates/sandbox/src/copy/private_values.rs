//! The values of the `env_file` that must reach no request and no diff.
//!
//! A value that the project's own source holds is no secret. Blanking it out would only garble what
//! a model reads, and then what it writes.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::privacy::tree_for_models;
use crate::git::Git;
use crate::{Redactor, occurrences};
use base::Change;
use base::config::{Settings, Stamp};
use base::error::{Code, Result};
use base::workspace::{Blob, GrepQuery, Workspace};

/// By project and `env_file`, with the version of that file.
type Known = HashMap<(PathBuf, PathBuf), (Stamp, Arc<PrivateValues>)>;

#[derive(Default)]
pub struct PrivateValues {
    private: Redactor,
    /// The variable of each value.
    names: BTreeMap<String, String>,
    /// The other values that look like secrets, which the source holds too.
    pub(super) in_source: Vec<String>,
}

impl PrivateValues {
    /// This blocks when the file is new or has changed.
    pub fn of(settings: &Settings) -> Result<Arc<Self>> {
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        let Some(path) = settings.env_file() else {
            return Ok(Arc::default());
        };
        let Some(stamp) = Stamp::of(&path) else {
            return Ok(Arc::default());
        };
        let key = (settings.directory.clone(), path);
        if let Some((known_stamp, values)) = KNOWN.lock().get(&key)
            && *known_stamp == stamp
        {
            return Ok(values.clone());
        }

        let names = crate::secret_values(&key.1)?;
        let mut private: Vec<String> = names.keys().cloned().collect();
        // Where the source cannot be searched, every value stays private.
        let in_source = found_in_source(settings, &private).unwrap_or_default();
        private.retain(|value| !in_source.contains(value));
        let values = Arc::new(Self {
            private: Redactor::new(private),
            names,
            in_source,
        });
        KNOWN.lock().insert(key, (stamp, values.clone()));
        Ok(values)
    }

    pub fn is_empty(&self) -> bool {
        self.private.values().is_empty()
    }

    pub fn redact(&self, text: &str) -> String {
        self.private.redact(text.as_bytes())
    }

    /// Refuses what a caller says to a model if it holds a value. With a gap in its place, the
    /// model would do something else than it was asked.
    pub fn require_absent(&self, what: &str, text: &str) -> Result<()> {
        let mut values = self.private.values().iter();
        let found = values.find(|value| occurrences(value, text).next().is_some());
        let Some(name) = found.and_then(|value| self.names.get(value)) else {
            return Ok(());
        };
        Err(Code::InvalidArgument.error(format!(
            "{what} holds the value of `{name}` from the `env_file`, which no request may hold. \
             Name the variable instead, or move it to `[delegate] env` if it is not secret"
        )))
    }

    /// The paths among `changes` that gain a value. One that only moves between files is not gained.
    pub fn leaking(&self, changes: &[Change]) -> Vec<String> {
        let mut paths = Vec::new();
        for value in self.private.values() {
            let mut balance = 0;
            let mut gaining = Vec::new();
            for change in changes {
                let gain = count(value, &change.path, &change.after)
                    - count(value, &change.path, &change.before);
                balance += gain;
                if gain > 0 {
                    gaining.push(change.path.clone());
                }
            }
            if balance > 0 {
                paths.extend(gaining);
            }
        }
        paths.sort();
        paths.dedup();
        paths
    }
}

/// How often a file holds the value, in its name or its content.
fn count(value: &str, path: &str, file: &Option<Blob>) -> i64 {
    let Some(file) = file else {
        return 0;
    };
    let in_content = occurrences(value, &String::from_utf8_lossy(&file.bytes)).count();
    (in_content + occurrences(value, path).count()) as i64
}

/// Only what is committed counts, since a password may be pasted into a file for a moment. A project
/// without a commit has only its files to go by.
fn found_in_source(settings: &Settings, values: &[String]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    if values.is_empty() {
        return Ok(found);
    }
    let git = Git::of(settings.root()?).ok();
    if let Some(mut uses) = git.and_then(|git| git.committed_uses(values)) {
        let tree = Workspace::project(settings)?;
        uses.retain(|(path, _)| tree.admit(path).is_ok());
        for value in values {
            // Of two values that overlap, git reports the longer.
            if uses.iter().any(|(_, text)| text.contains(value)) {
                found.push(value.clone());
            }
        }
        return Ok(found);
    }
    let tree = tree_for_models(settings, &[])?;
    for value in values {
        let search = tree.grep(&GrepQuery {
            max_results: 1,
            ..GrepQuery::new(regex::escape(value))
        });
        if search.is_ok_and(|result| !result.hits.is_empty()) {
            found.push(value.clone());
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_leaks_if_it_gains_a_value_that_no_other_loses() {
        let values = PrivateValues {
            private: Redactor::new(["hunter2".into()]),
            ..PrivateValues::default()
        };
        let edited = Change::of("edited", "hunter2 a", "hunter2 b");
        let moved = [
            Change::of("old", "hunter2", "-"),
            Change::of("new", "-", "hunter2"),
        ];
        assert!(values.leaking(&moved).is_empty());
        let changes = [
            edited,
            Change::of("dump", "a", "a=hunter2"),
            Change::of("hunter2.log", "-", "a"),
        ];
        assert_eq!(values.leaking(&changes), ["dump", "hunter2.log"]);
    }
}
