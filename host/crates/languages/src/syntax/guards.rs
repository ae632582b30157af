//! Statements that are put into a copy of the source: to record which tests enter a block, or to
//! choose between versions of a function, so that one build serves many mutants.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use super::blocks::{self, Enclosure};
use super::grammar::NodeInTree;
use super::splice::{Splice, apply};
use super::steps;
use crate::ecosystems::language_of;
use base::text;

/// How a language writes them. `tag` tells one file's helpers from another's.
pub struct Guards {
    /// The kind of node that holds statements.
    pub block: &'static str,
    /// Whether the node is a function whose `body` may hold a guard.
    pub is_function: fn(Node) -> bool,
    /// How a guard can stand before the node, if it is something that runs or does not.
    pub step: fn(&NodeInTree) -> Option<Spot>,
    /// Appends `PART<tab>FILE<tab>NAME` of the running test to the file `$GLM_CREW_REACH`. Where it
    /// cannot, it fails that test.
    pub record: fn(&Guarded) -> Vec<Splice>,
    /// What those statements need in their file.
    pub record_helpers: fn(root: Node, tag: &str) -> Vec<Splice>,
    pub swap: Swap,
}

/// How a test runner gets from one version of a file to the next.
pub enum Swap {
    /// It is started again.
    Restart,
    /// Its hook loads the changed file.
    Reload,
    /// The language is compiled, and all versions go into one build.
    Switch(SwitchSyntax),
}

impl Guards {
    pub fn is_compiled(&self) -> bool {
        matches!(self.swap, Swap::Switch(_))
    }
}

/// What a guard is put at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spot {
    Block,
    /// A statement among others.
    Statement,
    /// The whole body of a branch, without braces.
    Alone,
    Expression,
}

/// A part of a file to watch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Watched {
    /// The block that starts at this byte.
    Block(usize),
    /// One of the file's [`steps`](super::steps).
    Step(Range<usize>),
}

pub struct Guarded<'a> {
    pub node: Node<'a>,
    pub spot: Spot,
    pub part: usize,
    pub path: &'a str,
    pub source: &'a [u8],
    pub tag: &'a str,
}

pub struct SwitchSyntax {
    /// What follows `if`, and holds when `$GLM_CREW_SWITCH` is this number.
    pub condition: fn(number: usize, tag: &str) -> String,
    pub helpers: fn(root: Node, tag: &str) -> Vec<Splice>,
}

/// How one start of a test runner can try several versions of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Swapping {
    Reload,
    Switch,
}

/// One version of a function, for [`with_switches`].
pub struct SwitchedBody<'a> {
    pub number: usize,
    pub enclosure: &'a Enclosure,
    pub variant: &'a [u8],
}

/// A file with several versions of some functions.
pub struct SwitchedFile {
    pub source: Vec<u8>,
    /// For each version: the lines of its own body, and those of its whole function.
    lines: Vec<(usize, RangeInclusive<usize>, RangeInclusive<usize>)>,
}

impl Guarded<'_> {
    /// Puts the `statement` there, in a language with braces.
    pub fn with_statement(&self, statement: &str) -> Vec<Splice> {
        let start = self.node.start_byte();
        match self.spot {
            Spot::Block => vec![Splice::insert(start + 1, format!(" {statement}"))],
            Spot::Statement => vec![Splice::insert(start, format!("{statement} "))],
            Spot::Alone | Spot::Expression => self.between(format!("{{ {statement} "), " }"),
        }
    }

    pub fn between(&self, opening: String, closing: &str) -> Vec<Splice> {
        vec![
            Splice::insert(self.node.start_byte(), opening),
            Splice::insert(self.node.end_byte(), closing),
        ]
    }
}

pub fn swapping(path: &str) -> Option<Swapping> {
    match language_of(path).syntax.guards?.swap {
        Swap::Restart => None,
        Swap::Reload => Some(Swapping::Reload),
        Swap::Switch(_) => Some(Swapping::Switch),
    }
}

/// `source` with a guard at each of the numbered parts, and the numbers of those that got one.
pub fn with_records(
    path: &str,
    source: &[u8],
    parts: &[(usize, Watched)],
) -> Option<(Vec<u8>, Vec<usize>)> {
    let (guards, tree) = blocks::parse(path, source)?;
    let numbers: HashMap<&Watched, usize> = parts.iter().map(|(n, it)| (it, *n)).collect();
    let mut spots = Vec::new();
    for block in blocks::all(guards, tree.root_node()) {
        spots.push((
            Watched::Block(block.node.start_byte()),
            block.node,
            Spot::Block,
        ));
    }
    for (node, spot) in steps::all(guards, tree.root_node()) {
        spots.push((Watched::Step(node.byte_range()), node, spot));
    }
    let tag = &tag_of(path);
    let (mut openings, mut closings, mut guarded) = (Vec::new(), Vec::new(), Vec::new());
    for (watched, node, spot) in spots {
        let Some(&part) = numbers.get(&watched) else {
            continue;
        };
        let place = Guarded {
            node,
            spot,
            part,
            path,
            source,
            tag,
        };
        let mut edits = (guards.record)(&place).into_iter();
        if let Some(opening) = edits.next() {
            openings.push(opening);
            closings.extend(edits);
            guarded.push(part);
        }
    }
    // Of the insertions at one byte, what ends there comes first, and from the inside out.
    closings.reverse();
    let helpers = (guards.record_helpers)(tree.root_node(), tag);
    Some((
        apply(source, &[closings, openings, helpers].concat()),
        guarded,
    ))
}

