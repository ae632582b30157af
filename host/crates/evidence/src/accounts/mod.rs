//! Gives each changed line its account. A `Ledger` says what each line needs, as a pure function of
//! the change, and is then settled with what runs have shown.

mod code;
mod ledger;
mod other_files;
#[cfg(test)]
mod tests;
mod unproven;

pub use ledger::{Ledger, Proof, StepPlace, changed_lines};
pub use unproven::{Lines, Reason, Unproven};
