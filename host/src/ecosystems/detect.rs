//! The obvious command to test a project with.

use std::fs;
use std::path::Path;

/// The commands of every ecosystem found at the root, so that a mixed project is not passed on half its tests.
pub fn test_command(root: &Path) -> Option<String> {
    let has = |name: &str| root.join(name).exists();
    let cargo = has("Cargo.toml").then(|| {
        let whole = if read(root, "Cargo.toml").contains("[workspace]") {
            " --workspace"
        } else {
            ""
        };
        format!("cargo test{whole}")
    });
    let found = [
        pytest(root),
        npm(root),
        cargo,
        has("go.mod").then(|| "go test ./...".into()),
    ];
    Some(found.into_iter().flatten().collect::<Vec<_>>().join(" && "))
        .filter(|command| !command.is_empty())
}

fn pytest(root: &Path) -> Option<String> {
    let is_test = |name: &str| {
        name == "conftest.py"
            || name.ends_with("_test.py")
            || (name.starts_with("test_") && name.ends_with(".py"))
    };
    let holds_tests = |folder: &&str| {
        let mut entries = fs::read_dir(root.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        entries.any(|entry| is_test(&entry.file_name().to_string_lossy()))
    };
    let configured = ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"]
        .iter()
        .any(|name| read(root, name).contains("pytest"));
    let python = [".venv/bin/python", "venv/bin/python"]
        .into_iter()
        .find(|python| root.join(python).exists());
    (configured || [".", "tests", "test"].iter().any(holds_tests))
        .then(|| format!("{} -m pytest -q", python.unwrap_or("python3")))
}

fn npm(root: &Path) -> Option<String> {
    let package: serde_json::Value = serde_json::from_str(&read(root, "package.json")).ok()?;
    package["scripts"]["test"]
        .as_str()
        .filter(|script| !script.contains("no test specified"))?;
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun run"),
    ];
    let manager = locks
        .into_iter()
        .find(|(lock, _)| root.join(lock).exists())
        .map_or("npm", |(_, manager)| manager);
    Some(format!("{manager} test"))
}

fn read(root: &Path, name: &str) -> String {
    let workspace = crate::workspace::Workspace::scratch(root);
    workspace
        .and_then(|workspace| workspace.read(name))
        .map(|bytes| crate::text::decode(&bytes))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ecosystem_has_its_command() {
        let npm_test = (
            "package.json",
            "\u{feff}{\"scripts\": {\"test\": \"vitest run\"}}",
        );
        let projects: [(&[(&str, &str)], _); 6] = [
            (&[("tests/test_a.py", "")], Some("python3 -m pytest -q")),
            (
                &[
                    ("pyproject.toml", "[tool.pytest]"),
                    (".venv/bin/python", ""),
                ],
                Some(".venv/bin/python -m pytest -q"),
            ),
            (&[npm_test, ("pnpm-lock.yaml", "")], Some("pnpm test")),
            (
                &[npm_test, ("Cargo.toml", "[workspace]")],
                Some("npm test && cargo test --workspace"),
            ),
            (&[("go.mod", "")], Some("go test ./...")),
            (
                &[
                    (
                        "package.json",
                        r#"{"scripts": {"test": "echo no test specified"}}"#,
                    ),
                    ("main.py", ""),
                ],
                None,
            ),
        ];
        for (files, expected) in projects {
            let root = tempfile::tempdir().unwrap();
            for (name, content) in files {
                fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
                fs::write(root.path().join(name), content).unwrap();
            }
            assert_eq!(test_command(root.path()).as_deref(), expected);
        }
    }
}
