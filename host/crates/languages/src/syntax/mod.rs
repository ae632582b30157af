//! Reads source code with tree-sitter: what a file defines, which of its text is code, and how to
//! blank or mutate a function. A grammar is touched only when a file of its language is parsed.

mod comments;
mod contents;
mod definitions;
mod edit;
mod errors;
mod go;
mod java;
mod javascript;
mod javascript_blanks;
mod language;
mod mutations;
mod node;
mod outline;
mod parser;
mod plain;
mod python;
mod rust;
mod rust_defaults;
mod tokens;
mod typescript;

pub use comments::without_comments;
pub use contents::contents;
pub use definitions::Definition;
pub use edit::{Edit, apply};
pub use errors::first_error;
pub use go::mend_imports as mend_go_imports;
pub use language::Kind;
pub use mutations::Mutation;
pub use outline::{Outline, parses};
pub use tokens::{Token, hash};
