//! CTest.

use crate::ecosystems::lists::patterns;
use crate::ecosystems::runner::{Hooks, Runner, hooks};

pub static RUNNER: Runner = Runner {
    // Its options can make it build or submit as well, so `ctest` counts as an unknown step.
    is_started_by: |_, _| false,
    invocations: &[],
    value_options: &[],
    test_folders: patterns![],
    settings: None,
    hooks: Hooks {
        files: hooks!["ctest.sh"],
        shims: &["ctest"],
        prepare: None,
    },
    own_reports: None,
    narrow: None,
    output: None,
};
