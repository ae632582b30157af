//! `install`, `uninstall` and the Claude Code hook.

mod config;
mod entries;
mod hook;
mod key;
mod packages;
