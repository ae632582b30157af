//! The changes that installing and uninstalling make to one client's files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::broken::Broken;
use super::catalog::{Client, SERVER, Target};
use super::change::{self, ConfigEdit};
use super::launch::Launch;
use super::{guide, hook, json, toml};
use base::error::{Code, Error, Result};

/// Without this field, Codex asks before each call that is not read-only, and `codex exec` cancels it.
const APPROVAL: &str = "default_tools_approval_mode";

/// What is installed besides the server's entry.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub guide: bool,
    pub hook: bool,
    pub check_hook: bool,
    /// Whether Codex may call our tools without asking.
    pub approve: bool,
}

impl Target<'_> {
    pub fn install(self, launch: &Launch, extras: Extras) -> Result<Vec<ConfigEdit>> {
        // A broken file is reported below, with the entry to paste.
        let installed = self.installed().unwrap_or_default();
        let mut entry = self.entry(launch, installed.as_ref());
        if extras.approve {
            if self.client != Client::Codex {
                return Err(self.lacks("approval setting that `install` writes", "--approve"));
            }
            entry[APPROVAL] = "approve".into();
        }
        let mut changes = vec![self.add_entry(entry)?];
        if extras.guide {
            let file = self.guide_file().ok_or_else(|| {
                self.lacks(
                    "instruction file that applies here (most have one with --project)",
                    "--guide",
                )
            })?;
            changes.push(self.change(file, guide::add)?);
        }
        let mut hooks = Vec::new();
        for (is_wanted, own, flag) in [
            (extras.hook, hook::WAKING, "--hook"),
            (extras.check_hook, hook::CHECKING, "--check-hook"),
        ] {
            if is_wanted && self.hook_file().is_none() {
                return Err(self.lacks("hooks that glm-crew can use", flag));
            }
            hooks.extend(own.iter().filter(|_| is_wanted));
        }
        if let Some(file) = self.hook_file()
            && !hooks.is_empty()
        {
            changes.push(self.change(file, |source| hook::add(source, launch, &hooks))?);
        }
        changes.retain(ConfigEdit::matters);
        Ok(changes)
    }

    /// Whether the guide is there, in today's words.
    pub fn has_guide(self) -> bool {
        let added = self.guide_file().map(|file| self.change(file, guide::add));
        matches!(added, Some(Ok(change)) if !change.matters())
    }

    /// Whether this is Codex, and the user has not yet said how it approves our tools.
    pub fn lacks_approval(self) -> bool {
        let installed = self.installed().unwrap_or_default();
        self.client == Client::Codex && installed.is_none_or(|entry| entry.get(APPROVAL).is_none())
    }

    pub fn has_hook(self, launch: &Launch) -> bool {
        let hooks = Vec::from_iter(hook::WAKING);
        let add = |file| self.change(file, |source| hook::add(source, launch, &hooks));
        matches!(self.hook_file().map(add), Some(Ok(change)) if !change.matters())
    }

    pub fn uninstall(self) -> Result<Vec<ConfigEdit>> {
        let remove = if self.client == Client::Codex {
            toml::remove
        } else {
            json::remove
        };
        let mut changes = vec![self.change(self.config_file(), |source| {
            remove(source, self.client.servers_key())
        })?];
        let mut seen = HashSet::new();
        for file in self.guide_files() {
            let has_guide = change::inspect(&file, |source| Ok(guide::is_in(source)));
            // `CLAUDE.md` is often a link to `AGENTS.md`.
            if has_guide == Ok(true)
                && !self.shares_guide(&file)
                && seen.insert(file.canonicalize()?)
            {
                changes.push(self.change(file, guide::remove)?);
            }
        }
        if let Some(file) = self.hook_file() {
            changes.push(self.change(file, hook::remove)?);
        }
        changes.retain(ConfigEdit::matters);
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

    fn add_entry(self, entry: Value) -> Result<ConfigEdit> {
        let key = self.client.servers_key();
        let add = if self.client == Client::Codex {
            toml::add
        } else {
            json::add
        };
        let change = match self.change(self.config_file(), |source| add(source, key, &entry)) {
            Ok(change) => change,
            Err(error) => {
                return Err(error.code.error(format!(
                    "{}. Nothing was changed. Repair the file and try again, or add this to it \
                     yourself:\n\n{}",
                    error.message,
                    self.snippet(&entry)
                )));
            }
        };
        if let Some(old) = self.installed()?
            && ["url", "httpUrl", "serverUrl"]
                .iter()
                .any(|field| old.get(field).is_some())
        {
            return Err(Code::Conflict.error(format!(
                "{} already reaches {SERVER} over HTTP. To replace that entry, run \
                 `glm-crew uninstall {}` first",
                change.path.display(),
                self.arguments()
            )));
        }
        Ok(change)
    }

    /// A file that holds only our entry, for the user to copy from.
    fn snippet(self, entry: &Value) -> String {
        let key = self.client.servers_key();
        if self.client == Client::Codex {
            return toml::add("", key, entry).unwrap_or_default();
        }
        format!("{:#}", json!({key: {SERVER: entry}}))
    }

    /// How `install` and `uninstall` name this target.
    pub fn arguments(self) -> String {
        match self.project {
            Some(_) => format!("{} --project", self.client),
            None => self.client.to_string(),
        }
    }

    fn change(
        self,
        path: PathBuf,
        edit: impl FnOnce(&str) -> Result<String, Broken>,
    ) -> Result<ConfigEdit> {
        // A cloned repository's link must not steer a write to one of the user's other files.
        if let Some(root) = self.project
            && path.starts_with(root)
        {
            let real = path.ancestors().find_map(|part| part.canonicalize().ok());
            if !real.is_some_and(|real| real.starts_with(root)) {
                return Err(
                    Code::Forbidden.error(format!("{} links out of the project", path.display()))
                );
            }
        }
        ConfigEdit::plan(path, edit)
    }

    /// Several clients read the same `AGENTS.md`.
    fn shares_guide(self, file: &Path) -> bool {
        Client::value_variants().iter().any(|&client| {
            let other = Self { client, ..self };
            client != self.client
                && matches!(other.installed(), Ok(Some(_)))
                && other.guide_file().as_deref() == Some(file)
        })
    }

    fn lacks(self, what: &str, flag: &str) -> Error {
        Code::InvalidArgument.error(format!("{} has no {what}. Leave out {flag}", self.client))
    }
}
