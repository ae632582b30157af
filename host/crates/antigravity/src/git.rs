//! Git's status, commit, log and diff.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::default;
use crate::limits::check_text;
use crate::reply::Reply;
use crate::repository::Repository;
use crate::scope::Scope;
use base::error::{Code, Result};
use base::text;
use tooling::page::{json_page, list_page};
use tooling::{Definition, Effect};

const MESSAGE_LIMIT: usize = 100_000;
/// More commits than this never fit one reply.
const COMMITS_PER_PAGE: usize = 600;
const DIFF: &str = "diff --no-ext-diff --no-textconv --no-color --submodule=short";

#[derive(Deserialize, JsonSchema)]
pub struct Status {
    repo_path: Option<String>,
    /// Changes to skip.
    #[serde(default)]
    offset: usize,
}

impl Definition<Scope, Reply> for Status {
    const NAME: &str = "glm_git_status";
    const DESCRIPTION: &str = "Show the branch and the changed files.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        let repository = Repository::open(scope, self.repo_path).await?;
        let words = "status --porcelain=v1 -z --branch -- .";
        let listing = repository.read(words, &repository.exclusions()).await?;
        let mut fields = listing.split_terminator('\0');
        let branch = branch_name(fields.next().unwrap_or_default());
        let mut changes = Vec::new();
        while let Some(entry) = fields.next()
            && let Some(status) = entry.get(..2)
            && let Some(path) = entry.get(3..)
        {
            let mut change = json!({"status": status, "path": path});
            if status.contains(['R', 'C']) {
                change["from"] = fields.next().into();
            }
            changes.push(change);
        }
        let count = changes.len();
        let page = list_page(changes, self.offset, usize::MAX);
        let data = json!({"branch": branch, "changed_count": count, "changes": page.items});
        Ok(Reply::ok(format!("Changed: {count}"), data).continued_at(page.next_offset))
    }
}

/// The branch in a heading such as `## main...origin/main [ahead 1]`.
fn branch_name(heading: &str) -> Option<&str> {
    let branches = heading
        .trim_start_matches("## ")
        .trim_start_matches("No commits yet on ");
    let local = branches.split("...").next()?;
    local.split(' ').next()
}

#[derive(Deserialize, JsonSchema)]
pub struct Commit {
    message: String,
    /// Stage every change first.
    #[serde(default = "default::yes")]
    add_all: bool,
    repo_path: Option<String>,
}

impl Definition<Scope, Reply> for Commit {
    const NAME: &str = "glm_git_commit";
    const DESCRIPTION: &str = "Commit changes. Secret files are never added.";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, scope: Scope) -> Result<Reply> {
        check_text("message", &self.message, MESSAGE_LIMIT)?;
        let repository = Repository::open(scope, self.repo_path).await?;
        if self.add_all {
            stage_all_but_secrets(&repository).await?;
        }
        repository
            .change("commit --quiet --file=-", &[], self.message)
            .await?;
        let words = "log -1 --no-show-signature --format=%h%x20%s";
        let line = repository.read(words, &[]).await?;
        Ok(Reply::ok("Committed", json!({"commit_log": line.trim()})))
    }
}

async fn stage_all_but_secrets(repository: &Repository) -> Result<()> {
    let mut left_out = repository.exclusions();
    let words = "ls-files -z --modified --others --exclude-standard -- .";
    let changed = repository.read(words, &left_out).await?;
    left_out.extend(Repository::secret_exclusions(&changed));
    repository
        .change("add --all -- .", &left_out, String::new())
        .await?;
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
pub struct Log {
    #[serde(default = "default::count::<10>")]
    n: usize,
    /// false adds the full hash, the author and the date.
    #[serde(default = "default::yes")]
    oneline: bool,
    repo_path: Option<String>,
    /// Commits to skip.
    #[serde(default)]
    offset: u32,
}

impl Definition<Scope, Reply> for Log {
    const NAME: &str = "glm_git_log";
    const DESCRIPTION: &str = "List the latest commits.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        let repository = Repository::open(scope, self.repo_path).await?;
        let count = self.n.min(COMMITS_PER_PAGE + 1);
        let offset = self.offset.min(i32::MAX.cast_unsigned());
        let words = format!(
            "log -z --no-show-signature --format=%h%x00%H%x00%s%x00%an%x00%ae%x00%ci \
             --max-count={count} --skip={offset} --ignore-missing HEAD --"
        );
        let listing = repository.read(&words, &[]).await?;
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        let (records, _incomplete) = fields.as_chunks();
        let commits = records
            .iter()
            .map(|record| describe_commit(record, self.oneline));
        let page = list_page(commits, 0, COMMITS_PER_PAGE);
        let count = page.items.len();
        let data = json!({"count": count, "commits": page.items});
        let next_offset = page.next_offset.map(|next| offset as usize + next);
        Ok(Reply::ok(format!("Commits: {count}"), data).continued_at(next_offset))
    }
}