/// `source`, in which each function runs the version whose number is switched on, or else its own.
pub fn with_switches(path: &str, source: &[u8], bodies: &[SwitchedBody]) -> Option<SwitchedFile> {
    let (guards, tree) = blocks::parse(path, source)?;
    let Swap::Switch(syntax) = &guards.swap else {
        return None;
    };
    let tag = tag_of(path);
    let mut functions: Vec<&Range<usize>> = bodies.iter().map(|it| &it.enclosure.body).collect();
    functions.sort_by_key(|body| body.start);
    functions.dedup();

    // No helper adds a line above a function.
    let mut edits = (syntax.helpers)(tree.root_node(), &tag);
    let mut lines = Vec::new();
    let mut added_lines = 0;
    for function in functions {
        let first = 1 + line_ends(&source[..function.start]) + added_lines;
        let mut text = b"{ ".to_vec();
        let mut own_lines = Vec::new();
        for body in bodies.iter().filter(|it| it.enclosure.body == *function) {
            let condition = (syntax.condition)(body.number, &tag);
            text.extend(format!("\nif {condition} ").bytes());
            let start = first + line_ends(&text);
            text.extend(&body.variant[body.enclosure.variant_body.clone()]);
            own_lines.push((body.number, start..=first + line_ends(&text)));
            text.extend(b" else ");
        }
        text.extend(&source[function.clone()]);
        text.extend(b" }");
        let all = first..=first + line_ends(&text);
        lines.extend(own_lines.into_iter().map(|(n, own)| (n, own, all.clone())));
        added_lines += line_ends(&text) - line_ends(&source[function.clone()]);
        edits.push(Splice::replace(function.clone(), text));
    }
    Some(SwitchedFile {
        source: apply(source, &edits),
        lines,
    })
}

impl SwitchedFile {
    /// The versions that a compiler's `output` complains of. `path` is the file's.
    pub fn blamed_by(&self, path: &str, output: &str) -> Vec<usize> {
        let name = format!("{}:", path.rsplit('/').next().unwrap_or(path));
        let mut blamed = Vec::new();
        for after_name in output.split(&name).skip(1) {
            let digits = after_name.trim_start_matches('[');
            let digits = digits.split(|letter: char| !letter.is_ascii_digit()).next();
            let Some(line) = digits.and_then(|digits| digits.parse::<usize>().ok()) else {
                continue;
            };
            let is_in_a_version = self.lines.iter().any(|(_, own, _)| own.contains(&line));
            for (number, own, function) in &self.lines {
                if own.contains(&line) || (!is_in_a_version && function.contains(&line)) {
                    blamed.push(*number);
                }
            }
        }
        blamed
    }
}

fn line_ends(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b'\n').count()
}

fn tag_of(path: &str) -> String {
    text::sha256(path)[..8].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{enclosure, parses};

    const SAMPLES: &[(&str, &str)] = &[
        (
            "a.py",
            "def f(x):\n    'Docs.'\n    if x: return 1\n    return 2\n",
        ),
        ("a.py", "class A:\r\n\tdef f(x):\r\n\t\treturn 1\r\n"),
        ("a.js", "const f = (x) => { if (x) { return 1 } }\n"),
        ("a.ts", "class A { f(x: number) { return 1 } }\n"),
        (
            "a.go",
            "package a // A.\n\nfunc f() int {\n\treturn 1\n}\n// End.",
        ),
        ("a.rs", "mod m { fn f() -> u8 { 1 } }\n"),
        ("A.java", "class A { int f() { return 1; } } // End."),
    ];

    #[test]
    fn guarded_and_switched_source_still_parses() {
        for (path, source) in SAMPLES {
            let variant = source.replace('1', "17");
            let (source, variant) = (source.as_bytes(), variant.as_bytes());
            let found = enclosure(path, source, variant).unwrap();
            let parts = [(4, Watched::Block(found.block))];
            let (guarded, parts) = with_records(path, source, &parts).unwrap();
            assert_eq!(
                (parses(path, &guarded), parts.len()),
                (Some(true), 1),
                "{path}"
            );

            let body = |number| SwitchedBody {
                number,
                enclosure: &found,
                variant,
            };
            match with_switches(path, source, &[body(1), body(2)]) {
                Some(file) => assert_eq!(parses(path, &file.source), Some(true), "{path}"),
                None => assert_ne!(swapping(path), Some(Swapping::Switch)),
            }
        }
    }

    #[test]
    fn an_error_is_laid_at_the_version_or_the_function_that_has_its_line() {
        let source = b"package a\nfunc f() int {\n\treturn 1\n}\nfunc g() int {\n\treturn 2\n}\n";
        let text = String::from_utf8_lossy(source);
        let variants = [("1", "one"), ("2", "two"), ("2", "three")];
        let variants = variants.map(|(old, new)| text.replace(old, new).into_bytes());
        let found = variants
            .each_ref()
            .map(|it| enclosure("a.go", source, it).unwrap());
        let bodies = [0, 1, 2].map(|number| SwitchedBody {
            number,
            enclosure: &found[number],
            variant: &variants[number],
        });
        let file = with_switches("a.go", source, &bodies).unwrap();
        let switched = String::from_utf8_lossy(&file.source).into_owned();
        for (wrong, expected) in [("three", vec![2]), ("one", vec![0]), ("2", vec![1, 2])] {
            let wrong = format!("return {wrong}");
            let line = switched.lines().position(|it| it.contains(&wrong)).unwrap() + 1;
            let output = format!("./a.go:{line}:9: undefined\nb.go:3:1: other");
            assert_eq!(file.blamed_by("pkg/a.go", &output), expected, "{wrong}");
        }
    }
}
