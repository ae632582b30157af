//! glm-crew: an MCP server that hands coding work to GLM models and returns changes it has tested itself.
//!
//! The library exports only what the binary and the benchmarks use, and promises no stable Rust API.

mod app;
pub mod cli;
pub mod config;
mod copy;
mod db;
mod delegation;
mod diff;
mod ecosystems;
pub mod error;
mod eval;
mod evidence;
mod git;
mod install;
mod jobs;
mod listener;
mod mcp;
pub mod model;
mod reading;
pub mod roles;
mod sandbox;
mod schedules;
mod session;
mod syntax;
mod text;
mod tools;
mod web;
mod worker;
mod workspace;

/// Writes a file for a test, with the folders above it.
#[cfg(test)]
fn write_file(root: &std::path::Path, path: &str, content: impl AsRef<[u8]>) {
    let path = root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
