//! Delegations with real test runs in Python, pnpm and Cargo projects, on each Linux back end.
//!
//! Each project has the same bug, and each script tries a wrong fix of the same size before the
//! right one.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::sandbox::{Machine, on_each_machine};
use crate::support::calc::{edit, run, write};
use crate::support::*;

on_each_machine!(
    #[ignore = "needs the toolchains that scripts/test installs"]
    an_editable_install_tests_the_copy,
    #[ignore = "needs the toolchains that scripts/test installs"]
    an_editable_finder_tests_the_copy,
    #[ignore = "needs the toolchains that scripts/test installs"]
    a_pnpm_workspace_tests_the_copy,
    #[ignore = "needs the toolchains that scripts/test installs"]
    a_cargo_project_tests_the_copy_and_stays_warm,
    #[ignore = "needs the toolchains that scripts/test installs"]
    what_a_role_does_to_dependencies_earns_no_pass,
    #[ignore = "needs the toolchains that scripts/test installs"]
    output_built_from_older_sources_earns_no_pass,
);

fn an_editable_install_tests_the_copy(machine: Machine) {
    let project = python(machine, |_| ());
    fixes_at_the_second_attempt(&project, "src/shop/__init__.py", "uv run pytest -q");
}

/// Without a `src` folder, setuptools installs a module that maps names to absolute paths,
/// instead of a `.pth` line.
fn an_editable_finder_tests_the_copy(machine: Machine) {
    let project = python(machine, |project| {
        fs::rename(project.root.join("src/shop"), project.root.join("shop")).unwrap();
        fs::remove_dir(project.root.join("src")).unwrap();
    });
    assert!(
        files(&project)
            .keys()
            .any(|path| path.to_string_lossy().ends_with("_finder.py"))
    );
    fixes_at_the_second_attempt(&project, "shop/__init__.py", ".venv/bin/pytest -q");
}

fn a_pnpm_workspace_tests_the_copy(machine: Machine) {
    let project = sample(machine, "pnpm", "node_modules/\n");
    fs::copy(
        prepared("pnpm/pnpm-lock.yaml"),
        project.root.join("pnpm-lock.yaml"),
    )
    .unwrap();
    // Hard links would tie these files to those of the tests that run at the same time.
    let install = [
        "install",
        "--offline",
        "--frozen-lockfile",
        "--package-import-method=copy",
        "--store-dir",
    ];
    Run::of(
        project.program("pnpm").args(install).arg(prepared("store")),
        "",
    )
    .success();
    fixes_at_the_second_attempt(&project, "packages/prices/index.ts", "pnpm test");
}

fn a_cargo_project_tests_the_copy_and_stays_warm(machine: Machine) {
    let mut project = machine.project();
    project.put_on_path(Path::new(env!("CARGO")).parent().unwrap());
    project.write(".gitignore", "/target\nCargo.lock\n");
    project.write(
        "Cargo.toml",
        "[package]\nname = 'shop'\nedition = '2021'\n[dependencies]\nrates.path = 'rates'\n",
    );
    project.write(
        "rates/Cargo.toml",
        "[package]\nname = 'rates'\nedition = '2021'\n",
    );
    project.write("rates/src/lib.rs", "pub const TAX: i32 = 2;\n");
    project.write(
        "src/lib.rs",
        "pub fn total(price: i32, tax: i32) -> i32 {\n    price - tax\n}\n",
    );
    project.write(
        "tests/total.rs",
        "#[test]\nfn total() {\n    assert_eq!(shop::total(10, rates::TAX), 12);\n}\n",
    );
    Run::of(
        project
            .program("cargo")
            .args(["test", "--no-run", "--test", "total"]),
        "",
    )
    .success();
    fixes_at_the_second_attempt(&project, "src/lib.rs", "cargo test --test total");
    let failure = project.mock.requests()[2]
        .messages()
        .last()
        .unwrap()
        .to_string();
    assert_contains(&failure, "Compiling shop");
    assert_lacks(&failure, "Compiling rates");
}

