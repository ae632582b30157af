//! `install`, `uninstall` and the Claude Code hook.

mod config;
mod entries;
mod guide;
mod hook;
mod key;
mod packages;
