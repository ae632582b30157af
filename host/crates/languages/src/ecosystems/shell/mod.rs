//! Splits a shell script into its simple commands, each with the folder that it runs in.

mod parse;
mod reader;
mod script;
#[cfg(test)]
mod tests;

pub use script::{ShellScript, SimpleCommand, Word, resolve};
