//! The layers and boundaries of `docs/ARCHITECTURE.md` are true.

mod boundaries;
mod examples;
mod imports;
mod resolver;
mod source;

use std::path::PathBuf;
use std::{env, fs};

use source::Source;

/// The host's folder. Cargo's value at run time wins, so a built test can check another checkout.
fn host() -> PathBuf {
    match env::var_os("CARGO_MANIFEST_DIR") {
        Some(folder) => folder.into(),
        None => env!("CARGO_MANIFEST_DIR").into(),
    }
}

/// Every file of the host's library.
fn sources() -> Vec<Source> {
    let root = host().join("src");
    let mut sources = Vec::new();
    for entry in ignore::Walk::new(&root) {
        let path = entry.unwrap().into_path();
        let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
        if file.ends_with(".rs") && file != "main.rs" {
            sources.push(Source::parse(file, &fs::read_to_string(&path).unwrap()));
        }
    }
    assert!(!sources.is_empty(), "{} has no sources", root.display());
    sources.sort_by(|left, right| left.file.cmp(&right.file));
    sources
}

#[track_caller]
fn assert_none(violations: &[String]) {
    assert!(violations.is_empty(), "\n{}\n", violations.join("\n"));
}

#[test]
fn imports_point_one_way() {
    let page = fs::read_to_string(host().join("../docs/ARCHITECTURE.md")).unwrap();
    let (_, table) = page.split_once("| Module | Job |\n").unwrap();
    let mut layers = Vec::new();
    for row in table.lines().take_while(|line| line.starts_with('|')) {
        let first_cell = row.split('|').nth(1).unwrap();
        layers.extend(first_cell.split('`').skip(1).step_by(2));
    }
    assert_none(&imports::upward_imports(&sources(), &layers));
}

#[test]
fn no_files_import_each_other() {
    assert_none(&imports::cycles(&sources()));
}

#[test]
fn sql_stays_in_the_store() {
    assert_none(&boundaries::sql_outside_the_store(&sources()));
}

#[test]
fn one_file_writes_the_state_of_a_job() {
    assert_none(&boundaries::other_writers_of_job_state(&sources()));
}

#[test]
fn the_core_takes_what_it_needs_and_not_the_app() {
    assert_none(&boundaries::uses_of_app(&sources()));
}

#[test]
fn the_verdict_is_decided_without_io() {
    assert_none(&boundaries::io_in_the_verdict(&sources()));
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
    let sources = sources();
    for (word, allowed) in owners {
        let mut is_used = false;
        for source in &sources {
            if let Some(layer) = source.layer()
                && source.text.contains(word)
            {
                assert!(allowed.contains(&layer), "{word} is in {}", source.file);
                is_used = true;
            }
        }
        assert!(is_used, "no module has {word}, so this rule is out of date");
    }
}
