//! Moves the tests that live inside a source file from one version of it to the other.

use std::collections::HashSet;

use super::comparison::Side;
use base::workspace::Blob;
use languages::syntax::{self, Definition, Kind, Splice};

/// The code of `stock` with the inline tests and doctests of `donor`. A test whose place `stock`
/// lacks is left out.
pub fn graft(stock: &Side, donor: &Side) -> Blob {
    let mut edits = Vec::new();
    let mut kept = HashSet::new();
    for (index, definition) in stock.outline.definitions.iter().enumerate() {
        let counterpart = stock.counterparts[index];
        let theirs = counterpart.map(|index| &donor.outline.definitions[index]);
        if definition.kind != Kind::Test {
            if let Some(edit) = swap_docs(definition, theirs, stock, donor) {
                edits.push(edit);
            }
            continue;
        }
        // A test keeps its place, since the order of macros and modules can matter.
        let text = theirs.map_or(&[][..], |theirs| &donor.blob.bytes[theirs.range.clone()]);
        edits.push(Splice::replace(definition.range.clone(), text));
        kept.insert(counterpart);
    }
    for (index, test) in donor.outline.definitions.iter().enumerate() {
        if test.kind == Kind::Test
            && !kept.contains(&Some(index))
            && let Some(parent) = donor.counterparts[test.parent]
        {
            let text = [b"\n", &donor.blob.bytes[test.range.clone()], b"\n"].concat();
            let offset = stock.outline.definitions[parent].members_end;
            edits.push(Splice::insert(offset, text));
        }
    }
    Blob {
        bytes: syntax::apply(&stock.blob.bytes, &edits).into(),
        mode: stock.blob.mode,
    }
}

fn swap_docs(
    ours: &Definition,
    theirs: Option<&Definition>,
    stock: &Side,
    donor: &Side,
) -> Option<Splice> {
    let place = ours.docs.as_ref()?;
    let docs = theirs.and_then(|theirs| theirs.docs.as_ref());
    if !place.has_test && !docs.is_some_and(|docs| docs.has_test) {
        return None;
    }
    let mut text = match docs {
        Some(docs) if !docs.range.is_empty() => donor.blob.bytes[docs.range.clone()].to_vec(),
        _ => place.placeholder.as_bytes().to_vec(),
    };
    if place.range.is_empty() {
        text.extend_from_slice(place.separator.as_bytes());
    }
    if text == stock.blob.bytes[place.range.clone()] {
        return None;
    }
    Some(Splice::replace(place.range.clone(), text))
}
