//! What many toolchains share, and the little that is known of those without a folder.

use crate::ecosystems::copy_environment::{CopyEnvironment, CopyLayout};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::toolchain::{
    Builds, CompiledFiles, Guess, Installation, Manifests, Packages, Programs, ToolVariables,
    Toolchain,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::None,
    programs: Programs {
        wrappers: &["env", "exec", "time", "timeout", "nice", "xvfb-run", "run"],
        prefixes: &["env", "exec", "time"],
        interpreters: &["sh", "bash", "zsh", "source", "perl"],
        task_files: &[],
        chores: &[
            ".", ":", "[", "cat", "cp", "echo", "export", "false", "mkdir", "printf", "rm", "set",
            "source", "test", "touch", "true", "unset",
        ],
        many_steps: &[],
        native_linters: &[],
    },
    linters: &[],
    manifests: Manifests {
        names: &[],
        only_dependencies: &[],
        layout: None,
        dependency_files: patterns![
            r"(^|/)(pubspec\.(yaml|lock)|mix\.(exs|lock)|\.tool-versions)$",
        ],
        lock_files: patterns![r"(^|/)[^/]+(\.lock(b|file)?|[-.]lock\.(json|yaml))$"],
        dependency_lines: &[],
        build_scripts: &["Taskfile.yml", "build.sh"],
    },
    packages: Some(Packages {
        is_folder: None,
        folders: &["vendor", "Pods", "deps", ".dart_tool"],
        links: &[],
        metadata_folders: &[],
        building_installers: &[],
        missing_errors: patterns![],
    }),
    builds: Some(Builds {
        incremental_folders: &["_build", ".build"],
        marks: &[],
        beside_manifest: &[],
        cleaning_manifests: &[],
        output_folders: &["dist", "build", "out", "lib"],
        output_beside_manifest: &[],
        common_folders: &[
            ("deps", &["mix.exs", "rebar.config", "erlang.mk"]),
            ("lib", &["shard.yml"]),
            ("out", &["foundry.toml", "BUILD.gn"]),
        ],
        generated_folders: &["generated", "__generated__", "gen"],
        inputs: &["pubspec.lock", ".tool-versions", "*.g.dart"],
        caches: &[".DS_Store"],
    }),
    compiled: Some(CompiledFiles {
        native_modules: &["*.so", "*.dylib"],
        native_sources: &[
            "*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hh", "*.hpp", "*.hxx", "*.m", "*.mm",
            "*.cu", "*.f", "*.f90", "*.zig",
        ],
        sources: &["*.ex", "*.erl", "*.ml", "*.swift"],
        objects: &["*.o", "*.obj", "*.beam", "*.cmo", "*.cmx"],
    }),
    installation: Some(Installation {
        home_toolchains: &[
            ".asdf",
            ".tool-versions",
            ".local/share/mise",
            ".nix-profile",
            ".config/git/ignore",
        ],
        home_caches: &[".local/bin", ".local/lib", ".pub-cache/hosted"],
        home_settings: &[],
        moved_folders: &[
            ("XDG_CACHE_HOME", ".cache"),
            ("XDG_DATA_HOME", ".local/share"),
        ],
        located_toolchains: None,
        located_caches: None,
        located_secrets: None,
        beside_bin: &[],
        launcher_folders: &["shims"],
    }),
    variables: Some(ToolVariables {
        locations: &[
            "ASDF_DATA_DIR",
            "MISE_DATA_DIR",
            "DEVELOPER_DIR",
            "CURL_CA_BUNDLE",
            "SSL_CERT_FILE",
            "SSL_CERT_DIR",
        ],
        passed: &["SDKROOT"],
        indexes: &[],
        home_folders: &[],
        offline: &[],
        for_home: None,
        for_temp: None,
        in_copy: Some(copy_environment),
    }),
};

fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    // Test runners then neither watch for changes nor write new snapshots. Package managers would
    // refuse a manifest that is newer than its lock file.
    if !layout.installs {
        environment.set("CI", "true");
    }
}
