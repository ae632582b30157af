//! What a change adds for callers, without how it works.

use super::comparison::Comparison;
use base::{ChangeSet, text};
use languages::ecosystems::{FileKind, kind_of};
use languages::syntax::Kind;

const MAX_SIGNATURE_BYTES: usize = 2_000;
const MAX_BYTES: usize = 32_000;

/// By file, the signatures that are new or changed outside tests, each below its containers. They
/// hold no body, comment or value. A new file that cannot be parsed is only named.
pub fn signatures(changes: &ChangeSet) -> String {
    let mut listing = String::new();
    for change in changes {
        if change.after.is_none()
            || !matches!(kind_of(change), FileKind::Source | FileKind::Settings)
        {
            continue;
        }
        let lines = Comparison::of(change).map(|comparison| lines(&comparison));
        let lines = lines.unwrap_or_default();
        let path = text::one_line(&change.path);
        if change.before.is_none() {
            listing.push_str(&format!("{path} (new)\n{lines}"));
        } else if !lines.is_empty() {
            listing.push_str(&format!("{path}\n{lines}"));
        }
    }
    text::head(&listing, MAX_BYTES)
}

fn lines(comparison: &Comparison) -> String {
    let definitions = &comparison.new.outline.definitions;
    let mut is_listed = vec![false; definitions.len()];
    for (index, definition) in definitions.iter().enumerate() {
        let is_known = comparison.new.counterparts[index].is_some_and(|counterpart| {
            comparison.old.outline.definitions[counterpart].signature == definition.signature
        });
        let is_private_field =
            definition.kind == Kind::Value && definition.parent != 0 && !definition.is_public;
        if is_known || is_private_field || matches!(definition.kind, Kind::Test | Kind::Package) {
            continue;
        }
        let mut listed = index;
        while listed != 0 {
            is_listed[listed] = true;
            listed = definitions[listed].parent;
        }
    }
    if !is_listed.contains(&true) {
        return String::new();
    }
    let mut lines = String::new();
    let mut depths = vec![0; definitions.len()];
    for (index, definition) in definitions.iter().enumerate().skip(1) {
        depths[index] = depths[definition.parent] + 1;
        if is_listed[index] || definition.kind == Kind::Package {
            let signature = text::one_line(&definition.signature);
            lines.push_str(&"  ".repeat(depths[index]));
            lines.push_str(&text::head(&signature, MAX_SIGNATURE_BYTES));
            lines.push('\n');
        }
    }
    lines
}
