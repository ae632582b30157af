//! Git's status, commit, log and diff.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, page, text_page};
use super::repository::Repository;
use super::{Scope, check_text, default};
use crate::error::{Code, Result};
use crate::text;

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

pub async fn status(scope: Scope, Status { repo_path, offset }: Status) -> Result<Reply> {
    let repository = Repository::open(scope, repo_path).await?;
    let listing = repository
        .read(
            "status --porcelain=v1 -z --branch -- .",
            &repository.exclusions(),
        )
        .await?;
    let mut fields = listing.split_terminator('\0');
    let heading = fields
        .next()
        .unwrap_or_default()
        .trim_start_matches("## ")
        .trim_start_matches("No commits yet on ");
    let branch = heading
        .split("...")
        .next()
        .and_then(|name| name.split(' ').next());
    let mut changes = Vec::new();
    while let Some((status, path)) = fields
        .next()
        .and_then(|entry| entry.get(..2).zip(entry.get(3..)))
    {
        let mut change = json!({"status": status, "path": path});
        if status.contains(['R', 'C']) {
            change["from"] = fields.next().into();
        }
        changes.push(change);
    }
    let count = changes.len();
    let (changes, next) = page(changes, offset, usize::MAX);
    let data = json!({"branch": branch, "changed_count": count, "changes": changes});
    Ok(Reply::ok(format!("Changed: {count}"), data).continued_at(next))
}

#[derive(Deserialize, JsonSchema)]
pub struct Commit {
    message: String,
    /// Stage every change first.
    #[serde(default = "default::yes")]
    add_all: bool,
    repo_path: Option<String>,
}

pub async fn commit(
    scope: Scope,
    Commit {
        message,
        add_all,
        repo_path,
    }: Commit,
) -> Result<Reply> {
    check_text("message", &message, MESSAGE_LIMIT)?;
    let repository = Repository::open(scope, repo_path).await?;
    if add_all {
        let mut left_out = repository.exclusions();
        let changed = repository
            .read(
                "ls-files -z --modified --others --exclude-standard -- .",
                &left_out,
            )
            .await?;
        left_out.extend(Repository::secret_exclusions(&changed));
        repository
            .change("add --all -- .", &left_out, String::new())
            .await?;
    }
    repository
        .change("commit --quiet --file=-", &[], message)
        .await?;
    let line = repository
        .read("log -1 --no-show-signature --format=%h%x20%s", &[])
        .await?;
    Ok(Reply::ok("Committed", json!({"commit_log": line.trim()})))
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

pub async fn log(
    scope: Scope,
    Log {
        n,
        oneline,
        repo_path,
        offset,
    }: Log,
) -> Result<Reply> {
    let repository = Repository::open(scope, repo_path).await?;
    let (count, offset) = (
        n.min(COMMITS_PER_PAGE + 1),
        offset.min(i32::MAX.cast_unsigned()),
    );
    let words = format!(
        "log -z --no-show-signature --format=%h%x00%H%x00%s%x00%an%x00%ae%x00%ci --max-count={count} --skip={offset} \
         --ignore-missing HEAD --"
    );
    let listing = repository.read(&words, &[]).await?;
    let fields: Vec<&str> = listing.split_terminator('\0').collect();
    let commits = fields.as_chunks().0.iter().map(|[short, hash, message, author, email, date]| match oneline {
        true => json!({"hash": short, "message": message}),
        false => json!({"hash": hash, "message": message, "author": author, "email": email, "date": date}),
    });
    let (commits, next) = page(commits, 0, COMMITS_PER_PAGE);
    let reply = Reply::ok(
        format!("Commits: {}", commits.len()),
        json!({"count": commits.len(), "commits": commits}),
    );
    Ok(reply.continued_at(next.map(|next| offset as usize + next)))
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

pub async fn diff(scope: Scope, given: Diff) -> Result<Reply> {
    let reference = given
        .r#ref
        .as_deref()
        .map(str::trim)
        .filter(|name| !name.is_empty());
    // An option could write a file, and `commit:path` could name a secret.
    if let Some(name) =
        reference.filter(|name| name.starts_with('-') || name.contains(':') || name.len() > 500)
    {
        let name = text::head(name, 100);
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` is not a ref. Name a commit, a branch or a range"
        )));
    }
    let repository = Repository::open(scope.clone(), given.repo_path).await?;
    let within = pathspec(&scope, &repository.top, given.file_path.unwrap_or_default()).await?;
    let mut selection: Vec<String> = reference
        .into_iter()
        .chain(["--", &within])
        .map(String::from)
        .collect();
    selection.extend(repository.exclusions());
    // History may hold secrets that the work tree no longer has.
    let names = repository
        .read(&format!("{DIFF} --name-only --no-renames -z"), &selection)
        .await;
    let names = names.map_err(|error| match (error.code, reference) {
        (Code::Internal, Some(_)) => {
            Code::InvalidArgument.error(format!("`ref`: {}", error.message))
        }
        _ => error,
    })?;
    selection.extend(Repository::secret_exclusions(&names));

    let counts = repository
        .read(&format!("{DIFF} --numstat"), &selection)
        .await?;
    let total = |column| {
        counts
            .lines()
            .filter_map(|line| line.split('\t').nth(column)?.parse::<u64>().ok())
            .sum::<u64>()
    };
    let (form, key) = if given.stat_only {
        ("--stat", "stat")
    } else {
        ("--patch", "diff")
    };
    let (text, next) = text_page(
        repository
            .read(&format!("{DIFF} {form}"), &selection)
            .await?
            .as_str(),
        given.offset,
    );
    let mut data = json!({
        "ref": reference.unwrap_or("staged"),
        "files_changed": counts.lines().count(),
        "additions": total(0),
        "deletions": total(1),
        "diff": Value::Null,
        "stat": Value::Null,
    });
    data[key] = text.into();
    Ok(Reply::ok(
        reference.map_or("Unstaged changes".into(), |name| format!("Changes: {name}")),
        data,
    )
    .continued_at(next))
}

/// The pathspec of `path`, which starts at the repository's `top` as it does for git.
async fn pathspec(scope: &Scope, top: &Path, path: String) -> Result<String> {
    let from_root = top.join(path).to_string_lossy().into_owned();
    let resolved = scope
        .with_workspace(move |workspace| workspace.resolve(&from_root))
        .await?;
    let inside = resolved.strip_prefix(top);
    let inside = inside
        .map_err(|_| Code::InvalidArgument.error("`file_path` lies outside the repository"))?;
    Ok(format!(":(literal)./{}", inside.display()))
}
