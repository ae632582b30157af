//! Listing folders and searching files.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::default;
use crate::reply::{Reply, local_time};
use crate::scope::Scope;
use base::error::{Code, Result};
use base::workspace::{Entry, GrepHit, GrepQuery};
use sandbox::copy::PrivateValues;
use tooling::page::list_page;
use tooling::{Definition, Effect};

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

impl Definition<Scope, Reply> for List {
    const NAME: &str = "glm_dir_list";
    const DESCRIPTION: &str = "List a folder.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| list(scope, self)).await
    }
}

fn list(scope: &Scope, given: List) -> Result<Reply> {
    let workspace = scope.workspace()?;
    let mut entries = workspace.entries(&given.path, given.recursive)?;
    if given.only_directories {
        entries.retain(|entry| entry.is_folder);
    }
    entries.sort_by_cached_key(|entry| {
        let name = entry.path.to_string_lossy().to_lowercase();
        (!entry.is_folder, name)
    });
    let page = list_page(entries.iter().map(describe_entry), given.offset, usize::MAX);
    // `join` would leave a slash at the end when the folder is the root itself.
    let relative = workspace.resolve(&given.path)?;
    let absolute: PathBuf = workspace.root().iter().chain(&relative).collect();
    let data = json!({
        "path": absolute.to_string_lossy(),
        "total_items": entries.len(),
        "items": page.items,
    });
    Ok(Reply::ok(format!("Items: {}", entries.len()), data).continued_at(page.next_offset))
}

fn describe_entry(entry: &Entry) -> Value {
    let modified = Timestamp::try_from(entry.modified).unwrap_or_default();
    json!({
        "name": entry.path.file_name().unwrap_or_default().to_string_lossy(),
        "type": if entry.is_folder { "directory" } else { "file" },
        "size": entry.size,
        "modified": local_time(modified.as_millisecond()),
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

impl Definition<Scope, Reply> for Grep {
    const NAME: &str = "glm_grep";
    const DESCRIPTION: &str = "Search files line by line with a regular expression.";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| grep(scope, self)).await
    }
}

fn grep(scope: &Scope, given: Grep) -> Result<Reply> {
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
    let context = query.context_lines as u64;
    let values = scope.private_values();
    let hits = found
        .hits
        .iter()
        .map(|hit| describe_hit(hit, context, &values));
    let mut page = list_page(hits, given.offset, usize::MAX);
    if page.next_offset.is_none() && found.truncated {
        page.next_offset = Some(query.max_results);
    }
    let count = page.items.len();
    let data = json!({
        "pattern": query.pattern,
        "total_matches": count,
        "truncated": false,
        "results": page.items,
    });
    Ok(Reply::ok(format!("Matches: {count}"), data).continued_at(page.next_offset))
}

fn describe_hit(hit: &GrepHit, context: u64, values: &PrivateValues) -> Value {
    let mut described = json!({
        "file": hit.path,
        "line_number": hit.line_number,
        "content": values.redact(hit.line().trim()),
        "context_before": null,
        "context_after": null,
    });
    if context > 0 {
        let [before, after] = hit.around(context).map(|lines| {
            lines
                .into_iter()
                .map(|line| values.redact(line))
                .collect::<Vec<_>>()
        });
        described["context_before"] = json!(before);
        described["context_after"] = json!(after);
    }
    described
}

fn root() -> String {
    ".".into()
}
