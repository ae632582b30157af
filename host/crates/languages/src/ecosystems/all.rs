//! The list of ecosystems, and the ways to read one field of them all.

use super::ecosystem::{Ecosystem, Names, Patterns};
use super::{cmake, go, jvm, make, node, other, python, ruby, rust};

/// Test commands run in this order, and programs are looked for in it.
pub static ALL: [&Ecosystem; 9] = [
    &python::ECOSYSTEM,
    &node::ECOSYSTEM,
    &rust::ECOSYSTEM,
    &go::ECOSYSTEM,
    &jvm::ECOSYSTEM,
    &ruby::ECOSYSTEM,
    &cmake::ECOSYSTEM,
    &make::ECOSYSTEM,
    &other::ECOSYSTEM,
];

/// Every ecosystem's entries in one list.
pub fn entries<T: Copy + 'static>(list: fn(&Ecosystem) -> &'static [T]) -> impl Iterator<Item = T> {
    ALL.iter()
        .flat_map(move |ecosystem| list(ecosystem))
        .copied()
}

/// Whether any ecosystem has the name of this file or folder in one list.
pub fn is_listed(name: &str, list: fn(&Ecosystem) -> Names) -> bool {
    entries(list).any(|listed| {
        if let Some(ending) = listed.strip_prefix('*') {
            name.ends_with(ending)
        } else if let Some(start) = listed.strip_suffix('*') {
            name.starts_with(start)
        } else {
            name == listed
        }
    })
}

/// One regular expression that matches what any ecosystem's patterns in one list do.
pub fn any_pattern(list: fn(&Ecosystem) -> Patterns) -> String {
    let groups: Vec<String> = entries(list)
        .map(|pattern| format!("(?:{pattern})"))
        .collect();
    groups.join("|")
}
