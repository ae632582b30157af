//! CMake and CTest.

use super::ecosystem::{Ecosystem, hooks};
use super::project_root::ProjectRoot;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    last_resort_command,
    hooks: hooks!["ctest.sh"],
    shims: &["ctest"],
    manifests: &["CMakeLists.txt"],
    build_marks: &["CMakeCache.txt"],
    passed_variables: &["CC", "CXX", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH"],
    ..Ecosystem::EMPTY
};

fn last_resort_command(root: &ProjectRoot) -> Option<String> {
    let lists = root.read("CMakeLists.txt").to_lowercase();
    if !lists.contains("enable_testing") && !lists.contains("include(ctest)") {
        return None;
    }
    Some(
        "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure"
            .into(),
    )
}
