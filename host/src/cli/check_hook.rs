//! The hooks that check Claude Code's own work: one notes the project as a turn begins, and the other
//! hands over the doubts when Claude is about to stop. They call no model.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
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
use evidence::assessment::DoubtCode;
use jobs::app::App;
use jobs::checking::CheckedChange;
use jobs::comparison::{Comparison, repository};
use jobs::worker;
use languages::ecosystems::{Purpose, classify, language_of, purpose};
use sandbox::git::Git;

const FOLDER: &str = "conversations";
const KEEP: Duration = Duration::from_secs(7 * 86_400);
const LONGEST_FEEDBACK: usize = 8000;

/// What the hooks remember of one conversation in one project.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    /// When the turn began, in milliseconds, and the commit that was checked out then.
    began_at: Option<i64>,
    commit: Option<String>,
    /// A hash of each file that differed from it then, or when Claude last stopped.
    files: BTreeMap<String, String>,
    /// Hashes of what has been said and still holds.
    said: BTreeSet<String>,
}

pub(super) fn begin_turn(app: &App, event: &Value) -> Result<()> {
    let file = memory_file(app, event)?;
    let app = &*where_claude_works(app, event);
    let Some(git) = git_of(app) else {
        return Ok(());
    };
    let mut memory = Memory::read(&file);
    memory.began_at = Some(base::now());
    memory.commit = git.line(&["rev-parse", "--verify", "--quiet", "HEAD"]).ok();
    // What keeps the files from being read is reported when Claude stops.
    memory.files = changed_files(app, &git, "").unwrap_or_default();
    replace_file(&file, &serde_json::to_vec(&memory)?)?;
    forget_old(app)
}

/// Exit status 2 keeps Claude from stopping, and shows it standard error.
pub(super) async fn end_turn(app: &App, terminal: Terminal, event: &Value) -> Result<()> {
    let file = memory_file(app, event)?;
    let app = &*where_claude_works(app, event);
    let Some(git) = block_in_place(|| git_of(app)) else {
        return Ok(());
    };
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
    let mut own: Vec<String> = memory.files.keys().chain(before.keys()).cloned().collect();
    own.retain(|path| {
        before.get(path) != memory.files.get(path)
            && !memory.predates_turn(&app.environment.directory.join(path))
    });
    if memory.files.is_empty() {
        memory.said.clear();
    }
    if own.is_empty() || memory.files.is_empty() {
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
        let is_source =
            |path: &String| language_of(path).is_known() && !classify(path).may_be_test();
        let said_before = std::mem::take(&mut self.said);
        let mut news = Vec::new();
        for mut doubt in doubts {
            // Lines move as the work goes on, so they are no part of what a doubt is known by.
            let mut facts = format!("{:?}", (&doubt.message, &doubt.test, &doubt.path));
            let mut is_own =
                doubt.test.is_some() || doubt.path.as_ref().is_none_or(|it| own.contains(it));
            // This one is about all of the source, and is news for each new piece of it.
            if doubt.code == DoubtCode::NoEffect.to_string() {
                let sources = self.files.iter().filter(|(path, _)| is_source(path));
                facts += &format!("{:?}", Vec::from_iter(sources));
                is_own = own.iter().any(is_source);
            }
            let key = text::sha256(facts);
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

    /// The latest commit that was not written here during the turn, as those of a pull were not.
    fn base(&self, git: &Git) -> Option<String> {
        let began_at = self.began_at? / 1000;
        let user = git.line(&["var", "GIT_AUTHOR_IDENT"]).ok()?;
        let format = "--format=%H %at <%ae>";
        let log = git
            .text(&[
                "log",
                "--no-show-signature",
                "--first-parent",
                "-n100",
                format,
            ])
            .ok()?;
        log.lines().find_map(|line| {
            let mut fields = line.splitn(3, ' ');
            let (commit, time, email) = (fields.next()?, fields.next()?, fields.next()?);
            let is_of_turn = time.parse::<i64>().ok()? >= began_at
                && user.contains(email)
                && self.commit.as_deref() != Some(commit);
            (!is_of_turn).then(|| commit.to_owned())
        })
    }

    /// A worktree that Claude has entered may hold work from before.
    fn predates_turn(&self, file: &Path) -> bool {
        // The file system's clock is a little behind.
        let is_older = |(file, began_at): (fs::Metadata, i64)| file.ctime() + 1 < began_at / 1000;
        file.symlink_metadata()
            .ok()
            .zip(self.began_at)
            .is_some_and(is_older)
    }
}

/// The hooks are installed for every project, and stay silent in a folder that git does not know.
fn git_of(app: &App) -> Option<Git> {
    repository(app.environment.root().ok()?, "").ok()
}

fn changed_files(app: &App, git: &Git, base: &str) -> Result<BTreeMap<String, String>> {
    let comparison = Comparison::parse(git, base)?;
    let checked = CheckedChange::read(&*app.settings()?, &comparison, &GlobSet::empty())?;
    let tested = checked
        .changes
        .into_iter()
        .filter(|it| purpose(it) != Purpose::Document);
    let files = tested.map(|change| {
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
