//! Reads nextest's JUnit report, and gives its tests the ids that they have under `cargo test`.

use std::collections::HashMap;

use super::results::build_failures;
use super::targets::file_of;
use crate::ecosystems::junit;
use crate::ecosystems::results::{Collector, Reason, TestResult, TestResults};
use crate::ecosystems::tree::{Tree, join};

/// There is no `report` if the build failed or the run was killed.
pub fn parse(output: &str, report: Option<&str>, tree: &Tree) -> Result<TestResults, Reason> {
    let output = console::strip_ansi_codes(output);
    let mut collector = Collector::default();
    let Some(report) = report else {
        collector.results.broken = build_failures(&output, tree);
        collector.results.stopped_early = true;
        return Ok(collector.results);
    };
    collector.results.stopped_early = output.contains(" not run due to ");
    let packages = packages(tree);
    for case in junit::cases(report)? {
        let root = root_of(&case.class, &packages, tree).unwrap_or(case.class);
        let test = TestResult {
            outcome: case.outcome,
            file: file_of(&root, &case.name, tree),
            message: case.message,
        };
        collector.add(&format!("{root}::{}", case.name), test);
    }
    Ok(collector.results)
}

/// The folder of each package, by name.
fn packages(tree: &Tree) -> HashMap<String, &str> {
    let mut packages = HashMap::new();
    for folder in tree.folders_with("Cargo.toml") {
        let text = tree.read(&join(folder, "Cargo.toml").unwrap_or_default());
        let manifest: toml::Table = text.parse().unwrap_or_default();
        let name = manifest
            .get("package")
            .and_then(|package| package.get("name"));
        if let Some(name) = name.and_then(toml::Value::as_str) {
            packages.insert(name.to_owned(), folder);
        }
    }
    packages
}

/// The root file of the binary `PACKAGE`, `PACKAGE::TEST` or `PACKAGE::bin/NAME`.
fn root_of(binary: &str, packages: &HashMap<String, &str>, tree: &Tree) -> Option<String> {
    let (package, target) = binary.split_once("::").unwrap_or((binary, ""));
    let stem = match target.split_once('/') {
        None if target.is_empty() => "src/lib".to_owned(),
        None => format!("tests/{target}"),
        Some(("bin", name)) if name == package => "src".to_owned(),
        Some(("bin", name)) => format!("src/bin/{name}"),
        Some(_) => return None,
    };
    let folder = packages.get(package)?;
    let candidates = [format!("{stem}.rs"), format!("{stem}/main.rs")];
    let mut paths = candidates.iter().filter_map(|path| join(folder, path));
    paths.find(|path| tree.files.contains(path))
}
