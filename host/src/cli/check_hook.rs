//! The hooks that check Claude Code's own work: one notes the project as a turn begins, and the other
//! hands over the doubts when Claude is about to stop. They call no model.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use globset::GlobSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::check::{self, Diagnostic, Report};
use super::terminal::Terminal;
use crate::tools::crew::{self, Check, Submitted};
use base::config::{read_file, replace_file, repository_top};
use base::error::{Code, Result};
use base::text;
use evidence::Verdict;
use evidence::assessment::DoubtCode;
use jobs::app::App;
use jobs::checking::CheckedChange;
use jobs::comparison::{Comparison, repository};
use jobs::worker;
use languages::ecosystems::language_of;
use sandbox::git::Git;

const FOLDER: &str = "conversations";
const KEEP: Duration = Duration::from_secs(7 * 86_400);
const LONGEST_FEEDBACK: usize = 8000;

/// What the hooks remember of one conversation in one project.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    /// The commit that was checked out when the turn began.
    commit: Option<String>,
    /// A hash of each file that differed from it then, or when Claude last stopped.
    files: BTreeMap<String, String>,
    /// Hashes of what has been said and still holds.
    said: BTreeSet<String>,
}

pub(super) fn begin_turn(app: &App, event: &Value) -> Result<()> {
    let app = &*where_claude_works(app, event);
    let Some(git) = git_of(app) else {
        return Ok(());
    };
    let file = memory_file(app, event)?;
    let mut memory = Memory::read(&file);
    memory.commit = git.line(&["rev-parse", "--verify", "--quiet", "HEAD"]).ok();
    // What keeps the files from being read is reported when Claude stops.
    memory.files = changed_files(app, &git, "").unwrap_or_default();
    replace_file(&file, &serde_json::to_vec(&memory)?)?;
    forget_old(app)
}

/// Exit status 2 keeps Claude from stopping, and shows it standard error.
pub(super) async fn end_turn(app: &App, terminal: Terminal, event: &Value) -> Result<()> {
    let app = &*where_claude_works(app, event);
    let Some(git) = block_in_place(|| git_of(app)) else {
        return Ok(());
    };
    let file = memory_file(app, event)?;
    let mut memory = Memory::read(&file);
    let news = new_doubts(app, &git, &mut memory).await;
    // Claude can do nothing about what keeps the work from being checked.
    let obstacle = news.as_ref().err().map(|error| &error.message);
    if let Some(obstacle) = obstacle.filter(|it| memory.said.insert(text::sha256(it))) {
        tell_user(terminal, &format!("could not check the work: {obstacle}"));
    }
    replace_file(&file, &serde_json::to_vec(&memory)?)?;
    let news = news.unwrap_or_default();
    let Some(first) = news.first() else {
        return Ok(());
    };
    // Claude is already going on because of a hook, and must not be kept going for ever.
    if event["stop_hook_active"] == true {
        let doubt = &first.message;
        tell_user(
            terminal,
            &format!("still has doubts: {doubt}. See `glm-crew check`"),
        );
        return Ok(());
    }
    console::set_colors_enabled(false);
    terminal.note(format!(
        "glm-crew has tested your change, and has doubts. Mend those that are right. If one is not, \
         such as for a refactoring or a test that was meant to change, tell the user why. You will \
         not be asked again.\n\n{}",
        text::head(&check::diagnostics(&news, "warning"), LONGEST_FEEDBACK)
    ));
    std::process::exit(2)
}

fn tell_user(terminal: Terminal, what: &str) {
    terminal.print(json!({"systemMessage": format!("glm-crew {what}")}));
}

/// Claude may have moved to a worktree, whose `.git` is a file.
fn where_claude_works(app: &App, event: &Value) -> Arc<App> {
    let project = &app.environment.directory;
    let top = event["cwd"]
        .as_str()
        .and_then(|cwd| repository_top(Path::new(cwd)));
    let is_other_tree =
        |top: &&Path| top.join(".git").is_file() && Some(*top) != repository_top(project);
    let root = top.filter(is_other_tree).unwrap_or(project);
    app.sibling(app.environment.with_client_root(root.to_owned()))
}

