//! Roles: WebAssembly components and prompt files, found in folders and run in a sandbox.

mod bindings;
mod built_in;
mod cache;
pub mod cases;
mod clocks;
mod collection;
mod compiler;
mod findings;
mod guest;
mod host_calls;
mod imports;
mod instance;
mod loader;
mod meter;
pub mod name;
mod original;
mod pinned;
mod prompt_file;
mod reader;
mod registry;
mod runtime;
pub mod savepoints;
mod scope;
mod self_report;
mod watch;

use std::sync::Arc;

pub use bindings::{
    Attachment, CommandOutput, Description, Entry, Finding, Hit, Kind, Note, Outcome, Task, Trial,
    Verification,
};
pub use compiler::{Compiled, Compiler};
pub use findings::{Findings, SEVERITIES};
pub use guest::Conditions;
pub use imports::{
    Answer, CallerCall, CrewCall, Import, Imports, ModelCall, ProgressCall, Reply, SourceCall,
    WorkspaceCall,
};
pub use reader::Reader;
pub use registry::{Listed, Listing, Problem, Registry, kind_name};
pub use scope::Scope;
pub use self_report::{OpenFinding, ReviewResult, SelfReport};
pub use watch::FolderWatch;

/// One version of a role, ready to run.
#[derive(Clone)]
pub struct Role {
    pub name: String,
    pub description: String,
    pub version: String,
    pub kind: Kind,
    /// `built-in`, or the file's path.
    pub source: String,
    pub component: Arc<Compiled>,
    /// The text of a prompt-only role, which `component` then is the template for.
    pub prompt: String,
    /// The model that a prompt-only role asks for.
    pub model: Option<String>,
    /// Of a broken file that would have won over this role.
    pub warning: Option<String>,
}
