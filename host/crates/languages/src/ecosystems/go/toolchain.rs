//! The `go` command and its modules.

use std::env;

use crate::ecosystems::copy_environment::{CopyEnvironment, CopyLayout};
use crate::ecosystems::linters::{Given, Linter};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Builds, Guess, Installation, Manifests, Programs, ToolVariables, Toolchain,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: &[],
        tests_its_parts: false,
        tests_only_itself: false,
    },
    programs: Programs {
        wrappers: &[],
        prefixes: &[],
        interpreters: &[],
        task_files: &[],
        chores: &["go build", "go fmt", "go vet", "golangci-lint"],
        many_steps: &[],
        native_linters: &["golangci-lint", "staticcheck"],
    },
    linters: &[Linter {
        program: "golangci-lint",
        command: "golangci-lint run",
        signs: &[
            (".golangci.yml", ""),
            (".golangci.yaml", ""),
            (".golangci.toml", ""),
        ],
        extensions: &["go"],
        is_given: Given::Nothing,
    }],
    manifests: Manifests {
        names: &[MANIFEST],
        only_dependencies: &["go.mod"],
        layout: None,
        dependency_files: patterns![r"(^|/)go\.(mod|sum|work)$"],
        lock_files: patterns![r"(^|/)go(\.work)?\.sum$"],
        dependency_lines: &[(r"(^|/)go\.mod$", r"(?m)^(?:require)?\s+(\S+) v\S+\s*$")],
        build_scripts: &[],
    },
    packages: None,
    builds: Some(Builds {
        incremental_folders: &[],
        marks: &[],
        beside_manifest: &[],
        cleaning_manifests: &[],
        output_folders: &[],
        output_beside_manifest: &[],
        common_folders: &[("vendor", &[MANIFEST, "go.work"])],
        generated_folders: &[],
        inputs: &["go.work", "go.work.sum", "*.pb.go"],
        caches: &[],
    }),
    compiled: None,
    installation: Some(Installation {
        home_toolchains: &["go/bin", "sdk"],
        home_caches: &["go/pkg/mod", "go/pkg/sumdb"],
        home_settings: &[".config/go/env", "Library/Application Support/go/env"],
        moved_folders: &[("GOPATH", "go")],
        located_toolchains: None,
        located_caches: Some(|_, _| {
            env::var_os("GOMODCACHE")
                .into_iter()
                .map(Into::into)
                .collect()
        }),
        located_secrets: None,
        beside_bin: &[(
            "pkg/include/textflag.h",
            &["VERSION", "go.env", "pkg", "src"],
        )],
        launcher_folders: &[],
    }),
    variables: Some(ToolVariables {
        locations: &["GOROOT", "GOBIN"],
        passed: &[
            "GOPATH",
            "GOMODCACHE",
            "GOFLAGS",
            "GOTOOLCHAIN",
            "GOEXPERIMENT",
            "GOPRIVATE",
            "CGO_ENABLED",
        ],
        indexes: &["GOPROXY", "GOSUMDB", "GONOSUMDB"],
        home_folders: &[],
        offline: &[("GOPROXY", "off")],
        for_home: None,
        for_temp: None,
        in_copy: Some(copy_environment),
    }),
};

const MANIFEST: &str = "go.mod";

fn test_command(root: &ProjectRoot) -> Option<String> {
    if !root.has(MANIFEST) {
        return None;
    }
    Some("go test ./...".to_owned())
}

fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    environment.set("GOCACHE", layout.cache.join("go"));
}
