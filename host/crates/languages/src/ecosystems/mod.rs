//! What is known of each language's tools and test runners.
//!
//! Each ecosystem fills in one [`Ecosystem`], and shared code goes through [`ALL`] of them. A
//! project may mix languages, so no code first decides which one a project is written in.

mod all;
mod classify;
mod cmake;
mod commands;
mod copy_environment;
mod ecosystem;
mod events;
mod go;
mod junit;
mod jvm;
mod made_folders;
mod make;
mod missing_names;
mod node;
mod other;
mod parts;
mod project_root;
mod python;
mod results;
mod ruby;
mod run_folder;
mod rust;
mod scripts;
mod shell;
mod steps;
mod summary;
mod tally;
mod tree;

pub use all::{ALL, any_pattern, entries, is_listed};
pub use classify::{FileKind, classify};
pub use commands::{copy_variables, test_command};
pub use copy_environment::CopyLayout;
pub use made_folders::{holds_generated_code, is_made_by_a_tool};
pub use missing_names::missing_names;
pub use parts::{Part, may_test_other_languages, parts};
pub use project_root::ProjectRoot;
pub use python::is_environment as is_python_environment;
pub use results::{
    BrokenUnit, Outcome, Reason, Selection, TestResult, TestResults, without_parameters,
};
pub use run_folder::{HookRequest, RunFolder};
pub use scripts::{scripts_in, scripts_reached};
pub use shell::{SimpleCommand, Word, resolve, simple_commands};
pub use steps::{Ending, ending};
pub use tally::Tally;
pub use tree::Tree;

#[cfg(test)]
mod parser_tests;
