//! What many ecosystems share, and the little that is known of those without a module.

use super::copy_environment::{CopyEnvironment, CopyLayout};
use super::ecosystem::Ecosystem;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    wrappers: &["env", "exec", "time", "timeout", "nice", "xvfb-run", "run"],
    interpreters: &["sh", "bash", "zsh", "source", "perl"],

    // Deeper down, a folder of such a name may be a part of the program.
    test_files: &[r"^((packages|crates|apps|libs)/[^/]+/)?(tests?|e2e)/"],
    possible_test_files: &[
        r"(^|/)(tests?|specs?|e2e)/",
        r"[._-](test|spec)s?\.[a-z]+$",
        r"(^|/)tests?([_-][^/]*)?\.sh$",
        r"Tests?\.(cs|php|swift)$",
    ],

    import_lines: &[r"^import "],
    silencing_lines: &[
        // A decorator or an attribute can switch a test off.
        r"(?i)^(@|#\[).*(skip|xfail|expectedfailure|ignore|disabled|should_panic|cfg\(|patch)",
        r"(?i)\bskip(test|now|f)?\(",
        // Control flow and block comments can go around its assertions.
        r"(?i)^(return|continue|break|exit|try|if|with|raise|del)\b",
        r#"^(/\*|"""|''')"#,
        // A mock or an assignment to a member can replace what it tests.
        r"(?i)\b(mock|patch)\b",
        r"^\w+(\.\w+)+\s*=[^=]",
    ],

    dependency_files: &[
        r"(^|/)(composer\.(json|lock)|pubspec\.(yaml|lock)|mix\.(exs|lock)|\.tool-versions)$",
    ],
    package_folders: &["vendor", "Pods", "deps", ".dart_tool"],
    incremental_folders: &["_build", ".build"],
    output_folders: &["dist", "build", "out", "lib"],
    generated_folders: &["generated", "__generated__", "gen"],
    build_inputs: &[
        "composer.lock",
        "pubspec.lock",
        ".tool-versions",
        "*.g.dart",
    ],
    caches: &[".DS_Store"],
    native_modules: &["*.so", "*.dylib"],
    native_sources: &[
        "*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hh", "*.hpp", "*.hxx", "*.m", "*.mm", "*.cu",
        "*.f", "*.f90", "*.zig",
    ],
    compiled_sources: &["*.ex", "*.erl", "*.ml", "*.swift"],
    compiled_files: &["*.o", "*.obj", "*.beam", "*.cmo", "*.cmx"],

    home_toolchains: &[
        ".asdf",
        ".tool-versions",
        ".local/share/mise",
        ".nix-profile",
        ".config/git/ignore",
    ],
    home_caches: &[".local/bin", ".local/lib", ".pub-cache/hosted"],
    moved_folders: &[
        ("XDG_CACHE_HOME", ".cache"),
        ("XDG_DATA_HOME", ".local/share"),
    ],
    launcher_folders: &["shims"],
    location_variables: &[
        "ASDF_DATA_DIR",
        "MISE_DATA_DIR",
        "DOTNET_ROOT",
        "CURL_CA_BUNDLE",
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
    ],
    passed_variables: &["DEVELOPER_DIR", "SDKROOT"],
    copy_environment,
    ..Ecosystem::EMPTY
};

fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    // Test runners then neither watch for changes nor write new snapshots. Package managers would
    // refuse a manifest that is newer than its lock file.
    if !layout.installs {
        environment.set("CI", "true");
    }
}
