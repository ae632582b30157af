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
    globs_among(patterns, |_| false)
}

/// Like [`globs`], but the start of a pattern that `exists` as it is written is a plain path, as in
/// `app/[id]/*.tsx`.
pub fn globs_among(patterns: &[impl AsRef<str>], exists: impl Fn(&str) -> bool) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.as_ref().trim().trim_end_matches('/');
        let path = pattern.trim_start_matches("./").trim_start_matches('/');
        let (plain, rest) = path.split_at(plain_length(path, &exists));
        if pattern.starts_with('!') && plain.is_empty() {
            return Err(Code::InvalidArgument.error(format!(
                "`{pattern}`: a glob cannot be negated. List what is to match"
            )));
        }
        let depth = if pattern.contains('/') { "" } else { "**/" };
        add(&mut set, &format!("{depth}{}{rest}", escape(plain)))?;
        // The second spelling is for a plain path that does not exist yet.
        add(&mut set, &format!("{depth}{}", escape(path)))?;
    }
    set.build().map_err(invalid)
}

/// A star always stays a wildcard, or a stray file named `*.lock` would undo that protection.
fn plain_length(path: &str, exists: impl Fn(&str) -> bool) -> usize {
    let ends = path
        .match_indices('/')
        .map(|(end, _)| end)
        .chain([path.len()]);
    ends.take_while(|end| !path[..*end].contains('*') && exists(&path[..*end]))
        .last()
        .unwrap_or(0)
}

fn escape(path: &str) -> String {
    globset::escape(path).replace('\\', "\\\\")
}

/// The globs of `protect`, for the project or its copy at `root`.
pub fn protected_in(root: &Path, patterns: &[String]) -> Result<GlobSet> {
    globs_among(patterns, |path| root.join(path).symlink_metadata().is_ok())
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

#[cfg(test)]
mod tests {
    use super::super::fixture::fixture;
    use super::*;

    #[test]
    fn a_protected_name_that_exists_is_no_pattern() {
        let names = ["app/[id]/a.ts", "x{.txt", "!b\\c", "*.lock"];
        let (_outside, project) = fixture(&names.map(|name| (name, &b""[..])));
        for (pattern, covered, free) in [
            ("app/[id]/a.ts", "app/[id]/a.ts", "app/i/a.ts"),
            ("app/[id]/*.ts", "app/[id]/new.ts", "app/i/new.ts"),
            ("app/[hi]", "app/i/a.ts", "app/[id]/a.ts"),
            ("app/[new]", "app/[new]/a.ts", "app/[id]/a.ts"),
            ("x{.txt", "x{.txt", "x.txt"),
            ("!b\\c", "!b\\c", "!bc"),
            ("*.lock", "web/yarn.lock", "lock"),
        ] {
            let globs = protected_in(project.root(), &[pattern.into()]).unwrap();
            assert!(
                globs.is_match(covered) && !globs.is_match(free),
                "{pattern}"
            );
        }
    }
}
