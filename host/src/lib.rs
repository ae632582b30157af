//! glm-crew: an MCP server that hands coding work to GLM models and returns changes it has tested itself.
//!
//! The library exists for the binary and its tests, and promises no stable Rust API. `docs/ARCHITECTURE.md` has the map.

pub mod app;
pub mod cli;
pub mod config;
pub mod copy;
pub mod db;
pub mod delegation;
pub mod ecosystems;
pub mod error;
pub mod evidence;
pub mod install;
pub mod jobs;
pub mod mcp;
pub mod model;
pub mod roles;
pub mod sandbox;
pub mod schedules;
pub mod session;
pub mod text;
pub mod tools;
pub mod worker;
pub mod workspace;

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
