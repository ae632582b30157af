//! What is known of each language's tools and test runners.

pub mod detect;
pub mod tally;
