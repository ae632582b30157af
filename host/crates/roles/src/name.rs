//! A role's name, which comes from its file and becomes part of a tool's.

use std::path::Path;

use base::error::{Code, Result};
use base::text;

/// The lead agent pays for a description on every turn.
pub const LONGEST_DESCRIPTION: usize = 500;
/// With `glm_` before it, the longest tool name that all clients accept.
const LONGEST_NAME: usize = 36;
const HASH_LENGTH: usize = 4;

/// What follows `glm_` in the names of the fixed tools.
const TAKEN: &str = "generate code roles delegate dispatch job apply inbox file_read file_create \
    file_edit file_delete file_rollback dir_list grep memory_save memory_get memory_list \
    memory_delete action_log schedule_task code_run shell_exec git_status git_commit git_log \
    git_diff db_query http_request web_search cmd bypass image_analyze";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Component,
    Prompt,
}

/// The name and format of the role in a file, or `None` for a file that is not meant as one.
pub fn of_file(path: &Path) -> Option<(String, Format)> {
    let format = match path.extension()?.to_ascii_lowercase().to_str()? {
        "wasm" => Format::Component,
        "md" => Format::Prompt,
        _ => return None,
    };
    let name = path.file_stem()?.to_string_lossy().to_lowercase();
    if name.starts_with('.') || name == "readme" {
        return None;
    }
    Some((name, format))
}

/// Whether two spellings name one role.
pub fn same(one: &str, other: &str) -> bool {
    key(one) == key(other)
}

/// The form that all spellings of a name share. It follows `glm_` in the role's tool, so a long one
/// keeps only its end, after a hash of the whole.
pub fn key(name: &str) -> String {
    let key = fold(name);
    if key.len() <= LONGEST_NAME || !key.is_ascii() {
        return key;
    }
    let end = &key[key.len() - (LONGEST_NAME - HASH_LENGTH - 1)..];
    format!("{}_{end}", &text::sha256(&key)[..HASH_LENGTH])
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase().replace(['-', '.'], "_")
}

/// Whether `pattern` is the name, or is with any text in place of each `*`.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, more)) = pattern.split_once('*') else {
        return same(pattern, name);
    };
    let (middle, end) = more.rsplit_once('*').unwrap_or(("", more));
    let name = fold(name);
    let inner = name.strip_prefix(&fold(start));
    let Some(mut rest) = inner.and_then(|inner| inner.strip_suffix(&fold(end))) else {
        return false;
    };
    for part in middle.split('*') {
        match rest.split_once(&fold(part)) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    true
}

pub fn allows(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

pub fn is_of_a_fixed_tool(name: &str) -> bool {
    let key = key(name);
    TAKEN.split_whitespace().any(|taken| taken == key)
}

/// Checks a name that can be a tool's or a package's as it is.
pub fn check(name: &str) -> Result<()> {
    if name.len() > LONGEST_NAME || name.contains('.') {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` cannot name a role. Use up to {LONGEST_NAME} ASCII letters, digits, `-` \
             and `_`"
        )));
    }
    check_file(name)
}

/// Checks the name of a role's file, which others may have chosen.
pub fn check_file(name: &str) -> Result<()> {
    if name.is_empty() || !name.chars().all(allows) {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` cannot name a role. Use ASCII letters, digits, `-` and `_`"
        )));
    }
    if is_of_a_fixed_tool(name) {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` would clash with the tool glm_{}. Choose another name",
            key(name)
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_any_spelling() {
        for (pattern, name, expected) in [
            ("SQL_pro", "sql-pro", true),
            ("sql", "sql-pro", false),
            ("*", "backend", true),
            ("sql-*", "sql_pro", true),
            ("*-pro", "sql-pro", true),
            ("*-pro", "sql-prompt", false),
            ("*net*4.8*", "dotnet-4.8-expert", true),
            ("ab*ba", "aba", false),
        ] {
            assert_eq!(matches(pattern, name), expected, "{pattern} {name}");
        }
    }
}
