//! Make and just, which run other ecosystems' tools.

use super::ecosystem::Ecosystem;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    task_files: &[
        ("make", "Makefile"),
        ("make", "makefile"),
        ("make", "GNUmakefile"),
        ("just", "justfile"),
        ("just", "Justfile"),
    ],
    manifests: &["Makefile", "makefile", "GNUmakefile"],
    ..Ecosystem::EMPTY
};
