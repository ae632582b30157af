//! Tells a package that is not installed from a module that the task may be to write.

use std::collections::BTreeSet;

use super::Advice;
use base::text;
use languages::ecosystems::{dependencies_in, names_dependencies, packages};
use sandbox::copy::PrivateCopy;

const MOST_MANIFESTS: usize = 100;

/// The packages that the project's manifests ask for, less those that it holds itself.
pub fn declared(copy: &PrivateCopy) -> BTreeSet<String> {
    let paths = copy.paths();
    let manifests = paths
        .iter()
        .filter(|path| names_dependencies(path) && !path.contains("lock"));
    let mut names = BTreeSet::new();
    let mut folders = BTreeSet::new();
    for path in manifests.take(MOST_MANIFESTS) {
        if let Ok(Some(file)) = copy.original(path) {
            names.extend(dependencies_in(path, &text::decode(&file.bytes)));
        }
        folders.extend(path.rsplit('/').nth(1));
    }
    names.retain(|name| !folders.contains(name.rsplit('/').next().unwrap_or(name)));
    names
}

pub fn advise(failures: &str, declared: &BTreeSet<String>) -> Option<Advice> {
    let mut errors = packages().flat_map(|it| it.missing_errors.captures_iter(failures));
    let name = errors.find_map(|found| {
        let module = found.iter().skip(1).flatten().next()?.as_str();
        let module = module.to_lowercase().replace('_', "-");
        let spellings = ["", "py", "python-"].map(|start| format!("{start}{module}"));
        spellings.into_iter().find(|name| declared.contains(name))
    })?;
    Some(Advice {
        text: format!(
            "the project asks for the package `{name}`, which is not installed. Install the \
             project's dependencies, or have `[delegate] setup` do so"
        ),
        is_certain: true,
    })
}
