//! The `files` argument of an apply or an undo.

use std::path::Path;

use base::error::{Code, Result};
use base::workspace::globs::{below, globs_among};
use base::{ChangeSet, text};

/// The changes to the chosen files, folders or globs, each of which must have one. With nothing
/// chosen, all. `among` says in an error what the changes are.
pub fn choose(
    root: &Path,
    changes: &ChangeSet,
    chosen: &[String],
    among: &str,
) -> Result<ChangeSet> {
    let paths: Vec<&str> = changes.paths().collect();
    let mut is_chosen = vec![chosen.is_empty(); paths.len()];
    for name in chosen {
        let found = matching(root, &paths, name)?;
        if found.is_empty() {
            let choices = text::suggest(name, paths);
            let name = text::head(name, 200);
            return Err(
                Code::InvalidArgument.error(format!("`{name}` is not in {among}. {choices}"))
            );
        }
        for index in found {
            is_chosen[index] = true;
        }
    }
    let marked = changes.iter().zip(is_chosen);
    Ok(marked
        .filter(|(_, is_chosen)| *is_chosen)
        .map(|(change, _)| change.clone())
        .collect())
}

/// The indexes of the paths that `name` means. The name of a file or folder means that alone,
/// however much it looks like a glob.
fn matching(root: &Path, paths: &[&str], name: &str) -> Result<Vec<usize>> {
    let relative = below(root, name).trim_start_matches("./").trim_matches('/');
    for spelling in [name, relative] {
        let named = indexes(paths, |path| is_within(path, spelling));
        if !named.is_empty() {
            return Ok(named);
        }
    }
    let exists = |folder: &str| paths.iter().any(|path| is_within(path, folder));
    let glob = globs_among(&[format!("/{relative}")], exists)?;
    Ok(indexes(paths, |path| glob.is_match(path)))
}

fn indexes(paths: &[&str], is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..paths.len())
        .filter(|index| is_wanted(paths[*index]))
        .collect()
}

fn is_within(path: &str, name: &str) -> bool {
    path.strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use base::Change;

    fn chosen(paths: &[&str], name: &str) -> Result<String> {
        let changes: ChangeSet = paths
            .iter()
            .map(|path| Change::of(path, "-", "new"))
            .collect();
        let chosen = choose(Path::new("/root"), &changes, &[name.into()], "the diff")?;
        Ok(chosen
            .into_iter()
            .map(|change| change.path)
            .collect::<Vec<_>>()
            .join(","))
    }

    #[test]
    fn a_name_in_the_diff_wins_over_its_meaning_as_a_glob() {
        let paths = [
            "*.md",
            "A.md",
            "a.md",
            "app/[id]/a.ts",
            "app/i/a.ts",
            "x{.txt",
        ];
        for (name, expected) in [
            ("*.md", "*.md"),
            ("?.md", "*.md,A.md,a.md"),
            ("a.md", "a.md"),
            ("./app/[id]/", "app/[id]/a.ts"),
            ("/root/app/[id]/a.ts", "app/[id]/a.ts"),
            ("app/[id]/*.ts", "app/[id]/a.ts"),
            ("app/[hi]/*.ts", "app/i/a.ts"),
            ("x{.txt", "x{.txt"),
        ] {
            assert_eq!(chosen(&paths, name).as_deref(), Ok(expected), "{name}");
        }
        assert_eq!(
            chosen(&paths, "a.ts").unwrap_err().code,
            Code::InvalidArgument
        );
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn any_name_in_the_diff_means_that_file_alone(
            names in prop::collection::btree_set(r"[aA *?!\[\]{},\\]{1,3}", 1..8),
        ) {
            let paths: Vec<&str> = names.iter().map(String::as_str).collect();
            for name in &names {
                prop_assert_eq!(&chosen(&paths, name).unwrap(), name);
            }
        }
    }
}
