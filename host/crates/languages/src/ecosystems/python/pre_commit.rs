//! The hooks that pre-commit has installed in the home folder, for all of a user's projects.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::managed::entries_of;
use base::text::{self, pattern};

static WITH_CREDENTIAL: LazyLock<Regex> = pattern!(r"https?://[^/\s]*@");
static ORIGIN: LazyLock<Regex> = pattern!(r"url = (\S+)");

/// Its index, and the clones that this project names. Their addresses may hold a token.
pub fn installed_hooks(home: &Path, project: &Path) -> Vec<PathBuf> {
    let read = |path: PathBuf| text::decode(&fs::read(path).unwrap_or_default());
    let settings = read(project.join(".pre-commit-config.yaml"));
    let folder = home.join(".cache/pre-commit");
    let index = folder.join("db.db");
    if settings.is_empty() || WITH_CREDENTIAL.is_match(&read(index.clone())) {
        return Vec::new();
    }
    let mut paths = entries_of(&folder);
    paths.retain(|path| {
        let clone = read(path.join(".git/config"));
        let origin = ORIGIN.captures(&clone);
        let is_named = origin.is_none_or(|found| settings.contains(&found[1]));
        !clone.is_empty() && is_named && !WITH_CREDENTIAL.is_match(&clone)
    });
    paths.push(index);
    paths
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::testing::write_file;

    #[test]
    fn only_the_projects_own_hooks_are_opened() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path();
        let cache = home.join(".cache/pre-commit");
        write_file(
            home,
            ".pre-commit-config.yaml",
            "repo: https://example.com/ours",
        );
        write_file(
            &cache,
            "repo1/.git/config",
            "url = https://example.com/ours",
        );
        write_file(
            &cache,
            "repo2/.git/config",
            "url = https://example.com/theirs",
        );
        write_file(&cache, "patch1", "");
        let expected = [cache.join("repo1"), cache.join("db.db")];
        assert_eq!(installed_hooks(home, home), expected);
        write_file(&cache, "db.db", "https://token@example.com/theirs");
        assert!(installed_hooks(home, home).is_empty());
    }
}
