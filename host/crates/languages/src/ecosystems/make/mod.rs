//! Make and just, which run other ecosystems' tools.

use std::sync::LazyLock;

use regex::Regex;

use super::ecosystem::Ecosystem;
use super::project_root::ProjectRoot;
use base::text::pattern;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    last_resort_command,
    task_files: &[
        ("make", "Makefile"),
        ("make", "makefile"),
        ("make", "GNUmakefile"),
        ("just", "justfile"),
        ("just", "Justfile"),
    ],
    manifests: MAKEFILES,
    ..Ecosystem::EMPTY
};

const MAKEFILES: &[&str] = &["Makefile", "makefile", "GNUmakefile"];

static TEST_TARGET: LazyLock<Regex> = pattern!(r"(?m)^([\w-]+ +)*test( +[\w-]+)* *:([^=]|$)");

fn last_resort_command(root: &ProjectRoot) -> Option<String> {
    let mut makefiles = MAKEFILES.iter().map(|name| root.read(name));
    makefiles
        .any(|text| TEST_TARGET.is_match(&text))
        .then(|| "make test".to_owned())
}
