//! The tools that answer in text.

mod answers;
mod requests;
mod settings;
