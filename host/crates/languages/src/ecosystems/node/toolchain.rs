//! npm, pnpm, Yarn and Bun.

use std::path::{Path, PathBuf};

use super::language::EXTENSIONS;
use super::package_scripts::PackageScripts;
use crate::ecosystems::copy_environment::{CopyEnvironment, CopyLayout};
use crate::ecosystems::linters::{Given, Linter};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Builds, CompiledFiles, Guess, Installation, ManifestLayout, Manifests, Packages, Programs,
    ToolVariables, Toolchain, USUAL_OUTPUT,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: &[],
        tests_its_parts: true,
        tests_only_itself: true,
    },
    programs: Programs {
        wrappers: &["npx", "bunx", "cross-env"],
        prefixes: &["npx", "bunx", "cross-env", "pnpm exec"],
        interpreters: &["node", "tsx"],
        task_files: &[],
        chores: &["biome", "eslint", "oxlint", "prettier", "tsc"],
        many_steps: &["turbo"],
        native_linters: &[],
    },
    linters: &[
        Linter {
            program: "eslint",
            command: "eslint",
            signs: &[
                ("eslint.config.js", ""),
                ("eslint.config.mjs", ""),
                ("eslint.config.cjs", ""),
                ("eslint.config.ts", ""),
                (".eslintrc", ""),
                (".eslintrc.js", ""),
                (".eslintrc.cjs", ""),
                (".eslintrc.json", ""),
                (".eslintrc.yml", ""),
                ("package.json", "eslintConfig"),
            ],
            extensions: EXTENSIONS,
            is_given: Given::AllFiles,
        },
        Linter {
            program: "biome",
            command: "biome lint --reporter github --no-errors-on-unmatched",
            signs: &[("biome.json", ""), ("biome.jsonc", "")],
            extensions: EXTENSIONS,
            is_given: Given::AllFiles,
        },
        Linter {
            program: "tsc",
            command: "tsc --noEmit --pretty false",
            signs: &[("tsconfig.json", "")],
            extensions: &["ts", "tsx", "cts", "mts"],
            is_given: Given::Nothing,
        },
        Linter {
            program: "vite",
            command: "vite build --logLevel error --outDir \"$TMPDIR/built\"",
            signs: &[("package.json", "vite build")],
            extensions: EXTENSIONS,
            is_given: Given::Nothing,
        },
    ],
    manifests: Manifests {
        names: &["package.json"],
        only_dependencies: &[],
        layout: Some(ManifestLayout {
            name: "package.json",
            test_settings: &[
                "/scripts", "/config", "/jest", "/mocha", "/ava", "/tap", "/c8", "/nyc",
            ],
            dependencies: &[
                "/dependencies",
                "/devDependencies",
                "/peerDependencies",
                "/optionalDependencies",
            ],
        }),
        dependency_files: patterns![
            r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml)$",
            r"(^|/)(yarn\.lock|\.yarnrc\.yml|bun\.lockb?|\.nvmrc)$",
        ],
        lock_files: patterns![r"(^|/)npm-shrinkwrap\.json$"],
        dependency_lines: &[],
        build_scripts: &["package.json"],
    },
    packages: Some(Packages {
        is_folder: Some(holds_packages),
        folders: &["bower_components"],
        links: &["node_modules"],
        metadata_folders: &[],
        building_installers: &["package.json"],
        missing_errors: patterns![
            r#"(?:[Cc]annot find (?:module|package)|resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)"#
        ],
    }),
    builds: Some(Builds {
        incremental_folders: &[],
        marks: &[],
        beside_manifest: &[],
        cleaning_manifests: &[],
        output_folders: &["esm", "cjs"],
        output_beside_manifest: USUAL_OUTPUT,
        common_folders: &[
            ("cjs", &["package.json"]),
            ("esm", &["package.json"]),
            ("lib", &["package.json", "tsconfig.json"]),
            ("out", &["package.json", "tsconfig.json"]),
        ],
        generated_folders: &[".svelte-kit", ".nuxt", ".astro", ".react-router"],
        inputs: &[
            "package-lock.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            ".pnp.cjs",
            ".pnp.loader.mjs",
            ".nvmrc",
            "*.gen.ts",
            "*-env.d.ts",
        ],
        caches: &[
            ".nyc_output",
            ".turbo",
            "test-results",
            "playwright-report",
            ".parcel-cache",
            ".vite",
            ".next",
            ".eslintcache",
            "*.tsbuildinfo",
        ],
    }),
    compiled: Some(CompiledFiles {
        native_modules: &["*.node"],
        native_sources: &[],
        sources: &[],
        objects: &[],
    }),
    installation: Some(Installation {
        home_toolchains: &[
            ".nvm",
            ".volta",
            ".fnm",
            ".local/share/fnm",
            ".bun/bin",
            ".deno/bin",
        ],
        home_caches: &[
            ".local/share/pnpm",
            "Library/pnpm",
            ".cache/node/corepack",
            ".yarn/berry/cache",
            ".cache/ms-playwright",
            "Library/Caches/ms-playwright",
        ],
        home_settings: &[".npmrc"],
        moved_folders: &[("BUN_INSTALL", ".bun")],
        located_toolchains: None,
        located_caches: None,
        located_secrets: None,
        beside_bin: &[],
        launcher_folders: &[PROGRAMS],
    }),
    variables: Some(ToolVariables {
        locations: &[
            "NVM_DIR",
            "VOLTA_HOME",
            "FNM_DIR",
            "PNPM_HOME",
            "COREPACK_HOME",
            "PLAYWRIGHT_BROWSERS_PATH",
            "NODE_EXTRA_CA_CERTS",
        ],
        passed: &[],
        indexes: &[
            "npm_config_registry",
            "NPM_CONFIG_REGISTRY",
            "COREPACK_NPM_REGISTRY",
        ],
        home_folders: &[],
        offline: &[
            ("npm_config_offline", "true"),
            ("pnpm_config_offline", "true"),
            ("COREPACK_ENABLE_NETWORK", "0"),
        ],
        for_home: None,
        for_temp: None,
        in_copy: Some(copy_environment),
    }),
};