fn what_a_role_does_to_dependencies_earns_no_pass(machine: Machine) {
    let project = machine.project();
    project.write(".gitignore", "node_modules/\ntarget/\n");
    project.write("node_modules/answer", "wrong\n");
    project.write("target/answer", "wrong\n");
    let tamper = "mkdir -p target; echo right | tee node_modules/answer target/answer notes.txt \
                  && cat node_modules/answer target/answer";
    project.mock.work([run(tamper)]);
    let receipt = delegate(
        &project,
        "grep -q right node_modules/answer target/answer",
        1,
    );
    assert_contains(
        &project.mock.requests()[1].tool_results()[0],
        "right\nright\nright",
    );
    assert_eq!(receipt["verdict"], "failed", "{receipt}");
    assert_eq!(
        project.read("node_modules/answer") + &project.read("target/answer"),
        "wrong\nwrong\n"
    );
}

fn output_built_from_older_sources_earns_no_pass(machine: Machine) {
    let project = machine.project();
    project.write(".gitignore", "dist/\n");
    for path in ["core/source", "core/dist/built", "app/source"] {
        project.write(path, "good\n");
    }
    for (broken, verdict) in [("app/source", "passed"), ("core/source", "failed")] {
        project.mock.work([write(broken, "bad\n")]);
        let receipt = delegate(&project, "grep good core/dist/built", 1);
        assert_eq!(receipt["verdict"], verdict, "{receipt}");
    }
}

fn fixes_at_the_second_attempt(project: &Project, path: &str, verify: &str) {
    project.commit_all();
    let before = files(project);
    let edit = |old, new| edit(path, old, new);
    project.mock.work([
        edit("price - tax", "price * tax"),
        say("Fixed."),
        edit("price * tax", "price + tax"),
    ]);
    let receipt = delegate(project, verify, 2);
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
    assert_eq!(receipt["verify"]["attempts"], 2, "{receipt}");
    assert_ne!(receipt["verify"]["baseline_exit_code"], 0);
    assert_eq!(
        receipt["files"],
        json!([{"path": path, "added": 1, "removed": 1}])
    );
    let failure = project.mock.requests()[2]
        .messages()
        .last()
        .unwrap()
        .to_string();
    assert!(
        ["20 == 12", "expected 20 to be 12", "left: 20"]
            .iter()
            .any(|wrong| failure.contains(wrong)),
        "{failure}"
    );
    let after = files(project);
    for path in before.keys().chain(after.keys()) {
        assert_eq!(before.get(path), after.get(path), "{}", path.display());
    }
}

fn delegate(project: &Project, verify: &str, max_attempts: u8) -> Value {
    project
        .serve()
        .call(
            "glm_delegate",
            json!({"task": "Fix it", "verify": verify, "max_attempts": max_attempts}),
        )
        .json()
}

/// The size and modification time of every file in the project, dependencies included.
fn files(project: &Project) -> BTreeMap<PathBuf, (u64, i64, i64)> {
    let mut files = BTreeMap::new();
    for entry in ignore::WalkBuilder::new(&project.root)
        .standard_filters(false)
        .build()
    {
        let entry = entry.unwrap();
        let metadata = entry.metadata().unwrap();
        if !metadata.is_dir() {
            let stamp = (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
            files.insert(entry.into_path(), stamp);
        }
    }
    files
}

fn python(machine: Machine, arrange: impl FnOnce(&Project)) -> Project {
    let project = sample(machine, "python", ".venv/\n*.egg-info/\n");
    arrange(&project);
    Run::of(
        project
            .program("uv")
            .args(["venv", "--offline", "--python", "python3"]),
        "",
    )
    .success();
    let install = [
        "pip",
        "install",
        "--offline",
        "--no-index",
        "--editable",
        ".",
        "pytest",
        "--find-links",
    ];
    Run::of(
        project.program("uv").args(install).arg(prepared("wheels")),
        "",
    )
    .success();
    project
}

fn sample(machine: Machine, name: &str, gitignore: &str) -> Project {
    let mut project = machine.project();
    let source = repository().join("tests/ecosystems").join(name);
    Run::of(
        project
            .program("cp")
            .arg("-R")
            .arg(source.join("."))
            .arg("."),
        "",
    )
    .success();
    project.write(".gitignore", gitignore);
    project
        .put_on_path(&prepared("python/bin"))
        .put_on_path(&prepared("node/node_modules/.bin"));
    project
}

pub fn prepared(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("ecosystems")
        .join(name);
    assert!(
        path.exists(),
        "{} is missing. Run tests/ecosystems/prepare",
        path.display()
    );
    path
}
