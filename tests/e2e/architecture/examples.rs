//! Each rule is seen to fail, and to pass, on a small made-up crate.

use super::source::Source;
use super::{boundaries, imports};

fn parse(files: &[(&str, &str)]) -> Vec<Source> {
    let mut sources = vec![Source::parse("lib.rs", "")];
    for (file, text) in files {
        sources.push(Source::parse(file, text));
    }
    sources
}

/// The cycles of a crate in which `a/one.rs` imports from `a/two.rs`, whose code is given.
fn cycles_with(two: &str) -> Vec<String> {
    let parent = "mod one; mod two; pub use one::{One, One as Alias, one}; pub use self::two::*;";
    imports::cycles(&parse(&[
        ("a/mod.rs", parent),
        (
            "a/one.rs",
            "use super::Two; pub struct One; pub fn one() {}",
        ),
        ("a/two.rs", &format!("pub struct Two; {two}")),
        ("a/tests.rs", "use super::{One, Two};"),
    ]))
}

#[test]
fn a_cycle_is_found_however_the_import_is_written() {
    for code in [
        "use crate::a::one::One;",
        "use crate::{a::{One as Other}};",
        "use super::Alias;",
        "use super::*; fn f(_: One) {}",
        "use super::one::{self as first}; fn f(_: first::One) {}",
        "use crate::a; fn f() { a::One::new(); }",
        "fn f() -> Vec<super::One> {}",
        "fn f() { use super::One; }",
        "fn f() { println!(\"{}\", [crate::a::One::new::<u8>()]); }",
        "mod inner { use super::super::One; }",
        "pub use super::One; fn f(_: self::One) {}",
        "#[serde(default = \"super::One::new\")] struct S;",
        "#[cfg(not(test))] use super::One;",
    ] {
        let cycle = "cycle:\n  a/one.rs -> a/two.rs (Two)\n  a/two.rs -> a/one.rs (One)";
        assert_eq!(cycles_with(code), [cycle], "{code}");
    }
    assert!(cycles_with("use super::one;")[0].ends_with("a/one.rs (one)"));
}

#[test]
fn tests_reexports_comments_and_other_crates_make_no_cycle() {
    for code in [
        "pub use super::One;",
        "#[cfg(test)] mod tests { use crate::a::One; }",
        "impl Two { #[cfg(test)] fn f(_: super::One) {} }",
        "/// See [`super::One`].\npub(super) fn f() { println!(\"super::One\"); }",
        "use other::One; use anyhow::anyhow; fn f(_: One) { anyhow!(); }",
    ] {
        assert_eq!(cycles_with(code), [""; 0], "{code}");
    }
}

#[test]
fn a_long_cycle_through_a_parent_is_reported_once() {
    let sources = parse(&[
        ("a/mod.rs", "mod child; pub fn top() { child::run() }"),
        ("a/child.rs", "pub fn run() { crate::b::generated() }"),
        ("b.rs", "generate!(); fn f() { crate::a::top() }"),
    ]);
    let cycle = "cycle:\n  a/child.rs -> b.rs (generated)\n  b.rs -> a/mod.rs (top)\n  \
                 a/mod.rs -> a/child.rs (run)";
    assert_eq!(imports::cycles(&sources), [cycle]);
}

#[test]
fn an_import_from_a_higher_layer_is_found() {
    let check = |low: &str, layers: &[&str]| {
        let high = "pub struct High; pub use crate::low::Low;";
        imports::upward_imports(&parse(&[("high.rs", high), ("low.rs", low)]), layers)
    };
    for code in [
        "use super::high::High;",
        "pub use crate::{high::High};",
        "pub struct Low; fn f(_: crate::high::Low) {}",
        "#[cfg(test)] mod tests { use crate::high::*; }",
    ] {
        let expected = ["low.rs imports `high`, which is above it"];
        assert_eq!(check(code, &["high", "low"]), expected, "{code}");
    }
    assert_eq!(check("pub struct Low;", &["high", "low"]), [""; 0]);
    assert_eq!(check("", &["low"]), ["add `high` to docs/ARCHITECTURE.md"]);
}

#[test]
fn sql_is_found_outside_the_store_alone() {
    let count = |file, code| boundaries::sql_outside_the_store(&parse(&[(file, code)])).len();
    for code in [
        "use rusqlite::Row;",
        "const Q: &str = \"SELECT id\n FROM jobs\";",
        "fn f() { format!(\"DELETE FROM {table}\"); }",
        "fn f() { run(\"INSERT OR IGNORE INTO notes VALUES (1)\"); }",
        "fn f() { run(\"UPDATE notes SET body = 1\"); }",
    ] {
        assert_eq!(count("jobs/job.rs", code), 1, "{code}");
        assert_eq!(count("jobs/sql/read.rs", code), 0, "{code}");
    }
    let prose = "/// SELECT a FROM rusqlite.\nconst HINT: &str = \"select one from the list\";";
    assert_eq!(count("jobs/job.rs", prose), 0);
}

#[test]
fn a_second_writer_of_job_state_is_found() {
    let count = |file, sql| {
        let code = format!("const Q: &str = {sql:?};");
        boundaries::other_writers_of_job_state(&parse(&[(file, &code)])).len()
    };
    for sql in [
        "UPDATE jobs SET status = 'done'",
        "update jobs\n set a = (SELECT max(a) FROM b WHERE c), finished_at = ?1 WHERE id = ?2",
        "UPDATE jobs SET (a, status) = (1, 2)",
        "UPDATE jobs SET {column} = ?1",
        "INSERT OR REPLACE INTO jobs (id, status) VALUES (1, 2)",
        "INSERT INTO jobs VALUES (1, 2)",
        "INSERT INTO jobs (id) VALUES (1) ON CONFLICT DO UPDATE SET status = 2",
    ] {
        assert_eq!(count("jobs/sql/inbox.rs", sql), 1, "{sql}");
        assert_eq!(count("jobs/sql/state.rs", sql), 0, "{sql}");
    }
    for sql in [
        "UPDATE jobs SET progress = ?1 WHERE status = 'running'",
        "UPDATE schedules SET status = 'paused'",
        "INSERT INTO jobs (id, notice_status) VALUES (1, 2)",
    ] {
        assert_eq!(count("jobs/sql/inbox.rs", sql), 0, "{sql}");
    }
}

#[test]
fn app_is_found_where_it_is_not_allowed() {
    let sources = parse(&[
        ("session/chat.rs", "fn f(app: &App) {}"),
        ("jobs/job.rs", "/// No `App` here.\nstruct Apply;"),
        ("worker/launch.rs", "fn f(app: &App) {}"),
    ]);
    let expected = ["session/chat.rs names `App`"];
    assert_eq!(boundaries::uses_of_app(&sources), expected);
}

#[test]
fn io_beside_decide_is_found() {
    let check = |code| {
        let files = [
            ("evidence/rules.rs", code),
            ("evidence/grade.rs", "fn assess() {}"),
        ];
        boundaries::io_in_the_verdict(&parse(&files))
    };
    for (code, word) in [
        ("async fn decide() {}", "async"),
        ("fn decide() { tokio::spawn(f()); }", "tokio"),
        ("use std::{fmt, fs}; fn decide() {}", "fs"),
        ("fn decide(_: crate::sandbox::Output) {}", "sandbox"),
    ] {
        assert_eq!(check(code), [format!("evidence/rules.rs names `{word}`")]);
    }
    assert_eq!(check("fn decide() {}"), [""; 0]);
    assert_eq!(check(""), ["no file in evidence/ defines `fn decide`"]);
}
