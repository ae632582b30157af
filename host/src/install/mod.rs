//! Adding glm-crew to the configuration of MCP clients, and taking it out again.
//!
//! Nothing is written here: each operation gives a list of [`Change`]s, so that one broken file stops all of them.

mod catalog;
mod change;
mod guide;
mod hook;
mod json;
mod toml;

use std::path::{Path, PathBuf};

pub use catalog::{Client, Launch, gives_up_early};
pub use change::Change;
use clap::ValueEnum;
pub use guide::GUIDE;
use serde_json::{Value, json};

use crate::error::{Code, Result};

/// The name of our entry among a client's servers.
const SERVER: &str = "glm-crew";

/// One client's files, for the user or for one project.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub client: Client,
    /// The user's home folder.
    pub user: &'a Path,
    pub project: Option<&'a Path>,
}

/// What is installed besides the server's entry.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub guide: bool,
    pub hook: bool,
}

impl Target<'_> {
    pub fn install(self, launch: &Launch, extras: Extras) -> Result<Vec<Change>> {
        let mut changes = vec![self.add_entry(self.entry(launch))?];
        if extras.guide {
            let file = self.guide_file().ok_or_else(|| {
                self.lacks(
                    "instruction file that applies here (most have one with --project)",
                    "--guide",
                )
            })?;
            changes.push(self.change(file, guide::add)?);
        }
        if extras.hook {
            let file = self
                .hook_file()
                .ok_or_else(|| self.lacks("hook that wakes the lead", "--hook"))?;
            changes.push(self.change(file, |source| hook::add(source, launch))?);
        }
        changes.retain(Change::matters);
        Ok(changes)
    }

    pub fn uninstall(self) -> Result<Vec<Change>> {
        let remove = if self.client == Client::Codex {
            toml::remove
        } else {
            json::remove
        };
        let mut changes = vec![self.change(self.config_file(), |source| {
            remove(source, self.client.servers_key())
        })?];
        if let Some(file) = self.guide_file().filter(|_| !self.shares_guide()) {
            changes.push(self.change(file, guide::remove)?);
        }
        if let Some(file) = self.hook_file() {
            changes.push(self.change(file, hook::remove)?);
        }
        changes.retain(Change::matters);
        Ok(changes)
    }

    /// Our entry as the client's file has it now.
    pub fn installed(self) -> Result<Option<Value>> {
        let parse = if self.client == Client::Codex {
            toml::parse
        } else {
            json::parse
        };
        let config = change::inspect(&self.config_file(), parse)?;
        Ok(config[self.client.servers_key()].get(SERVER).cloned())
    }

    fn add_entry(self, entry: Value) -> Result<Change> {
        let key = self.client.servers_key();
        let add = if self.client == Client::Codex {
            toml::add
        } else {
            json::add
        };
        let change = self.change(self.config_file(), |source| add(source, key, &entry)).map_err(|error| {
            let snippet = match self.client {
                Client::Codex => toml::add("", key, &entry).unwrap_or_default(),
                _ => format!("{:#}", json!({key: {SERVER: entry}})),
            };
            error.code.error(format!(
                "{}. Nothing was changed. Repair the file and try again, or add this to it yourself:\n\n{snippet}",
                error.message
            ))
        })?;
        let is_remote = |old: Value| {
            ["url", "httpUrl", "serverUrl"]
                .iter()
                .any(|field| old.get(field).is_some())
        };
        if self.installed()?.is_some_and(is_remote) {
            return Err(Code::Conflict.error(format!(
                "{} already reaches {SERVER} over HTTP. To replace that entry, run `glm-crew uninstall {}` first",
                change.path.display(),
                self.arguments()
            )));
        }
        Ok(change)
    }

    /// How `install` and `uninstall` name this target.
    pub fn arguments(self) -> String {
        format!(
            "{}{}",
            self.client,
            if self.project.is_some() {
                " --project"
            } else {
                ""
            }
        )
    }

    fn change(
        self,
        path: PathBuf,
        edit: impl FnOnce(&str) -> Result<String, Broken>,
    ) -> Result<Change> {
        // A cloned repository's link must not steer a write to one of the user's other files.
        if let Some(root) = self.project.filter(|root| path.starts_with(root)) {
            let real = path.ancestors().find_map(|part| part.canonicalize().ok());
            if !real.is_some_and(|real| real.starts_with(root)) {
                return Err(
                    Code::Forbidden.error(format!("{} links out of the project", path.display()))
                );
            }
        }
        Change::plan(path, edit)
    }

    /// Several clients read the same `AGENTS.md`.
    fn shares_guide(self) -> bool {
        let others = Client::value_variants()
            .iter()
            .filter(|client| **client != self.client);
        others.map(|&client| Self { client, ..self }).any(|other| {
            other.guide_file() == self.guide_file() && matches!(other.installed(), Ok(Some(_)))
        })
    }

    fn lacks(self, what: &str, flag: &str) -> crate::error::Error {
        Code::InvalidArgument.error(format!("{} has no {what}. Leave out {flag}", self.client))
    }
}

/// Why a file's text cannot be edited.
#[derive(Debug)]
struct Broken {
    line: Option<usize>,
    cause: String,
}

impl Broken {
    fn at(source: &str, offset: usize, cause: impl ToString) -> Self {
        let line = source
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        Self {
            line: Some(line),
            cause: cause.to_string(),
        }
    }

    fn shape(what: &str, expected: &str) -> Self {
        Self {
            line: None,
            cause: format!("{what} is not {expected}"),
        }
    }
}