const PROGRAMS: &str = "node_modules/.bin";
/// Each package manager but npm, after the lock file that shows it.
const MANAGERS: &[(&str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun run"),
    ("bun.lockb", "bun run"),
];

fn test_command(root: &ProjectRoot) -> Option<String> {
    let scripts = PackageScripts::read("", root.reader)?;
    let is_there = |name: &str| root.has(name) || root.above.is_some_and(|above| above.has(name));
    let locked = MANAGERS.iter().find(|(lock_file, _)| is_there(lock_file));
    let manager = locked.map_or("npm", |(_, manager)| manager);
    let has_script = |name| {
        scripts
            .get(name)
            .is_some_and(|it| !it.contains("no test specified"))
    };
    let names = root.names_in(".");
    let is_test = |name: &str| name.contains(".test.") || name.contains(".spec.");
    let has_own_tests = || {
        let mut tests = root.files_below(&["src", "test", "tests"], is_test);
        tests.extend(names.iter().filter(|name| is_test(name)).cloned());
        let is_own = |path: &String| !root.read(path).contains("@playwright/test");
        tests.iter().any(is_own)
    };

    if has_script("test") {
        Some(format!("{manager} test"))
    } else if has_script("test:unit") {
        Some(format!(
            "{} run test:unit",
            manager.trim_end_matches(" run")
        ))
    } else if root.read("turbo.json").contains("\"test\"") {
        Some("npx turbo run test".to_owned())
    } else if manager == "bun run" && has_own_tests() {
        Some("bun test".to_owned())
    } else if names.iter().any(|it| it.starts_with("playwright.config.")) {
        Some("npx playwright test".to_owned())
    } else {
        None
    }
}

fn holds_packages(folder: &Path, is_ignored: bool) -> bool {
    let is_in_yarn = folder
        .parent()
        .is_some_and(|parent| parent.ends_with(".yarn"));
    folder.ends_with("node_modules") || (is_ignored && is_in_yarn)
}

fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    environment.set("pnpm_config_verify_deps_before_run", "false");
    // Older versions of pnpm go by npm's variables, and npm warns of each that it does not know.
    let is_pnpms = |(_, source): &(&str, PathBuf)| source.join(".modules.yaml").exists();
    if layout.tree.join("pnpm-lock.yaml").exists() || layout.mounted.iter().any(is_pnpms) {
        environment.set("npm_config_verify_deps_before_run", "false");
        environment.set("npm_config_confirm_modules_purge", "false");
    }
    environment.set("npm_config_update_notifier", "false");
    // Turborepo would keep the hooks' variables from the tests, or replay an earlier run.
    environment.set("TURBO_ENV_MODE", "loose");
    environment.set("TURBO_FORCE", "true");
    environment.set("TURBO_TELEMETRY_DISABLED", "1");
    let programs = layout.seen_at.join(PROGRAMS);
    environment.program_folders.push(programs);
}
