//! Listing folders and searching files.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, local_time, page};
use super::{Scope, default};
use crate::error::{Code, Result};
use crate::workspace::{Entry, GrepHit, GrepQuery};

const CONTEXT_LIMIT: usize = 50;
/// More hits than this never fit one reply.
const HITS_PER_PAGE: usize = 250;
const OFFSET_LIMIT: usize = 100_000;

#[derive(Deserialize, JsonSchema)]
pub struct List {
    path: String,
    #[serde(default)]
    recursive: bool,
    #[serde(default)]
    only_directories: bool,
    /// Items to skip.
    #[serde(default)]
    offset: usize,
}

pub fn list(
    scope: &Scope,
    List {
        path,
        recursive,
        only_directories,
        offset,
    }: List,
) -> Result<Reply> {
    let workspace = scope.workspace()?;
    let mut entries = workspace.entries(&path, recursive)?;
    entries.retain(|entry| entry.is_folder || !only_directories);
    entries.sort_by_cached_key(|entry| {
        (
            !entry.is_folder,
            entry.path.to_string_lossy().to_lowercase(),
        )
    });
    let (items, next) = page(entries.iter().map(item), offset, usize::MAX);
    let absolute: std::path::PathBuf = workspace
        .root()
        .iter()
        .chain(&workspace.resolve(&path)?)
        .collect();
    let data =
        json!({"path": absolute.to_string_lossy(), "total_items": entries.len(), "items": items});
    Ok(Reply::ok(format!("Items: {}", entries.len()), data).continued_at(next))
}

fn item(entry: &Entry) -> Value {
    json!({
        "name": entry.path.file_name().unwrap_or_default().to_string_lossy(),
        "type": if entry.is_folder { "directory" } else { "file" },
        "size": entry.size,
        "modified": local_time(Timestamp::try_from(entry.modified).unwrap_or_default().as_millisecond()),
        "path": entry.path.to_string_lossy(),
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    /// In ripgrep's syntax: no look-around or back-references.
    pattern: String,
    #[serde(default = "root")]
    path: String,
    #[serde(default = "default::yes")]
    recursive: bool,
    /// A glob such as *.py
    file_pattern: Option<String>,
    #[serde(default = "default::yes")]
    case_sensitive: bool,
    #[serde(default = "default::count::<100>")]
    max_results: usize,
    #[serde(default)]
    context_lines: usize,
    /// Pass over files that git ignores.
    #[serde(default)]
    respect_gitignore: bool,
    /// Matches to skip.
    #[serde(default)]
    offset: usize,
}

pub fn grep(scope: &Scope, given: Grep) -> Result<Reply> {
    if given.context_lines > CONTEXT_LIMIT || given.offset > OFFSET_LIMIT {
        return Err(Code::InvalidArgument.error(format!(
            "`context_lines` is at most {CONTEXT_LIMIT}, and `offset` at most {OFFSET_LIMIT}"
        )));
    }
    let query = GrepQuery {
        pattern: given.pattern,
        path: given.path,
        recursive: given.recursive,
        glob: given.file_pattern,
        case_sensitive: given.case_sensitive,
        gitignore: given.respect_gitignore,
        max_results: given.offset + given.max_results.clamp(1, HITS_PER_PAGE),
        context_lines: given.context_lines,
    };
    let found = scope.workspace()?.grep(&query)?;
    let (results, next) = page(
        found
            .hits
            .iter()
            .map(|hit| result(hit, query.context_lines as u64)),
        given.offset,
        usize::MAX,
    );
    let next = next.or(found.truncated.then_some(query.max_results));
    let count = results.len();
    let data = json!({"pattern": query.pattern, "total_matches": count, "truncated": false, "results": results});
    Ok(Reply::ok(format!("Matches: {count}"), data).continued_at(next))
}

fn result(hit: &GrepHit, context: u64) -> Value {
    let [before, after] = hit
        .around(context)
        .map(|lines| (context > 0).then_some(lines));
    json!({
        "file": hit.path,
        "line_number": hit.line_number,
        "content": hit.line().trim(),
        "context_before": before,
        "context_after": after,
    })
}

fn root() -> String {
    ".".into()
}
