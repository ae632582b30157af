//! `role new`: each scaffold builds, passes its own case and serves.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use super::author;
use crate::support::*;

/// Runs the `glm-crew` commands of a scaffold's README, then calls the role that they installed.
fn test_install_and_call(project: &Project, name: &str) {
    let readme = project.read(format!("{name}/README.md"));
    let commands: Vec<_> = readme
        .lines()
        .filter_map(|line| line.strip_prefix("glm-crew "))
        .collect();
    assert_eq!(commands.len(), 2, "{readme}");
    for command in commands {
        let arguments: Vec<_> = command.split(' ').collect();
        let mut command = project.command(&arguments);
        // `role test` compiles the role, which for Python takes a debug build minutes of CPU time.
        build(
            command
                .current_dir(project.root.join(name))
                .stderr(Stdio::piped()),
        );
    }
    assert_eq!(project.mock.count(), 0);
    project.mock.play([say("from the new role")]);
    let result = project.serve().call(
        &format!("glm_{}", name.replace('-', "_")),
        json!({"task": "Do it"}),
    );
    assert_eq!(result.answer(), "from the new role");
    assert_contains(
        project.mock.only_request().text_of("system"),
        "Replace this text",
    );
}

/// Runs a command that compiles, for as long as it takes.
fn build(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Each file below `folder`, as its relative path and its text.
fn files_in(folder: &Path) -> BTreeSet<(PathBuf, String)> {
    let mut files = BTreeSet::new();
    for entry in ignore::Walk::new(folder) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let relative = path.strip_prefix(folder).unwrap().to_owned();
            files.insert((relative, fs::read_to_string(&path).unwrap()));
        }
    }
    files
}

#[test]
fn a_new_prompt_role_passes_its_case_and_serves() {
    let project = author();
    project
        .cli(&["role", "new", "sql-reviewer", "--lang", "prompt"])
        .success();
    test_install_and_call(&project, "sql-reviewer");
}

#[test]
#[ignore = "installs the wasm target and builds for a minute: run with --include-ignored"]
fn a_new_rust_role_builds_passes_its_case_and_serves() {
    let project = author();
    project.cli(&["role", "new", "sql-reviewer"]).success();
    let toolchain = build(
        Command::new(repository().join("scripts/toolchain-for")).arg("wasm32-unknown-unknown"),
    );
    let mut cargo = Command::new(Path::new(toolchain.trim()).join("cargo"));
    cargo
        .env(
            "PATH",
            format!("{}:{}", toolchain.trim(), env::var("PATH").unwrap()),
        )
        .env_remove("CARGO_TARGET_DIR");
    build(
        cargo
            .args(["build", "--release"])
            .current_dir(project.root.join("sql-reviewer")),
    );
    test_install_and_call(&project, "sql-reviewer");
}

#[test]
#[ignore = "installs componentize-py and compiles 18 MB of wasm: run with --include-ignored"]
fn a_new_python_role_builds_passes_its_case_and_serves() {
    let project = author();
    project
        .cli(&["role", "new", "poet", "--lang", "python"])
        .success();
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("componentize-py");
    build(Command::new("python3").args(["-m", "venv"]).arg(&tools));
    let path = format!("{}/bin:{}", tools.display(), env::var("PATH").unwrap());
    let readme = project.read("poet/README.md");
    for step in readme
        .lines()
        .filter(|line| line.contains("componentize-py"))
    {
        build(
            Command::new("sh")
                .args(["-c", step])
                .env("PATH", &path)
                .current_dir(project.root.join("poet")),
        );
    }
    test_install_and_call(&project, "poet");
}

#[test]
fn a_rust_scaffold_brings_the_whole_sdk() {
    let project = author();
    project.cli(&["role", "new", "poet"]).success();
    let brought = files_in(&project.root.join("poet/sdk/src"));
    let original = files_in(&repository().join("components/sdk/src"));
    let differing: Vec<_> = original
        .symmetric_difference(&brought)
        .map(|(path, _)| path)
        .collect();
    assert!(
        differing.is_empty(),
        "list these in host/src/cli/scaffold.rs: {differing:?}"
    );
}

#[test]
fn role_new_refuses_bad_names_and_overwrites_nothing() {
    let project = author();
    for name in ["../out", "two words", "job", "9lives", "Poet", "readme", ""] {
        assert_contains(
            project.cli(&["role", "new", name]).exits(1).stderr,
            "INVALID_ARGUMENT",
        );
    }
    project.write("poet/prompt.md", "mine");
    assert_contains(
        project.cli(&["role", "new", "poet"]).exits(1).stderr,
        "already exists",
    );
    assert_eq!(project.read("poet/prompt.md"), "mine");
}
