//! What the unit tests of this module share.

use super::root::Workspace;

/// A scratch workspace holding `files`, one level below the returned folder.
pub fn fixture(files: &[(&str, &[u8])]) -> (tempfile::TempDir, Workspace) {
    let outside = tempfile::tempdir().unwrap();
    let root = outside.path().join("root");
    std::fs::create_dir(&root).unwrap();
    for (path, content) in files {
        std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        std::fs::write(root.join(path), content).unwrap();
    }
    let workspace = Workspace::scratch(&root).unwrap();
    (outside, workspace)
}
