//! What is known of each language's tools and test runners.
//!
//! Each ecosystem fills in one [`Ecosystem`], and shared code goes through [`ALL`] of them. A
//! project may mix languages, so no code first decides which one a project is written in.

mod all;
mod classify;
mod commands;
mod copy_environment;
mod ecosystem;
mod go;
mod jvm;
mod make;
mod node;
mod other;
mod project_root;
mod python;
mod ruby;
mod rust;
mod summary;
mod tally;

pub use all::{ALL, any_pattern, entries, is_listed};
pub use classify::{FileKind, classify};
pub use commands::{copy_variables, scripts_in, test_command};
pub use copy_environment::CopyLayout;
pub use project_root::ProjectRoot;
pub use python::is_environment as is_python_environment;
pub use tally::Tally;
