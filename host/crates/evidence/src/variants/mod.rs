//! The versions of a change on which tests are run to question a pass. All here is a pure function
//! of the change, and may take seconds of processor time on a large one.

mod choice;
pub mod comparison;
mod conditions;
mod faults;
mod graft;
mod grouping;
pub mod hunks;
mod manifest;
pub mod renames;
mod signatures;
pub mod survey;
mod swap;
#[cfg(test)]
mod tests;
mod variant;

pub use choice::{blanked_functions, is_inert, variants, variants_of};
pub use conditions::conditions;
pub use faults::faults;
pub use languages::ecosystems::{Purpose, purpose};
pub use signatures::signatures;
pub use swap::{new_tests_on_old_source, old_tests_on_new_source};
pub use variant::{Variant, VariantKind};
