//! The layers of `docs/ARCHITECTURE.md` are true.

use std::fs;

use regex::Regex;

use crate::support::*;

/// Each source file of the host, as its module and its text.
fn sources() -> Vec<(String, String)> {
    let root = repository().join("host/src");
    let files = ignore::Walk::new(&root)
        .flatten()
        .map(|entry| entry.into_path());
    let module = |path: &std::path::Path| {
        path.strip_prefix(&root)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .replace(".rs", "")
    };
    let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let sources = sources.map(|path| (module(&path), fs::read_to_string(path).unwrap()));
    sources
        .filter(|(module, _)| module != "lib" && module != "main")
        .collect()
}

#[test]
fn imports_point_one_way() {
    let page = fs::read_to_string(repository().join("docs/ARCHITECTURE.md")).unwrap();
    let table = page
        .split("| Module | Job |\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| line.starts_with('|'));
    let layers: Vec<&str> = table
        .flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2))
        .collect();
    let depth = |module: &str| layers.iter().position(|layer| *layer == module);
    let import = Regex::new(r"\bcrate::(\w+|\{[^}]*\})").unwrap();
    for (module, text) in sources() {
        assert!(
            depth(&module).is_some(),
            "add `{module}` to docs/ARCHITECTURE.md"
        );
        for found in import.captures_iter(&text) {
            for imported in found[1]
                .split(|character: char| !character.is_alphabetic())
                .filter(|word| depth(word).is_some())
            {
                assert!(
                    depth(imported) >= depth(&module),
                    "`{module}` imports `{imported}`, which is above it"
                );
            }
        }
    }
}

#[test]
fn each_library_and_the_key_stay_in_their_modules() {
    let owners: [(&str, &[&str]); 5] = [
        ("rmcp::", &["mcp"]),
        ("wasmtime", &["roles"]),
        ("io::stdout()", &["cli"]),
        ("bearer_auth", &["model"]),
        ("chat/completions", &["model", "config"]),
    ];
    for (word, allowed) in owners {
        let users: Vec<String> = sources()
            .into_iter()
            .filter(|(_, text)| text.contains(word))
            .map(|(module, _)| module)
            .collect();
        assert!(
            !users.is_empty()
                && users
                    .iter()
                    .all(|module| allowed.contains(&module.as_str())),
            "{word} is in {users:?}"
        );
    }
}
