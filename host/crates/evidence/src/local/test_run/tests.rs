//! Real runners in the sandbox, on the projects in `tests/ecosystems/results/`.
//!
//! A project is one text file of sections. `=== file PATH` writes a file: into the project until
//! the first run, and into the copy after it. `=== run COMMAND` has options, a line `---`, and what
//! [`render`] must give.

use std::fs;
use std::time::Duration;

use super::*;
use crate::local::tests::{repository, settings_for, tools};
use base::config::Backend;
use base::workspace::Blob;
use base::{Change, ChangeSet};

macro_rules! with_installed_runners {
    ($($name:ident),*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        #[ignore = "needs tests/ecosystems/prepare"]
        async fn $name() {
            assert!(tools().is_dir(), "run tests/ecosystems/prepare first");
            play(stringify!($name), Backend::Auto).await;
        }
    )*};
}

with_installed_runners!(
    pytest, unittest, jest, vitest, mocha, node_test, go, cargo, nextest, maven, gradle, rspec,
    minitest, bun, playwright, phpunit, versions
);

#[tokio::test(flavor = "multi_thread")]
async fn reports_in_the_default_sandbox() {
    play("report", Backend::Auto).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn reports_without_a_sandbox() {
    play("report", Backend::Off).await;
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs tests/ecosystems/prepare"]
async fn reports_and_hooks_under_landlock() {
    play("report", Backend::Landlock).await;
    play("unittest", Backend::Landlock).await;
    play("node_test", Backend::Landlock).await;
}

async fn play(name: &str, backend: Backend) {
    let path = repository().join(format!("tests/ecosystems/results/{name}.txt"));
    let script = format!("\n{}", fs::read_to_string(path).unwrap());
    // The space shows that no hook splits a path.
    let folder = tempfile::Builder::new().prefix("a b").tempdir().unwrap();
    let settings = settings_for(folder.path(), backend);
    let mut copy = None;
    let mut changes = ChangeSet::default();
    let mut mistakes = Vec::new();
    for section in script.split("\n=== ").skip(1) {
        let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
        match (heading.split_once(' ').unwrap(), &copy) {
            (("file", path), None) => {
                base::testing::write_file(&settings.directory, path, format!("{body}\n"));
            }
            (("file", path), Some(copy)) => {
                changes.insert(change(copy, path, body));
            }
            (("run", command), _) => {
                let copy = copy.get_or_insert_with(|| {
                    PrivateCopy::create(&folder.path().join("copy"), &settings).unwrap()
                });
                copy.reset(&changes).unwrap();
                if let Err(mistake) = check(copy, &settings, command, body).await {
                    mistakes.push(mistake);
                }
            }
            _ => panic!("unknown section {heading}"),
        }
    }
    assert!(
        copy.is_some() && mistakes.is_empty(),
        "{}",
        mistakes.join("\n\n")
    );
    let left = fs::read_dir(folder.path().join("copy/reports")).unwrap();
    assert_eq!(left.count(), 0);
}

fn change(copy: &PrivateCopy, path: &str, text: &str) -> Change {
    Change {
        path: path.to_owned(),
        before: copy.original(path).unwrap(),
        after: Some(Blob {
            bytes: format!("{text}\n").into(),
            mode: 0o644,
        }),
    }
}

async fn check(
    copy: &PrivateCopy,
    settings: &Settings,
    command: &str,
    body: &str,
) -> Result<(), String> {
    let (options, expected) = body.split_once("---\n").unwrap();
    let options: Vec<(&str, &str)> = options
        .lines()
        .map(|line| line.split_once(": ").unwrap())
        .collect();
    let mut test = TestCommand::new(command, Duration::from_secs(900));
    for (option, value) in &options {
        let value = (*value).to_owned();
        match *option {
            "id" => test
                .selection
                .get_or_insert_default()
                .ids
                .push(value.into()),
            "file" => test.selection.get_or_insert_default().files.push(value),
            "folder" => test.folder = value,
            "report" => test.report = Some(value),
            "fail-fast" => test.fail_fast = true,
            "shows" | "hides" | "says" => {}
            _ => panic!("unknown option {option}"),
        }
    }
    let run = run_tests(copy, settings, &test, Builds::Warm)
        .await
        .unwrap();
    let output = format!("{}{}", run.finished.stdout, run.finished.stderr);
    let messages = format!("{:?}", run.results);
    let unmet = options.iter().find(|(option, text)| match *option {
        "shows" => !output.contains(text),
        "hides" => output.contains(text),
        "says" => !messages.contains(text),
        _ => false,
    });
    let actual = render(&run);
    if actual.trim() == expected.trim() && unmet.is_none() {
        return Ok(());
    }
    Err(format!(
        "`{command}` {unmet:?} gave\n{actual}\nand not\n{expected}\n{messages}\n{output}"
    ))
}

fn render(run: &TestRun) -> String {
    let mut text = format!("exit {}", run.finished.exit_code.unwrap());
    let Ok(results) = &run.results else {
        return format!("{text}, no results");
    };
    text += &format!(", {:?}", run.ending);
    if results.stopped_early {
        text += ", stopped early";
    }
    for (id, test) in &results.tests {
        text += &format!("\n{:?} {id}", test.outcome);
        let file = test.file.as_deref().unwrap_or("no file");
        if !id.starts_with(&format!("{file}::")) {
            text += &format!(" in {file}");
        }
    }
    for unit in &results.broken {
        let kind = if unit.does_not_compile {
            "Uncompiled"
        } else {
            "Broken"
        };
        text += &format!("\n{kind} {}", unit.name);
    }
    text
}
