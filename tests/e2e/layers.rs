//! Cargo keeps the crates in layers. This checks what the lower ones must be able to do without.

use std::process::Command;

use crate::support::repository;

#[test]
fn the_grader_builds_without_roles_a_store_or_a_model() {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--locked", "--prefix", "none"])
        .args(["--edges", "normal,build,dev"])
        .args(["--package", "glm-crew-evidence"])
        .current_dir(repository())
        .output()
        .unwrap();
    let tree = String::from_utf8_lossy(&output.stdout);
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(tree.contains("\ntree-sitter v"), "{complaint}");
    for library in ["wasmtime", "rusqlite", "reqwest", "hyper"] {
        assert!(!tree.contains(&format!("\n{library} v")), "{library}");
    }
}
