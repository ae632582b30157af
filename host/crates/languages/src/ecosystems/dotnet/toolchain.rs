//! The .NET SDK and NuGet.

use std::env;
use std::path::{Path, PathBuf};

use crate::ecosystems::copy_environment::{CopyEnvironment, CopyLayout};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Guess, Installation, Manifests, Programs, ToolVariables, Toolchain,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::LastResort(test_command),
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
        names: &["*.csproj", "*.fsproj"],
        only_dependencies: &[],
        layout: None,
        dependency_files: patterns![r"(\.[cf]sproj|(^|/)Directory\.Packages\.props)$"],
        lock_files: patterns![],
        dependency_lines: &[(r"\.[cf]sproj$", r#"<PackageReference Include="([^"]+)"#)],
        build_scripts: &[],
    },
    packages: None,
    builds: None,
    compiled: None,
    installation: Some(Installation {
        home_toolchains: &[],
        // The folder above holds the passwords of feeds.
        home_caches: &[".nuget/packages"],
        home_settings: &[],
        moved_folders: &[("NUGET_PACKAGES", ".nuget/packages")],
        located_toolchains: Some(located_toolchains),
        located_caches: None,
        located_secrets: Some(|home, _| vec![home.join(".dotnet/corefx")]),
        beside_bin: &[],
        launcher_folders: &[],
    }),
    variables: Some(ToolVariables {
        locations: &[],
        passed: &["DOTNET_ROOT", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"],
        indexes: &[],
        home_folders: &[],
        // MSBuild reads variables as properties. The audit asks a server at each restore.
        offline: &[("NuGetAudit", "false")],
        for_home: None,
        for_temp: None,
        in_copy: Some(copy_environment),
    }),
};

fn test_command(root: &ProjectRoot) -> Option<String> {
    let is_solution = |name: &String| name.ends_with(".sln") || name.ends_with(".slnx");
    let has_solution = root.names_in(".").iter().any(is_solution);
    has_solution.then(|| "dotnet test".to_owned())
}

/// `~/.dotnet` also holds the private keys of certificates, so only the SDK's parts are opened.
fn located_toolchains(_: &Path, _: &Path) -> Vec<PathBuf> {
    let Some(root) = env::var_os("DOTNET_ROOT") else {
        return Vec::new();
    };
    let parts = ["dotnet", "host", "packs", "sdk", "sdk-manifests", "shared"];
    parts.map(|part| Path::new(&root).join(part)).into()
}

fn copy_environment(_: &CopyLayout, environment: &mut CopyEnvironment) {
    // Otherwise .NET starts by sizing a file in memory far beyond the limit on files.
    environment.set("DOTNET_EnableWriteXorExecute", "0");
    // Each command has a new home folder, and so is a first run.
    environment.set("DOTNET_NOLOGO", "1");
    environment.set("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false");
    environment.set("DOTNET_CLI_TELEMETRY_OPTOUT", "1");
}
