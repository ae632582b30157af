//! RSpec and minitest.

use crate::ecosystems::lists::patterns;
use crate::ecosystems::runner::{Hooks, Invocation, Runner, RunnerSettings, Takes, hooks};

pub static RUNNER: Runner = Runner {
    is_started_by,
    invocations: &[Invocation::new(
        "rspec",
        Takes::Folders,
        &["-e", "--example"],
    )],
    value_options: &["-I", "-r", "--format", "--require"],
    test_folders: patterns![],
    settings: Some(RunnerSettings {
        files: patterns![r"(^|/)\.rspec$"],
        part_of: |_, _| None,
    }),
    hooks: Hooks {
        files: hooks!["glm_crew_preload.rb", "ruby-preload.sh"],
        shims: &[],
        prepare: None,
    },
    own_reports: None,
    narrow: None,
    output: None,
};

fn is_started_by(program: &str, arguments: &[&str]) -> bool {
    match (program, arguments) {
        ("rspec", _) | ("rake", ["test" | "spec"]) => true,
        ("ruby", [.., file]) => file.ends_with("_test.rb"),
        _ => false,
    }
}
