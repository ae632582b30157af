//! What is known of each language, its tools and its test runners.
//!
//! Each folder here fills in one [`Ecosystem`](ecosystem::Ecosystem), and `ALL` lists them. A
//! project may mix languages, so shared code asks every [`Toolchain`] and [`Runner`]. A file is
//! judged by its own [`Language`] alone.

mod cmake;
mod dotnet;
mod go;
mod jvm;
mod make;
mod node;
mod other;
mod php;
mod python;
mod ruby;
mod rust;

/// Test commands run in this order, and programs are looked for in it.
static ALL: &[&ecosystem::Ecosystem] = &[
    &python::ECOSYSTEM,
    &node::ECOSYSTEM,
    &rust::ECOSYSTEM,
    &go::ECOSYSTEM,
    &jvm::ECOSYSTEM,
    &ruby::ECOSYSTEM,
    &php::ECOSYSTEM,
    &cmake::ECOSYSTEM,
    &make::ECOSYSTEM,
    &dotnet::ECOSYSTEM,
    &other::ECOSYSTEM,
];

mod all;
mod classify;
mod commands;
mod conventions;
mod copy_environment;
mod dependencies;
mod ecosystem;
mod events;
mod junit;
mod language;
mod lint_output;
mod linters;
mod lists;
mod made_folders;
mod missing_names;
mod parts;
mod project_root;
mod reach;
mod results;
mod run_folder;
mod run_mode;
mod runner;
mod scripts;
mod shell;
mod steps;
mod summary;
mod tally;
mod test_id;
mod toolchain;
mod tree;
mod varying_ids;

pub use all::{
    builds, compiled_files, installations, language_of, packages, runners, tool_variables,
    toolchains,
};
pub use classify::{
    FileKind, Purpose, classify, kind_of, may_be_programs_data, names_dependencies, purpose,
    runner_settings,
};
pub use commands::{copy_variables, test_command};
pub use copy_environment::CopyLayout;
pub use dependencies::dependencies_in;
pub use language::Language;
pub(crate) use language::extension_of;
pub use lint_output::{LintFinding, lint_findings};
pub use linters::{LintCommand, linters_for};
pub(crate) use lists::Patterns;
pub use lists::is_listed;
pub use made_folders::{holds_generated_code, is_made_by_a_tool};
pub use missing_names::missing_names_for;
pub use node::{PackageScripts, ScriptCall};
pub use parts::{Part, may_test_other_languages, parts};
pub use project_root::{ProjectRoot, names_on_disk};
pub use python::{is_environment as is_python_environment, shows_exception};
pub use reach::Reach;
pub use results::{BrokenUnit, Outcome, Reason, Selection, TestResult, TestResults};
pub use run_folder::{HookRequest, RunFolder};
pub use run_mode::RunMode;
pub use runner::{Runner, Takes};
pub use scripts::{scripts_in, scripts_reached};
pub use shell::{ShellScript, SimpleCommand, Word, resolve};
pub use steps::{Ending, chores_in, ending};
pub use tally::{Tally, means_no_tests, says_runner_is_missing};
pub use test_id::TestId;
pub use toolchain::{ManifestLayout, Toolchain};
pub use tree::Tree;
pub use varying_ids::Renames;

#[cfg(test)]
mod parser_tests;
