//! Composer.

use crate::ecosystems::linters::{Given, Linter};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Builds, Guess, Installation, ManifestLayout, Manifests, Programs, ToolVariables, Toolchain,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: SETTINGS,
        tests_its_parts: true,
        tests_only_itself: false,
    },
    programs: Programs {
        wrappers: &[],
        prefixes: &["composer exec"],
        interpreters: &["php"],
        task_files: &[],
        chores: &["php-cs-fixer", "phpcs", "phpstan", "pint", "psalm"],
        many_steps: &[],
        native_linters: &[],
    },
    linters: &[Linter {
        program: "phpstan",
        command: "vendor/bin/phpstan analyse --no-progress --error-format raw",
        signs: &[
            ("phpstan.neon", ""),
            ("phpstan.neon.dist", ""),
            ("phpstan.dist.neon", ""),
        ],
        extensions: &["php"],
        is_given: Given::Sources,
    }],
    manifests: Manifests {
        names: &["composer.json"],
        only_dependencies: &[],
        layout: Some(ManifestLayout {
            name: "composer.json",
            test_settings: &["/scripts", "/autoload-dev"],
            dependencies: &["/require", "/require-dev"],
        }),
        dependency_files: patterns![r"(^|/)composer\.(json|lock)$"],
        lock_files: patterns![],
        dependency_lines: &[],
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
        common_folders: &[("vendor", &["composer.json"])],
        generated_folders: &[],
        inputs: &["composer.lock"],
        caches: &[".phpunit.cache", ".phpunit.result.cache"],
    }),
    compiled: None,
    installation: Some(Installation {
        // The folders above these hold `auth.json`.
        home_toolchains: &[".phpenv", ".config/composer/vendor", ".composer/vendor"],
        home_caches: &[],
        home_settings: &[],
        moved_folders: &[],
        located_toolchains: None,
        located_caches: None,
        located_secrets: None,
        beside_bin: &[],
        launcher_folders: &[],
    }),
    variables: Some(ToolVariables {
        locations: &[],
        passed: &[],
        indexes: &[],
        home_folders: &[],
        offline: &[("COMPOSER_DISABLE_NETWORK", "1")],
        for_home: None,
        for_temp: None,
        in_copy: None,
    }),
};

const SETTINGS: &[&str] = &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];

fn test_command(root: &ProjectRoot) -> Option<String> {
    let has_settings = SETTINGS.iter().any(|name| root.has(name));
    let installed = ["vendor/bin/pest", "vendor/bin/phpunit"];
    let program = installed.into_iter().find(|path| root.has(path));
    let program = program.unwrap_or("phpunit");
    if has_settings {
        return Some(program.to_owned());
    }
    let has_tests = root.read("composer.json").contains("phpunit/") && root.has("tests");
    has_tests.then(|| format!("{program} tests"))
}
