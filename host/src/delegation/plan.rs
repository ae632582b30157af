//! What a delegated job is to do where its call does not say.

use crate::config::Settings;
use crate::error::Result;
use crate::evidence::obvious_command;
use crate::jobs::spec::{Edit, PinnedRole};
use crate::workspace::globs::{below, globs, protected_in};

/// The usual way to have `role` edit this project.
pub fn plan(
    settings: &Settings,
    role: PinnedRole,
    verify: Option<String>,
    protect: Vec<String>,
) -> Result<Edit> {
    let protect: Vec<String> = protect
        .iter()
        .map(|glob| below(&settings.directory, glob).into())
        .collect();
    // A bad glob is refused now, before anything is spent.
    protected_in(&settings.directory, &protect)?;
    for check in &settings.delegate.checks {
        globs(&check.paths)?;
    }
    Ok(Edit {
        role,
        members: Vec::new(),
        dispatch: None,
        review_cycles: 1,
        max_attempts: 3,
        verify: verify_command(settings, verify),
        checks: settings.delegate.checks.clone(),
        protect,
        apply: false,
        continues: None,
        endpoint: settings.endpoint(),
        grading: None,
        examiner: None,
    })
}

/// The call's command, or else the settings', or else the obvious one.
fn verify_command(settings: &Settings, from_call: Option<String>) -> Option<String> {
    for command in [from_call, settings.delegate.verify.clone()]
        .into_iter()
        .flatten()
    {
        if !command.trim().is_empty() {
            return Some(command);
        }
    }
    // A monorepo's checks say how it is tested better than a guess at its root does.
    if !settings.delegate.checks.is_empty() {
        return None;
    }
    obvious_command(&settings.directory)
}
