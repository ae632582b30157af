//! What a delegated job is to do where its call does not say.

use super::commands::Commands;
use crate::endpoints::Endpoints;
use crate::spec::{Delegation, PinnedRole};
use base::config::{Check, Settings, repository_top};
use base::error::Result;
use base::workspace::globs::{below, globs, protected_in};

/// The usual way to have `role` edit this project.
pub fn usual(
    settings: &Settings,
    role: PinnedRole,
    verify: Option<String>,
    protect: Vec<String>,
) -> Result<Delegation> {
    let protect: Vec<String> = protect
        .iter()
        .map(|glob| below(&settings.directory, glob).into())
        .collect();
    // A bad glob is refused now, before anything is spent.
    protected_in(&settings.directory, &protect)?;
    for check in &settings.delegate.checks {
        globs(&check.paths)?;
        globs(&check.except)?;
    }
    let Commands { verify, checks } = Commands::of(settings, verify);
    Ok(Delegation {
        role,
        members: Vec::new(),
        dispatch: None,
        review_cycles: 1,
        max_attempts: 3,
        surroundings: Some(surroundings(settings, &checks)),
        verify,
        checks,
        protect,
        apply: false,
        earlier_tasks: Vec::new(),
        endpoints: Endpoints::of(settings),
        grading: Default::default(),
        examiner: None,
        judge: None,
        ladder: None,
        may_ask: false,
        briefing: None,
        replay: None,
        context: None,
        plan: None,
        step: None,
    })
}

/// What a role's commands have and lack, a fact on each line.
fn surroundings(settings: &Settings, checks: &[Check]) -> String {
    let (delegate, project) = (&settings.delegate, &settings.project);
    let mut facts = vec![
        format!(
            "Commands run in {}. $TMPDIR lasts from one to the next; processes do not.",
            sandbox::shell()
        ),
        "Secret files such as .env are left out, and so is most of what git ignores.".to_owned(),
    ];
    if repository_top(&settings.directory).is_some() {
        facts.push("git has one commit, of the project before your work, and no history.".into());
    }
    facts.push(match (delegate.setup(), project.network || project.setup_network) {
        (Some(_), true) => "To add a dependency, edit the manifest. It is installed before your next command; do not install it yourself.",
        _ => "What a command installs is thrown away after it, so use the packages that are there.",
    }.to_owned());
    if !project.network {
        facts.push("There is no network but loopback.".to_owned());
    }
    for service in &delegate.services {
        facts.push(format!(
            "`{}` is started afresh beside each command.",
            service.command
        ));
    }
    for check in checks {
        let folder = check
            .cwd
            .as_ref()
            .map_or(".".into(), |folder| folder.to_string_lossy());
        let paths = check.paths.join(", ");
        facts.push(format!(
            "A change in {paths} is checked by `{}` in {folder}.",
            check.command
        ));
    }
    facts.join("\n")
}
