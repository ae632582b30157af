//! A role's name, which comes from its file and becomes part of a tool's.

use std::path::Path;

use crate::error::{Code, Result};

/// The lead agent pays for a description on every turn.
pub const LONGEST_DESCRIPTION: usize = 500;
/// With `glm_` before it, the longest tool name that all clients accept.
const LONGEST_NAME: usize = 36;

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

/// The form that all spellings of a name share. It follows `glm_` in the role's tool.
pub fn key(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

pub fn check(name: &str) -> Result<()> {
    let key = key(name);
    let allowed =
        |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(allowed) {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` cannot name a role. Use up to {LONGEST_NAME} ASCII letters, digits, `-` \
             and `_`"
        )));
    }
    if TAKEN.split_whitespace().any(|taken| taken == key) {
        return Err(Code::InvalidArgument.error(format!(
            "`{name}` would clash with the tool glm_{key}. Choose another name"
        )));
    }
    Ok(())
}