fn describe_commit(record: &[&str; 6], oneline: bool) -> Value {
    let [short_hash, hash, message, author, email, date] = record;
    if oneline {
        return json!({"hash": short_hash, "message": message});
    }
    json!({"hash": hash, "message": message, "author": author, "email": email, "date": date})
}

#[derive(Deserialize, JsonSchema)]
pub struct Diff {
    /// Such as HEAD, main or a..b
    r#ref: Option<String>,
    file_path: Option<String>,
    #[serde(default)]
    stat_only: bool,
    repo_path: Option<String>,
    /// Characters of the diff to skip.
    #[serde(default)]
    offset: usize,
}

impl Definition<Scope, Reply> for Diff {
    const NAME: &str = "glm_git_diff";
    const DESCRIPTION: &str = "Show unstaged changes, or the changes since a ref.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        let reference = checked_ref(self.r#ref.as_deref())?;
        let repository = Repository::open(scope.clone(), self.repo_path).await?;
        let within = pathspec(&scope, &repository.top, self.file_path.unwrap_or_default()).await?;
        let selection = select_changes(&repository, reference, within).await?;
        let counts = repository
            .read(&format!("{DIFF} --numstat"), &selection)
            .await?;
        let (form, key) = if self.stat_only {
            ("--stat", "stat")
        } else {
            ("--patch", "diff")
        };
        let output = repository
            .read(&format!("{DIFF} {form}"), &selection)
            .await?;
        let page = json_page(&output, self.offset);
        let mut data = json!({
            "ref": reference.unwrap_or("staged"),
            "files_changed": counts.lines().count(),
            "additions": sum_of_column(&counts, 0),
            "deletions": sum_of_column(&counts, 1),
            "diff": null,
            "stat": null,
        });
        data[key] = page.text.into();
        let message = match reference {
            Some(name) => format!("Changes: {name}"),
            None => "Unstaged changes".to_owned(),
        };
        Ok(Reply::ok(message, data).continued_at(page.next_offset))
    }
}

fn checked_ref(given: Option<&str>) -> Result<Option<&str>> {
    let name = given.unwrap_or_default().trim();
    if name.is_empty() {
        return Ok(None);
    }
    // An option could write a file, and `commit:path` could name a secret.
    if name.starts_with('-') || name.contains(':') || name.len() > 500 {
        return Err(Code::InvalidArgument.error(format!(
            "`{}` is not a ref. Name a commit, a branch or a range",
            text::head(name, 100)
        )));
    }
    Ok(Some(name))
}

/// The arguments of `git diff` that choose the changes `within` a pathspec, less all secrets.
async fn select_changes(
    repository: &Repository,
    reference: Option<&str>,
    within: String,
) -> Result<Vec<String>> {
    let mut selection = Vec::new();
    if let Some(name) = reference {
        selection.push(name.to_owned());
    }
    selection.push("--".to_owned());
    selection.push(within);
    selection.extend(repository.exclusions());
    // History may hold secrets that the work tree no longer has.
    let words = format!("{DIFF} --name-only --no-renames -z");
    let names = match repository.read(&words, &selection).await {
        Ok(names) => names,
        Err(error) if error.code == Code::Internal && reference.is_some() => {
            return Err(Code::InvalidArgument.error(format!("`ref`: {}", error.message)));
        }
        Err(error) => return Err(error),
    };
    selection.extend(Repository::secret_exclusions(&names));
    Ok(selection)
}

/// Adds up a column of `--numstat`, in which a binary file has no number.
fn sum_of_column(counts: &str, column: usize) -> u64 {
    counts
        .lines()
        .filter_map(|line| line.split('\t').nth(column)?.parse::<u64>().ok())
        .sum()
}

/// The pathspec of `path`, which starts at the repository's `top` as it does for git.
async fn pathspec(scope: &Scope, top: &Path, path: String) -> Result<String> {
    let from_root = top.join(path).to_string_lossy().into_owned();
    let resolved = scope
        .blocking(move |scope| scope.workspace()?.resolve(&from_root))
        .await?;
    let Ok(inside) = resolved.strip_prefix(top) else {
        return Err(Code::InvalidArgument.error("`file_path` lies outside the repository"));
    };
    Ok(format!(":(literal)./{}", inside.display()))
}
