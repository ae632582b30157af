//! The globs of `protect`, of checks and of chosen files.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Code, Result};

/// `pattern` with the project's root taken off its front, as agents like to name files by their absolute path.
pub fn below<'a>(root: &Path, pattern: &'a str) -> &'a str {
    let pattern = pattern.trim();
    root.to_str()
        .and_then(|root| pattern.strip_prefix(root))
        .filter(|rest| rest.starts_with('/'))
        .unwrap_or(pattern)
}

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder's covers what is in it.
pub fn globs(patterns: &[impl AsRef<str>]) -> Result<GlobSet> {
    let invalid = |error| {
        Code::InvalidArgument.error(format!("{error}. Write a glob such as tests/** or *.lock"))
    };
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.as_ref().trim().trim_end_matches('/');
        if pattern.starts_with('!') {
            return Err(Code::InvalidArgument.error(format!(
                "`{pattern}`: a glob cannot be negated. List what is to match"
            )));
        }
        let depth = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        // The second spelling is for a plain path such as `app/[id]/page.tsx`.
        for spelling in [pattern.to_owned(), globset::escape(pattern)] {
            for whole in [
                format!("{depth}{spelling}"),
                format!("{depth}{spelling}/**"),
            ] {
                set.add(
                    GlobBuilder::new(&whole)
                        .literal_separator(true)
                        .case_insensitive(true)
                        .build()
                        .map_err(invalid)?,
                );
            }
        }
    }
    set.build().map_err(invalid)
}
