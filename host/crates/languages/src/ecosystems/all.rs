//! The ways to go through one part of all ecosystems.

use super::language::{Language, extension_of};
use super::runner::Runner;
use super::toolchain::{Builds, CompiledFiles, Installation, Packages, ToolVariables, Toolchain};
use super::{ALL, other};

pub fn toolchains() -> impl Iterator<Item = &'static Toolchain> {
    ALL.iter().map(|ecosystem| ecosystem.toolchain)
}

pub fn runners() -> impl Iterator<Item = &'static Runner> {
    ALL.iter().flat_map(|ecosystem| ecosystem.runners).copied()
}

pub fn languages() -> impl Iterator<Item = &'static Language> {
    ALL.iter()
        .flat_map(|ecosystem| ecosystem.languages)
        .copied()
}

/// The language that judges this file. One that no language claims gets general guesses.
pub fn language_of(path: &str) -> &'static Language {
    let extension = extension_of(path);
    let found = languages().find(|language| language.extensions.contains(&extension));
    found.unwrap_or(&other::UNKNOWN)
}

pub fn packages() -> impl Iterator<Item = &'static Packages> {
    toolchains().filter_map(|toolchain| toolchain.packages.as_ref())
}

pub fn builds() -> impl Iterator<Item = &'static Builds> {
    toolchains().filter_map(|toolchain| toolchain.builds.as_ref())
}

pub fn compiled_files() -> impl Iterator<Item = &'static CompiledFiles> {
    toolchains().filter_map(|toolchain| toolchain.compiled.as_ref())
}

pub fn installations() -> impl Iterator<Item = &'static Installation> {
    toolchains().filter_map(|toolchain| toolchain.installation.as_ref())
}

pub fn tool_variables() -> impl Iterator<Item = &'static ToolVariables> {
    toolchains().filter_map(|toolchain| toolchain.variables.as_ref())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_extension_hook_or_shim_is_claimed_twice() {
        let mut claimed = HashSet::new();
        for extension in languages().flat_map(|language| language.extensions) {
            assert!(claimed.insert(("extension", *extension)), "{extension}");
        }
        for runner in runners() {
            for (name, _) in runner.hooks.files {
                assert!(claimed.insert(("hook", *name)), "{name}");
            }
            for name in runner.hooks.shims {
                assert!(claimed.insert(("shim", *name)), "{name}");
            }
            if let Some(reports) = &runner.own_reports {
                assert!(claimed.insert(("report", reports.extension)));
            }
        }
    }

    #[test]
    fn every_pattern_compiles_and_none_matches_everything() {
        let mut all = Vec::new();
        for Toolchain { manifests, .. } in toolchains() {
            all.extend([&manifests.dependency_files, &manifests.lock_files]);
        }
        for runner in runners() {
            all.push(&runner.test_folders);
            all.extend(runner.settings.iter().map(|settings| &settings.files));
            if let Some(output) = &runner.output {
                all.extend([
                    &output.failure_lines,
                    &output.load_failure_lines,
                    &output.missing_runner_lines,
                ]);
            }
        }
        for language in languages().chain([&other::UNKNOWN]) {
            let files = &language.files;
            all.extend([
                &files.tests,
                &files.possible_tests,
                &files.runner_stand_ins,
                &files.declarations,
                &language.test_lines,
                &language.missing_name_errors,
            ]);
        }
        for pattern in all {
            assert!(!pattern.is_match("a b"), "{}", pattern.as_str());
        }
    }
}
