//! Finds the latest commits that can be tasks: those whose tests fail on their parent.

use serde::Serialize;
use tokio::sync::watch;
use tokio::task::block_in_place;

use super::past_copy::PastCopy;
use super::plan::Plan;
use base::error::{Code, Result};
use base::text;
use evidence::{CommitTests, lack_of_a_task};
use sandbox::copy::{self, Commit};

const LEAST_COMMITS_READ: usize = 200;
const COMMITS_READ_FOR_EACH_TASK: usize = 20;
/// After so many commits in a row on which the tests do not work, older ones will do no better.
const MOST_FAILURES_IN_A_ROW: usize = 10;

pub struct Task {
    pub commit: Commit,
    pub(super) parent: String,
    pub(super) tests: CommitTests,
    /// Names the commit and the commands, which are what makes two runs' tasks the same.
    pub(super) key: String,
}

#[derive(Clone, Serialize)]
pub struct PassedOver {
    pub commit: String,
    pub subject: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Found {
    /// Newest first.
    pub tasks: Vec<Task>,
    pub passed_over: Vec<PassedOver>,
}

enum Finding {
    Usable(Task),
    NoTask(&'static str),
    /// This may be mended, as by installing a package, so it is not remembered.
    DoesNotRun(String),
}

/// Up to `wanted` tasks. It is an error if there is none.
pub async fn find_tasks(
    plan: &Plan,
    wanted: usize,
    status: &watch::Sender<String>,
) -> Result<Found> {
    let most = LEAST_COMMITS_READ.max(wanted * COMMITS_READ_FOR_EACH_TASK);
    let commits = block_in_place(|| copy::latest_commits(&plan.settings.directory, most))?;
    let mut found = Found::default();
    let mut failures_in_a_row = 0;
    for commit in commits {
        if found.tasks.len() == wanted || failures_in_a_row == MOST_FAILURES_IN_A_ROW {
            break;
        }
        let count = found.tasks.len();
        status.send_replace(format!(
            "{count} of {wanted} found; trying {}",
            commit.title()
        ));
        let reason = match examine(plan, &commit).await? {
            Finding::Usable(task) => {
                failures_in_a_row = 0;
                found.tasks.push(task);
                continue;
            }
            Finding::NoTask(reason) => reason.to_owned(),
            Finding::DoesNotRun(reason) => {
                failures_in_a_row += 1;
                text::head(&text::one_line(&reason), 400)
            }
        };
        found.passed_over.push(PassedOver {
            subject: commit.subject(),
            commit: commit.hash,
            reason,
        });
    }
    if found.tasks.is_empty() {
        return Err(Code::InvalidArgument.error(explain_lack(&found.passed_over)));
    }
    Ok(found)
}

async fn examine(plan: &Plan, commit: &Commit) -> Result<Finding> {
    let parent = match &commit.parents[..] {
        [] => return Ok(Finding::NoTask("it has no parent in this clone")),
        [parent] => parent,
        _ => return Ok(Finding::NoTask("it is a merge")),
    };
    if commit.message.is_empty() {
        return Ok(Finding::NoTask("its message is blank"));
    }
    match try_tests(plan, commit, parent).await {
        Err(error) if is_about_the_commit(error.code) => Ok(Finding::DoesNotRun(error.message)),
        outcome => outcome,
    }
}

async fn try_tests(plan: &Plan, commit: &Commit, parent: &str) -> Result<Finding> {
    let settings = &plan.settings;
    let changes = block_in_place(|| copy::changes_between(settings, parent, &commit.hash))?;
    if let Some(lack) = block_in_place(|| lack_of_a_task(&changes)) {
        return Ok(Finding::NoTask(lack));
    }
    let verify = plan.commands.verify.as_deref();
    let checks = &plan.commands.checks;
    let key = text::sha256(serde_json::to_vec(&(&commit.hash, verify, checks))?);
    let finding_key = text::sha256(format!("{key} {:?}", settings.delegate));
    let tests = match plan.app.jobs.commit_finding(&finding_key)? {
        Some(known) => known,
        None => {
            let copy = PastCopy::new(settings)?;
            let runner = copy.runner(settings, parent, changes).await?;
            let tests = runner.find_tests(verify, checks).await?;
            plan.app.jobs.save_commit_finding(&finding_key, &tests)?;
            tests
        }
    };
    Ok(match tests {
        Some(tests) => Finding::Usable(Task {
            commit: commit.clone(),
            parent: parent.to_owned(),
            tests,
            key,
        }),
        None => Finding::NoTask("no test fails on its parent and passes with it"),
    })
}

/// Any other fault would come again with every commit.
fn is_about_the_commit(code: Code) -> bool {
    use Code::{Conflict, Forbidden, InvalidArgument, NotFound, VerifyUnavailable};
    matches!(
        code,
        Conflict | Forbidden | InvalidArgument | NotFound | VerifyUnavailable
    )
}

fn explain_lack(passed_over: &[PassedOver]) -> String {
    if passed_over.is_empty() {
        return "no commit touches this folder. Commit the project first".to_owned();
    }
    let mut message = "no commit can be a task. One must change both source and tests, and those \
                       must fail on its parent. If they should, try `glm-crew doctor --verify`"
        .to_owned();
    for PassedOver {
        commit,
        subject,
        reason,
    } in passed_over
    {
        message += &format!("\n  {commit:.7} {subject}: {reason}");
    }
    message
}
