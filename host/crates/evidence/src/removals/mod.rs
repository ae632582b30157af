//! What a change takes away. No test misses most of it, so each is a doubt unless the task calls for it.

mod files;
mod names;
#[cfg(test)]
mod tests;

use crate::assessment::{Doubt, DoubtCode};
use crate::lab::Lab;
use crate::variants::renames::Renaming;
use base::{ChangeSet, text};

#[derive(Default)]
pub struct Removals {
    pub unasked: Vec<Doubt>,
    /// No task calls for code that uses what is not there, so no judge can clear these.
    pub still_used: Vec<Doubt>,
}

impl Removals {
    /// This blocks.
    pub fn of(changes: &ChangeSet, renaming: &Renaming, lab: &dyn Lab) -> Self {
        let mut found = names::find(changes, renaming, lab);
        found.unasked.extend(files::find(&renaming.rest));
        found
    }
}

fn removed(what: String) -> Doubt {
    Doubt::new(DoubtCode::Removed, format!("the change removes {what}"))
}

fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<String> = names
        .into_iter()
        .map(|name| format!("`{}`", name.as_ref()))
        .collect();
    text::head(&text::one_line(&names.join(", ")), 300)
}
