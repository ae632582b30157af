//! JavaScript and TypeScript: Jest, Vitest, Mocha and `node --test`, with npm, pnpm, Yarn and Bun.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::copy_environment::{CopyEnvironment, CopyLayout};
use super::ecosystem::{Ecosystem, USUAL_OUTPUT, hooks, lines_that_set};
use super::project_root::ProjectRoot;
use super::summary::{self, Counts, number};
use base::text::pattern;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    test_command,
    tests_only_itself: true,
    wrappers: &["npx", "cross-env"],
    interpreters: &["node", "tsx"],

    summaries: |lines| summary::find(lines, count),
    failure_lines: &[r"^\s*FAIL +\S", r"^not ok "],
    // Vitest's summary says "no tests" when the files fail to load.
    load_failure_lines: &["Failed Suites", "failed to run"],
    missing_runner_lines: &[
        "ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL",
        // `packageManager` pins a version that is not installed.
        "ERR_PNPM_(NO_OFFLINE_META|BAD_PM_VERSION|UNSUPPORTED_ENGINE)",
        "Failed to switch pnpm to",
        "Command failed.*pnpm.* add .*pnpm",
        "Refusing to run pnpm@",
        "Network access disabled by the environment",
        "(?i)error when performing the request to .*(pnpm|yarn)",
        r"project's package\.json defines .packageManager",
    ],

    missing_name_errors: &[
        r"(?:export named|exported member|Named export) '(\w+)'",
        r"Property '(\w+)' does not exist",
        r"(\w+)\)? is not a (?:function|constructor)",
        r"(?:Cannot find module|Failed to load url|Failed to resolve import) \W?\.[\w./-]*/(\w+)",
    ],
    hooks: hooks![
        "jest.cjs",
        "mocha-events.cjs",
        "node-test.cjs",
        "node.sh",
        "preload.cjs",
        "session.cjs",
        "vitest-loader.cjs",
        "vitest.cjs"
    ],
    shims: &["node"],

    test_files: &[
        r"\.(test|spec)\.[cm]?[jt]sx?$",
        r"(^|/)(__tests__|__snapshots__|__mocks__)/",
    ],
    possible_test_files: &[r"(^|/)tests?([_-][^/]*)?\.[cm]?[jt]s$"],
    runner_files: &[
        r"(^|/)\.mocharc[^/]*$",
        r"(^|/)(jest|vitest|playwright)\.(config|setup|workspace)\.[a-z]+$",
    ],
    manifests: &["package.json"],
    dependency_files: &[
        r"(^|/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml)$",
        r"(^|/)(yarn\.lock|\.yarnrc\.yml|bun\.lockb?|\.nvmrc)$",
    ],
    runner_settings,

    definition_lines: &[
        r"^(export )?(async )?function ",
        r"^(it|test|describe)(\.\w+)*[(`]",
    ],
    silencing_lines: &[r"(?i)\bspyon\b"],
    far_reaching_lines: &[
        r"\.only\b",
        r"^f(it|describe)\(",
        r"^(vi|jest)\.mock\(",
        r"\bprocess\.exit\(",
    ],

    holds_packages,
    package_folders: &["bower_components"],
    package_links: &["node_modules"],
    output_folders: &["esm", "cjs"],
    building_installers: &["package.json"],
    output_beside_manifest: USUAL_OUTPUT,
    generated_folders: &[".svelte-kit", ".nuxt", ".astro", ".react-router"],
    build_inputs: &[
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
        ".parcel-cache",
        ".vite",
        ".next",
        ".eslintcache",
        "*.tsbuildinfo",
    ],
    native_modules: &["*.node"],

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
    index_variables: &[
        "npm_config_registry",
        "NPM_CONFIG_REGISTRY",
        "COREPACK_NPM_REGISTRY",
    ],
    launcher_folders: &[PROGRAMS],
    location_variables: &[
        "NVM_DIR",
        "VOLTA_HOME",
        "FNM_DIR",
        "PNPM_HOME",
        "COREPACK_HOME",
        "PLAYWRIGHT_BROWSERS_PATH",
        "NODE_EXTRA_CA_CERTS",
    ],
    offline_variables: &[
        ("npm_config_offline", "true"),
        ("pnpm_config_offline", "true"),
        ("COREPACK_ENABLE_NETWORK", "0"),
    ],
    copy_environment,
    ..Ecosystem::EMPTY
};

