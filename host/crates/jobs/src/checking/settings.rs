//! Keeps a branch from choosing the settings and the roles by which it is checked.

use crate::comparison::{Comparison, Target};
use base::config::{PROJECT_FOLDER, settings_text};
use base::error::Result;
use sandbox::copy::stored_contents;
use sandbox::git::Git;

/// The project's own settings at the start of the change, if its staged files or its checked-out
/// commits touch the folder of settings and roles. Otherwise those in the working tree are the user's.
pub fn settings_before(git: &Git, comparison: &Comparison) -> Result<Option<String>> {
    let differences = match (&comparison.target, comparison.last_checked_out(git)) {
        (Target::Index, _) => git.differences(&comparison.sides())?,
        (_, Some(checked_out)) => git.differences(&[&comparison.base, &checked_out])?,
        (_, None) => return Ok(None),
    };
    // Some file systems ignore letter case.
    let is_of_folder = |path: &str| {
        let top = path.split('/').next().unwrap_or(path);
        top.eq_ignore_ascii_case(PROJECT_FOLDER)
    };
    if !differences.iter().any(|it| is_of_folder(&it.path)) {
        return Ok(None);
    }
    let path = format!("{PROJECT_FOLDER}/config.toml");
    let entries = git.entries(&comparison.base)?;
    let file = stored_contents(git, entries.get(&path).into_iter())?
        .pop()
        .flatten();
    let bytes = file.map(|blob| blob.bytes).unwrap_or_default();
    Ok(Some(settings_text(path.as_ref(), &bytes)?.to_owned()))
}
