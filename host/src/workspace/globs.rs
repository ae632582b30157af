//! The globs of `protect`, of checks, of chosen files and of searches.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher, GlobSet, GlobSetBuilder};

use crate::error::{Code, Error, Result};

const GLOB_LIMIT: usize = 500;

/// `pattern` without the project's root at its front, as agents like to give absolute paths.
pub fn below<'a>(root: &Path, pattern: &'a str) -> &'a str {
    let pattern = pattern.trim();
    if let Some(root) = root.to_str()
        && let Some(rest) = pattern.strip_prefix(root)
        && rest.starts_with('/')
    {
        return rest;
    }
    pattern
}

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder's covers
/// what is in it.
pub fn globs(patterns: &[impl AsRef<str>]) -> Result<GlobSet> {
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
        add(&mut set, &format!("{depth}{pattern}"))?;
        // The second spelling is for a plain path such as `app/[id]/page.tsx`.
        add(&mut set, &format!("{depth}{}", globset::escape(pattern)))?;
    }
    set.build().map_err(invalid)
}

/// Adds what `glob` matches, and everything below that.
fn add(set: &mut GlobSetBuilder, glob: &str) -> Result<()> {
    for whole in [glob, &format!("{glob}/**")] {
        let built = GlobBuilder::new(whole)
            .literal_separator(true)
            .case_insensitive(true)
            .build();
        set.add(built.map_err(invalid)?);
    }
    Ok(())
}

fn invalid(error: globset::Error) -> Error {
    Code::InvalidArgument.error(format!("{error}. Write a glob such as tests/** or *.lock"))
}

/// A glob in which only `**` crosses folders.
pub(super) fn glob_matcher(glob: &str) -> Result<GlobMatcher> {
    if glob.len() > GLOB_LIMIT || glob.matches('{').count() > 20 {
        return Err(Code::InvalidArgument.error(format!(
            "a glob has at most {GLOB_LIMIT} bytes and 20 pairs of braces"
        )));
    }
    match GlobBuilder::new(glob).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(Code::InvalidArgument.error(error.to_string())),
    }
}
