//! Which project a command is about.

use std::sync::Arc;

use super::terminal::Terminal;
use base::config::repository_top;
use base::error::Result;
use jobs::app::App;

/// The nearest folder with jobs, from the working directory up to the top of its repository. A root
/// that was named, or one with no jobs above it either, stays.
pub(super) fn nearest_with_jobs(app: Arc<App>) -> Result<Arc<App>> {
    let environment = &app.environment;
    if !environment.wants_client_root() || !app.jobs.exists() {
        return Ok(app);
    }
    let top = repository_top(&environment.directory);
    for folder in environment.directory.ancestors() {
        let candidate = app.sibling(environment.with_client_root(folder.to_owned()));
        if candidate.environment.root().is_err() {
            break;
        }
        if candidate.jobs.has_history()? || candidate.jobs.follow_renames()? {
            return Ok(candidate);
        }
        if Some(folder) == top {
            break;
        }
    }
    Ok(app)
}

/// Work starts in the working directory. In a folder of a repository, that is more often a slip.
pub(super) fn note_a_new_subfolder(app: &App, terminal: Terminal) -> Result<()> {
    let folder = &app.environment.directory;
    if let Some(top) = repository_top(folder)
        && top != folder
        && app.environment.wants_client_root()
        && !(app.jobs.exists() && app.jobs.has_history()?)
    {
        terminal.note(format!(
            "The project is {} alone. For the whole repository and its tools, run this in {}.",
            folder.display(),
            top.display()
        ));
    }
    Ok(())
}
