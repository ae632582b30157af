//! Role tests: a case answers every import of a role from a script, so no model, key or sandbox takes part.

mod check;
mod format;
mod project;
mod record;
mod scripted;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use check::Mismatch;
pub use format::Case;
use scripted::ScriptedImports;

use crate::{Attachment, Conditions, Role, Task};
use base::config::{Limits, parse_toml, read_file};
use base::error::{Code, Context, Result};
use base::text;

const LARGEST_FILE_MIB: u32 = 16;

/// The given files, and the `.toml` files directly inside the given folders. Finding none is an error.
pub fn find(places: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for place in places {
        if place.is_file() {
            found.push(place.clone());
            continue;
        }
        let is_case = |path: &PathBuf| {
            let hidden = path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            !hidden
                && path
                    .extension()
                    .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        };
        let advice = format!(
            "no cases found in {}. Name a folder of .toml cases, or one of them",
            place.display()
        );
        let entries = fs::read_dir(place).context(&advice)?;
        let mut cases: Vec<_> = entries
            .flatten()
            .map(|entry| entry.path())
            .filter(is_case)
            .collect();
        if cases.is_empty() {
            return Err(Code::NotFound.error(advice));
        }
        cases.sort();
        found.extend(cases);
    }
    Ok(found)
}

impl Case {
    pub fn read(path: &Path) -> Result<Self> {
        let refuse =
            |cause: &str| Code::InvalidArgument.error(format!("{} {cause}", path.display()));
        let bytes = read_file(path, LARGEST_FILE_MIB).context(path.display())?;
        let case: Self = parse_toml(path, text::utf8(&bytes).context(path.display())?)?;
        if case.replies.is_empty() && case.expect == Default::default() {
            return Err(refuse("checks nothing. Give it [[replies]] or [expect]"));
        }
        Ok(case)
    }

    /// Runs the role, and returns every way in which it departed from the case.
    pub async fn run(self, role: &Role, limits: Limits) -> Vec<Mismatch> {
        let mut task = self.task(role);
        let follow_ups = self.follow_ups.clone();
        let imports = Arc::new(ScriptedImports::new(self));
        let conditions = Conditions {
            limits,
            ..Conditions::default()
        };
        let mut result = role.component.run(&task, imports.clone(), conditions).await;
        for text in follow_ups {
            let Ok(outcome) = result else { break };
            task = Task {
                text,
                state: outcome.state,
                files: Vec::new(),
                ..task
            };
            result = role.component.run(&task, imports.clone(), conditions).await;
        }
        imports.mismatches(&result)
    }

    fn is_delegated(&self) -> bool {
        self.project.is_some() && !self.read_only
    }

    fn task(&self, role: &Role) -> Task {
        let attach = |(path, content): (&String, &String)| Attachment {
            path: path.clone(),
            content: content.clone(),
        };
        let defaults = Task::new(self.task.clone());
        Task {
            files: self.files.iter().map(attach).collect(),
            delegated: self.is_delegated(),
            review_cycles: self.review_cycles,
            max_attempts: self
                .max_attempts
                .unwrap_or(if self.is_delegated() { 3 } else { 0 }),
            level: self.level.clone().unwrap_or(defaults.level.clone()),
            standards: self.standards.clone(),
            prompt: if role.prompt.is_empty() {
                &self.prompt
            } else {
                &role.prompt
            }
            .clone(),
            state: self.state.clone().map(String::into_bytes),
            extras: self.extras.clone().into_iter().collect(),
            ..defaults
        }
    }
}
