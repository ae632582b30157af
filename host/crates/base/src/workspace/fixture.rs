//! What the unit tests of this module share.

use super::root::Workspace;

/// A scratch workspace holding `files`, one level below the returned folder.
pub fn fixture(files: &[(&str, &[u8])]) -> (tempfile::TempDir, Workspace) {
    let outside = tempfile::tempdir().unwrap();
    let root = outside.path().join("root");
    std::fs::create_dir(&root).unwrap();
    for (path, content) in files {
        crate::testing::write_file(&root, path, content);
    }
    let workspace = Workspace::scratch(&root).unwrap();
    (outside, workspace)
}
