//! Checking a change that glm-crew did not make: what it consists of, and by which terms it is graded.

mod change;
mod settings;

pub use change::CheckedChange;
pub use settings::settings_before;
