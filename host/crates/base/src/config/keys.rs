//! Where keys are read from, and which variables must therefore be kept from commands.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use parking_lot::Mutex;

use super::disk::settings_text;
use super::secret::Secret;
use super::variables::variable;
use crate::error::{Context, Result};

/// The names that the default endpoint's key is read under, in order.
pub const KEY_VARIABLES: [&str; 3] = ["ZAI_API_KEY", "ZHIPU_API_KEY", "GLM_API_KEY"];

/// Each `key_env` that this process has seen. The environment belongs to the whole process, and a
/// variable still holds its key after its provider is taken out of the settings.
static PROVIDER_VARIABLES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The variables that may hold a key.
pub fn key_variables() -> Vec<String> {
    let mut names: Vec<String> = KEY_VARIABLES.map(String::from).into();
    for name in PROVIDER_VARIABLES.lock().iter() {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    names
}

pub(super) fn note_key_variable(name: &str) {
    PROVIDER_VARIABLES.lock().insert(name.to_owned());
}

/// The key in the first of `variables` that is set, or else in `file`, and where it was found.
pub(super) fn read(variables: &[&str], file: &Path) -> Result<(Option<Secret>, String)> {
    for name in variables {
        if let Some(key) = variable(name) {
            return Ok((Some(Secret(key)), (*name).to_owned()));
        }
    }
    let source = file.display().to_string();
    let bytes = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        outcome => outcome.context(format!("cannot read {source}"))?,
    };
    let key = settings_text(file, &bytes)?.trim().to_owned();
    Ok(((!key.is_empty()).then_some(Secret(key)), source))
}