const PROGRAMS: &str = "node_modules/.bin";
/// Each package manager but npm, after the lock file that shows it.
const MANAGERS: &[(&str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun run"),
    ("bun.lockb", "bun run"),
];
/// A script whose name has one of these words may take part in a verdict.
const CHECKING_SCRIPTS: &[&str] = &[
    "test", "check", "lint", "build", "verify", "spec", "unit", "ci",
];

static JEST_OR_VITEST_SUMMARY: LazyLock<Regex> =
    pattern!(r"(^|\s)Tests:? +(\d+ (passed|failed|skipped|todo|total)|no tests)");
static MOCHA_SUMMARY: LazyLock<Regex> = pattern!(r"^\s*\d+ (passing \(|failing$|pending$)");
static NODE_SUMMARY: LazyLock<Regex> = pattern!(r"^[#ℹ] (pass|fail|skipped|todo) (\d+)$");
static NONE_FOUND: LazyLock<Regex> = pattern!(r"^No test(s| files) found");

fn test_command(root: &ProjectRoot) -> Option<String> {
    let package: Value = serde_json::from_str(&root.read("package.json")).ok()?;
    let script = package["scripts"]["test"].as_str()?;
    if script.contains("no test specified") {
        return None;
    }
    for (lock_file, manager) in MANAGERS {
        if root.has(lock_file) || root.above.is_some_and(|above| above.has(lock_file)) {
            return Some(format!("{manager} test"));
        }
    }
    Some("npm test".to_owned())
}

fn count(line: &str) -> Option<Counts> {
    if JEST_OR_VITEST_SUMMARY.is_match(line) || MOCHA_SUMMARY.is_match(line) {
        return Some(Counts::from_words(line));
    }
    if let Some(found) = NODE_SUMMARY.captures(line) {
        return Some(Counts::of_outcome(&found[1], number(&found[2])));
    }
    if NONE_FOUND.is_match(line) {
        return Some(Counts {
            none_found: true,
            ..Counts::default()
        });
    }
    None
}

fn runner_settings(name: &str, content: &str) -> Option<String> {
    if name == "package.json" {
        return Some(package_settings(&serde_json::from_str(content).ok()?));
    }
    if name.starts_with("tsconfig") {
        let keys = [r#""noCheck""#, r#""strict""#, r#""exclude""#];
        return Some(lines_that_set(content, &keys));
    }
    if name.starts_with("vite.config.") {
        let (_, from_test_key) = content.split_once("test:")?;
        return Some(from_test_key.to_owned());
    }
    None
}

fn package_settings(package: &Value) -> String {
    let mut settings = String::new();
    if let Some(scripts) = package["scripts"].as_object() {
        for (name, script) in scripts {
            if CHECKING_SCRIPTS.iter().any(|word| name.contains(word)) {
                settings += &script.to_string();
            }
        }
    }
    for runner in ["jest", "mocha", "ava"] {
        if let Some(section) = package.get(runner) {
            settings += &section.to_string();
        }
    }
    settings
}

fn holds_packages(folder: &Path, is_ignored: bool) -> bool {
    let is_in_yarn = folder
        .parent()
        .is_some_and(|parent| parent.ends_with(".yarn"));
    folder.ends_with("node_modules") || (is_ignored && is_in_yarn)
}

fn copy_environment(layout: &CopyLayout, environment: &mut CopyEnvironment) {
    environment.set("npm_config_verify_deps_before_run", "false");
    environment.set("pnpm_config_verify_deps_before_run", "false");
    environment.set("npm_config_confirm_modules_purge", "false");
    environment.set("npm_config_update_notifier", "false");
    let programs = layout.seen_at.join(PROGRAMS);
    environment.program_folders.push(programs);
}
