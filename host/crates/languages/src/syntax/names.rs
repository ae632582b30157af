//! The names that a file binds and uses. Scopes are not told apart, so a name that is bound anywhere
//! in the file counts as bound.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::blocks;
use super::grammar::NodeInTree;
use super::node::{text, walk_in_tree};
use crate::ecosystems::language_of;

/// A pair is the kind of a node and one of its fields. An empty field stands for all.
pub struct NameRules {
    /// The kinds of node that are names of variables.
    pub uses: &'static [&'static str],
    /// The names in these are no variables of the file.
    pub unrelated: &'static [(&'static str, &'static str)],
    pub bindings: &'static [(&'static str, &'static str)],
    /// The kind of import that may bind any name.
    pub wildcard: &'static str,
    /// Names that need no binding, and that are often imported all the same.
    pub built_in: &'static [&'static str],
}

#[derive(Default)]
pub struct Names {
    /// At the top of the file.
    pub imported_or_defined: BTreeSet<String>,
    /// What is used and not bound, with the first line that does so, counted from 1.
    pub free: BTreeMap<String, usize>,
    pub borrowed: Vec<Borrowed>,
    /// The members that the file defines or assigns to.
    pub members: BTreeSet<String>,
}

/// A name that is taken from a module or an object.
pub struct Borrowed {
    pub name: String,
    /// That module or object, as it is written.
    pub from: String,
    pub line: usize,
}

impl Names {
    /// `None` for a language whose compiler checks names, or that is not parsed.
    pub fn of(path: &str, source: &[u8]) -> Option<Self> {
        let rules = language_of(path).syntax.names?;
        let (guards, tree) = blocks::parse(path, source)?;
        let mut names = Self::default();
        let mut bound = BTreeSet::new();
        // Where the nodes end that the walk is in.
        let (mut unrelated, mut binding, mut local) = (0, 0, 0);
        let mut import = (0, String::new());
        let mut has_wildcard = false;
        walk_in_tree(tree.root_node(), |place| {
            let (node, kind, start) = (place.node, place.node.kind(), place.node.start_byte());
            if is_among(place, rules.unrelated) {
                unrelated = unrelated.max(node.end_byte());
            } else if is_among(place, rules.bindings) {
                binding = binding.max(node.end_byte());
            }
            let is_scope =
                (guards.is_function)(place.parent) || place.parent.kind().starts_with("class");
            if is_scope && place.field != Some("name") {
                local = local.max(node.end_byte());
            }
            if let Some(module) = module_of(node) {
                import = (node.end_byte(), text(module, source).into_owned());
            }
            has_wildcard |= kind == rules.wildcard;
            if !rules.uses.contains(&kind) && kind != "property_identifier" {
                return;
            }
            let (name, line) = (
                text(node, source).into_owned(),
                node.start_position().row + 1,
            );
            let is_member = matches!(place.field, Some("attribute" | "property"));
            let object = place
                .parent
                .child_by_field_name("object")
                .filter(|_| is_member);
            let from = object.map(|it| text(it, source).into_owned());
            if let Some(from) = from.or((start < import.0).then(|| import.1.clone())) {
                let name = name.clone();
                names.borrowed.push(Borrowed { name, from, line });
            }
            if place.field == Some("name") && start < local || is_member && start < binding {
                names.members.insert(name.clone());
            }
            if start < unrelated || kind == "property_identifier" {
                return;
            }
            if start < binding && start >= local {
                names.imported_or_defined.insert(name.clone());
            }
            if start < binding {
                bound.insert(name);
            } else if start >= import.0 {
                names.free.entry(name).or_insert(line);
            }
        });
        names.free.retain(|name, _| {
            !has_wildcard && !bound.contains(name) && !rules.built_in.contains(&name.as_str())
        });
        Some(names)
    }
}

fn is_among(place: &NodeInTree, pairs: &[(&str, &str)]) -> bool {
    pairs.iter().any(|(parent, field)| {
        *parent == place.parent.kind() && (field.is_empty() || place.field == Some(field))
    })
}

/// What the node takes names from, if it is an import of some.
fn module_of(node: Node) -> Option<Node> {
    match node.kind() {
        "import_from_statement" => node.child_by_field_name("module_name"),
        "import_statement" | "export_statement" => node.child_by_field_name("source"),
        "variable_declarator" if node.child_by_field_name("name")?.kind() == "object_pattern" => {
            let value = node.child_by_field_name("value")?;
            value
                .child_by_field_name("arguments")
                .filter(|it| it.child(1).is_some_and(|it| it.kind() == "string"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_free_unless_something_binds_it() {
        for (path, source, free, borrowed) in [
            (
                "a.py",
                "import a as b\nfrom c import d\ndef f(e):\n    for g in h: i.j(b, d, e, g, k=a)\n",
                "a h i",
                "c:c c:d i:j",
            ),
            ("a.py", "from a import *\nb()\n", "", "a:a"),
            (
                "a.js",
                "import a, { b } from 'c'\nconst { d } = e\nfunction f(g) { return h.i(a, b, d, { g, j, k: 1 }) }\n",
                "e h j",
                "'c':a 'c':b h:i",
            ),
        ] {
            let names = Names::of(path, source.as_bytes()).unwrap();
            assert_eq!(Vec::from_iter(names.free.into_keys()).join(" "), free);
            let shown = names
                .borrowed
                .iter()
                .map(|it| format!("{}:{}", it.from, it.name));
            assert_eq!(Vec::from_iter(shown).join(" "), borrowed);
        }
        assert!(Names::of("a.go", b"package a").is_none());
    }
}
