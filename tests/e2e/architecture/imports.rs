//! The rules on who may import whom. Each function returns the violations that it finds.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::resolver::Resolver;
use super::source::Source;

/// For each file, the files that it imports from and the items that it takes from each.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, BTreeSet<String>>>;

/// Finds imports from a module that comes earlier in `layers`. Unit tests and re-exports count.
pub fn upward_imports(sources: &[Source], layers: &[&str]) -> Vec<String> {
    let resolver = Resolver::new(sources);
    let depth = |layer: &str| layers.iter().position(|known| *known == layer);
    let mut violations = BTreeSet::new();
    for source in sources {
        let Some(layer) = source.layer() else {
            continue;
        };
        if depth(layer).is_none() {
            violations.insert(format!("add `{layer}` to docs/ARCHITECTURE.md"));
            continue;
        }
        for mention in &source.mentions {
            // Every prefix counts, so that no path reaches down by way of a higher module.
            for end in 1..=mention.path.len() {
                if let Some(found) = resolver.resolve(&mention.module, &mention.path[..end])
                    && let Some(imported) = found.source.layer()
                    && depth(imported) < depth(layer)
                {
                    let file = &source.file;
                    violations.insert(format!("{file} imports `{imported}`, which is above it"));
                }
            }
        }
    }
    violations.into_iter().collect()
}

/// Describes the shortest cycle through each import that is part of one.
pub fn cycles(sources: &[Source]) -> Vec<String> {
    let graph = graph(sources);
    let mut cycles = BTreeSet::new();
    for (file, imports) in &graph {
        for imported in imports.keys() {
            if let Some(mut cycle) = shortest_route(&graph, imported, file) {
                let first = (0..cycle.len()).min_by_key(|index| cycle[*index]).unwrap();
                cycle.rotate_left(first);
                cycles.insert(cycle);
            }
        }
    }
    cycles.iter().map(|cycle| describe(&graph, cycle)).collect()
}

fn graph(sources: &[Source]) -> Graph<'_> {
    let resolver = Resolver::new(sources);
    let mut graph = Graph::new();
    for source in sources {
        let imports = graph.entry(&source.file).or_default();
        for mention in &source.mentions {
            if mention.in_test || mention.is_reexport {
                continue;
            }
            if let Some(found) = resolver.resolve(&mention.module, &mention.path)
                && let Some(item) = found.item
                && found.source.file != source.file
            {
                imports.entry(&found.source.file).or_default().insert(item);
            }
        }
    }
    graph
}

fn shortest_route<'a>(graph: &Graph<'a>, from: &'a str, to: &str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::from([from]);
    let mut routes = VecDeque::from([vec![from]]);
    while let Some(route) = routes.pop_front() {
        let last = route[route.len() - 1];
        if last == to {
            return Some(route);
        }
        for next in graph[last].keys() {
            if seen.insert(next) {
                routes.push_back([route.as_slice(), &[*next]].concat());
            }
        }
    }
    None
}

fn describe(graph: &Graph, cycle: &[&str]) -> String {
    let mut text = String::from("cycle:");
    for (index, file) in cycle.iter().enumerate() {
        let next = cycle[(index + 1) % cycle.len()];
        let items: Vec<&str> = graph[file][next].iter().map(String::as_str).collect();
        text += &format!("\n  {file} -> {next} ({})", items.join(", "));
    }
    text
}
