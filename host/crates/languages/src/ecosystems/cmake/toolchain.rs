//! CMake.

use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{Builds, Guess, Manifests, Programs, ToolVariables, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::LastResort(last_resort_command),
    programs: Programs {
        wrappers: &[],
        prefixes: &[],
        interpreters: &[],
        task_files: &[],
        chores: &[],
        many_steps: &[],
        native_linters: &[],
    },
    linters: &[],
    manifests: Manifests {
        names: &["CMakeLists.txt"],
        only_dependencies: &[],
        layout: None,
        dependency_files: patterns![],
        lock_files: patterns![],
        dependency_lines: &[],
        build_scripts: &["CMakeLists.txt"],
    },
    packages: None,
    builds: Some(Builds {
        incremental_folders: &[],
        marks: &["CMakeCache.txt"],
        beside_manifest: &[],
        cleaning_manifests: &[],
        output_folders: &[],
        output_beside_manifest: &[],
        common_folders: &[],
        generated_folders: &[],
        inputs: &[],
        caches: &[],
    }),
    compiled: None,
    installation: None,
    variables: Some(ToolVariables {
        locations: &[],
        passed: &["CC", "CXX", "CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH"],
        indexes: &[],
        home_folders: &[],
        offline: &[],
        for_home: None,
        for_temp: None,
        in_copy: None,
    }),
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
