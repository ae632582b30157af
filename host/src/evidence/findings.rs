//! What the host has found out about a change beyond its verdict.

use super::shift::Shift;
use crate::jobs::assessment::{Doubt, Independent, Mutants};

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub shift: Shift,
    pub mutants: Mutants,
    pub independent: Independent,
    /// Whether the independent tests pass, and would not if the change were broken.
    pub is_confirmed: bool,
    pub doubts: Vec<Doubt>,
    pub notes: Vec<String>,
}

impl Findings {
    pub fn set_confirmed(&mut self, can_fail: bool) {
        self.is_confirmed = can_fail;
        if !can_fail {
            let note = "the independent tests pass even when the changed code is blanked";
            self.notes.push(note.to_owned());
        }
    }
}
