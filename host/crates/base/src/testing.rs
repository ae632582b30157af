//! Helpers for the tests of every crate.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use proptest::test_runner::{Config, RngSeed};

/// Writes a file, with the folders above it.
pub fn write_file(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Property tests run the same cases every time.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