async fn new_doubts(app: &App, git: &Git, memory: &mut Memory) -> Result<Vec<Diagnostic>> {
    let base = block_in_place(|| memory.base(git)).unwrap_or_default();
    let files = block_in_place(|| changed_files(app, git, &base))?;
    let before = std::mem::replace(&mut memory.files, files);
    let mut own: Vec<String> = memory.files.keys().cloned().collect();
    own.retain(|path| before.get(path) != memory.files.get(path));
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let check = Check {
        diff: Some(base),
        offline: true,
        ..Check::default()
    };
    let Submitted::Job(id) = check.submit(app).await? else {
        return Ok(Vec::new());
    };
    // Progress would reach Claude together with the doubts.
    let job = check::wait(app, Terminal { json: true }, id, None).await?;
    crew::collect(app, &job, None)?;
    if let Some(error) = job.error {
        return Err(error);
    }
    let report = Report::of(app, &worker::view(&app.jobs, job)?)?;
    let doubts = report.map(|it| it.diagnostics).unwrap_or_default();
    if let Some(obstacle) = doubts.first()
        && !doubts.iter().any(|doubt| doubt.is_of_change)
    {
        return Err(Code::VerifyUnavailable.error(obstacle.message.clone()));
    }
    Ok(memory.note_news(doubts, &own))
}

impl Memory {
    /// The `doubts` about Claude's `own` files that it has not heard yet.
    fn note_news(&mut self, doubts: Vec<Diagnostic>, own: &[String]) -> Vec<Diagnostic> {
        let has_own_code = own.iter().any(|path| language_of(path).is_known());
        let said_before = std::mem::take(&mut self.said);
        let mut news = Vec::new();
        for mut doubt in doubts {
            let (is_own, cause) = match (&doubt.test, &doubt.path) {
                _ if doubt.code == DoubtCode::NoEffect.to_string() => (has_own_code, None),
                (None, Some(path)) if doubt.code != Verdict::Failed.to_string() => {
                    (own.contains(path), Some(path))
                }
                _ => (true, None),
            };
            // Lines move as the work goes on, so they are no part of what a doubt is known by. One
            // about the whole change may have a new cause after each edit.
            let cause = cause
                .cloned()
                .unwrap_or_else(|| format!("{:?}", self.files));
            let key = text::sha256(format!("{:?}", (&doubt.message, &doubt.test, cause)));
            let is_known = said_before.contains(&key);
            if is_known || (doubt.is_of_change && is_own) {
                self.said.insert(key);
                // The flags that its help names are not Claude's to pass.
                doubt.help = None;
                news.extend((!is_known).then_some(doubt));
            }
        }
        news
    }

    /// One that is missing or damaged only makes a check start from the latest commit.
    fn read(file: &Path) -> Self {
        let bytes = read_file(file, 16).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// The turn's first commit, if all since then were made here. Those of a pull are not Claude's.
    fn base(&self, git: &Git) -> Option<String> {
        let commit = self.commit.as_ref()?;
        git.text(&["merge-base", "--is-ancestor", commit, "HEAD"])
            .ok()?;
        let moves = git.text(&["reflog", "-n200", "--format=%H %gs"]).ok()?;
        let mut since = moves.lines().take_while(|line| !line.starts_with(commit));
        let is_commit = |line: &str| line.split([' ', ':']).nth(1) == Some("commit");
        since.all(is_commit).then(|| commit.clone())
    }
}

/// The hooks are installed for every project, and stay silent in a folder that git does not know.
fn git_of(app: &App) -> Option<Git> {
    repository(app.environment.root().ok()?, "").ok()
}

fn changed_files(app: &App, git: &Git, base: &str) -> Result<BTreeMap<String, String>> {
    let comparison = Comparison::parse(git, base)?;
    let checked = CheckedChange::read(&*app.settings()?, &comparison, &GlobSet::empty())?;
    let files = checked.changes.into_iter().map(|change| {
        let hash = change.after.map(|blob| text::sha256(blob.bytes));
        (change.path, hash.unwrap_or_default())
    });
    Ok(files.collect())
}

fn memory_file(app: &App, event: &Value) -> Result<PathBuf> {
    let name = text::sha256(format!("{} {}", app.project_key(), event["session_id"]));
    Ok(app.environment.home.data_folder(FOLDER)?.join(name))
}

fn forget_old(app: &App) -> Result<()> {
    for entry in fs::read_dir(app.environment.home.data_folder(FOLDER)?)?.flatten() {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP)) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
