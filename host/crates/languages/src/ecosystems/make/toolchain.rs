//! Make and just.

use std::sync::LazyLock;

use regex::Regex;

use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{Guess, Manifests, Programs, Toolchain};
use base::text::pattern;

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::LastResort(last_resort_command),
    programs: Programs {
        wrappers: &[],
        prefixes: &[],
        interpreters: &[],
        task_files: &[
            ("make", "Makefile"),
            ("make", "makefile"),
            ("make", "GNUmakefile"),
            ("just", "justfile"),
            ("just", "Justfile"),
        ],
        chores: &[],
        many_steps: &[],
        native_linters: &[],
    },
    linters: &[],
    manifests: Manifests {
        names: MAKEFILES,
        only_dependencies: &[],
        layout: None,
        dependency_files: patterns![],
        lock_files: patterns![],
        dependency_lines: &[],
        build_scripts: &[
            "Makefile",
            "makefile",
            "GNUmakefile",
            "justfile",
            "Justfile",
        ],
    },
    packages: None,
    builds: None,
    compiled: None,
    installation: None,
    variables: None,
};

const MAKEFILES: &[&str] = &["Makefile", "makefile", "GNUmakefile"];

static TEST_TARGET: LazyLock<Regex> = pattern!(r"(?m)^([\w-]+ +)*test( +[\w-]+)* *:([^=]|$)");

fn last_resort_command(root: &ProjectRoot) -> Option<String> {
    let mut makefiles = MAKEFILES.iter().map(|name| root.read(name));
    makefiles
        .any(|text| TEST_TARGET.is_match(&text))
        .then(|| "make test".to_owned())
}
