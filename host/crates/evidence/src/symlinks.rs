//! Finds the symlinks in a change that could not be applied to the project.

use std::path::{Path, PathBuf};

use base::ChangeSet;
use base::error::Result;
use base::workspace::{SYMLINK_MODE, Workspace};

#[derive(Clone, Debug, PartialEq)]
pub struct RefusedLink {
    pub path: String,
    pub fault: LinkFault,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinkFault {
    Absolute,
    /// It leads to glm-crew's own folders, or to the project's `env_file`.
    Private,
    /// The path check refuses its target, with this message.
    Unreachable(String),
}

/// Puts each new target through the path check that an apply uses, in each of the `roots`.
///
/// An apply finds the project somewhere between its present state and that of the copy, and only
/// the project has the folders that are not copied, so a link must be sound in both.
pub fn refused(
    changes: &ChangeSet,
    roots: &[&Path],
    private: &[PathBuf],
) -> Result<Vec<RefusedLink>> {
    let mut refused = Vec::new();
    for change in changes {
        let Some(after) = &change.after else {
            continue;
        };
        if after.mode != SYMLINK_MODE {
            continue;
        }
        let target = String::from_utf8_lossy(&after.bytes);
        if let Some(fault) = fault(&change.path, Path::new(&*target), roots, private)? {
            let path = change.path.clone();
            refused.push(RefusedLink { path, fault });
        }
    }
    Ok(refused)
}

fn fault(
    link: &str,
    target: &Path,
    roots: &[&Path],
    private: &[PathBuf],
) -> Result<Option<LinkFault>> {
    if target.is_absolute() {
        return Ok(Some(LinkFault::Absolute));
    }
    let from_root = Path::new(link).with_file_name(target);
    for root in roots {
        let workspace = Workspace::scratch(root)?.admitting_generated();
        let reached = match workspace.resolve(&from_root.to_string_lossy()) {
            Ok(relative) => workspace.root().join(relative),
            Err(error) => return Ok(Some(LinkFault::Unreachable(error.message))),
        };
        // The copy lies in a private folder itself, so only places inside a root count.
        let is_private = private
            .iter()
            .any(|place| place.starts_with(workspace.root()) && reached.starts_with(place));
        if is_private {
            return Ok(Some(LinkFault::Private));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use proptest::prelude::*;

    use super::*;
    use base::Change;
    use base::workspace::Blob;

    /// A folder that holds a project and its copy. Only the project has a link that leads out.
    fn project_and_copy() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for root in ["project", "tree"] {
            fs::create_dir_all(folder.path().join(root).join("src")).unwrap();
        }
        symlink("..", folder.path().join("project/out")).unwrap();
        folder
    }

    fn is_refused(folder: &Path, target: &str) -> bool {
        let project = folder.join("project").canonicalize().unwrap();
        let change = Change {
            path: "src/link".into(),
            before: None,
            after: Some(Blob {
                bytes: target.to_owned().into(),
                mode: SYMLINK_MODE,
            }),
        };
        let roots: [&Path; 2] = [&project, &folder.join("tree")];
        let found = refused(&[change].into(), &roots, &[project.join("variables")]).unwrap();
        !found.is_empty()
    }

    #[test]
    fn a_link_must_lead_to_an_ordinary_place_in_the_project() {
        let folder = project_and_copy();
        for target in ["a.py", "../README.md", "..", "../node_modules/a"] {
            assert!(!is_refused(folder.path(), target), "{target}");
        }
        for target in [
            "/usr/bin/python3",
            "../../other",
            "../../tree/src",
            "../out/other",
            "../.env",
            "../.git/config",
            "../variables",
        ] {
            assert!(is_refused(folder.path(), target), "{target}");
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_link_that_is_let_through_can_be_applied(
            target in r"/?((\.\.|\.|src|out|tree|project|\.env|\.git)/){0,4}[a.]",
        ) {
            let folder = project_and_copy();
            if !is_refused(folder.path(), &target) {
                let project = Workspace::scratch(&folder.path().join("project")).unwrap();
                symlink(&target, project.root().join("src/link")).unwrap();
                prop_assert_eq!(project.check_symlink("src/link"), Ok(()));
            }
        }
    }
}
