//! `glm_db_query`.

use crate::support::*;

fn pets(project: &Project) -> Client {
    let server = project.serve_from_elsewhere();
    let created = server.data(
        "db_query",
        json!({"query": "CREATE TABLE pets (name UNIQUE, age)"}),
    );
    assert_eq!(created, json!({"rows": null, "affected_rows": -1}));
    let insert = json!({
        "query": "-- two\ninsert INTO pets VALUES (?, ?), (?, ?)",
        "params": ["x'); --", 3, null, 0.5],
    });
    assert_eq!(
        server.data("db_query", insert),
        json!({"rows": null, "affected_rows": 2})
    );
    server
}

#[test]
fn any_statement_with_rows_returns_them() {
    let project = workspace_project();
    let server = pets(&project);
    assert!(project.exists("data/app.db"));
    let run = |query: &str| server.data("db_query", json!({"query": query}));
    let rows = json!([{"name": "x'); --", "age": 3}, {"name": null, "age": 0.5}]);
    assert_eq!(
        run("SELECT * FROM pets;"),
        json!({"rows": rows, "affected_rows": 0})
    );
    assert_eq!(
        column(&run("PRAGMA table_info(pets)")["rows"], "name"),
        ["name", "age"]
    );
    let returned = run("DELETE FROM pets WHERE age = 3 RETURNING x'00ff' AS b");
    assert_eq!(
        returned,
        json!({"rows": [{"b": "x'00ff'"}], "affected_rows": 1})
    );
    run("VACUUM");
}

#[test]
fn read_only_and_bad_statements_change_nothing() {
    let project = workspace_project();
    let server = pets(&project);
    let read_only = |query: &str| json!({"query": query, "read_only": true});
    for query in [
        "WITH k AS (SELECT 2) UPDATE pets SET age=0",
        "DROP TABLE pets",
        "PRAGMA user_version = 7",
    ] {
        server.refusal("db_query", read_only(query), "INVALID_PARAMS");
    }
    for query in [
        "DELETE FROM pets; SELECT 1",
        "UPDATE pets SET name = 'same', age = 0",
        "SELEC 1",
        "SELECT ?",
    ] {
        server.refusal("db_query", json!({"query": query}), "INVALID_PARAMS");
    }
    let ages = server.data(
        "db_query",
        read_only("WITH k AS (SELECT age FROM pets) SELECT sum(age) AS n FROM k"),
    );
    assert_eq!(ages["rows"], json!([{"n": 3.5}]));
    server.refusal(
        "db_query",
        json!({"query": "SELECT 1", "db_path": "new/p.db", "read_only": true}),
        "FILE_NOT_FOUND",
    );
    server.refusal(
        "db_query",
        json!({"query": "SELECT * FROM pets", "db_path": "new/p.db"}),
        "INVALID_PARAMS",
    );
    assert!(!project.exists("new"));
}

#[test]
fn no_statement_opens_another_file() {
    let project = workspace_project();
    let server = pets(&project);
    let outside = project.user.join("other.db");
    for query in [
        "ATTACH '{}' AS o",
        "ATTACH '' || '{}' AS o",
        "VACUUM INTO '{}'",
        "PRAGMA Temp_Store_Directory = '{}'",
    ] {
        server.refusal(
            "db_query",
            json!({"query": query.replace("{}", outside.to_str().unwrap())}),
            "SANDBOX_VIOLATION",
        );
    }
    server.refusal(
        "db_query",
        json!({"query": "CREATE TABLE t (a)", "db_path": outside}),
        "SANDBOX_VIOLATION",
    );
    assert!(!outside.exists());
}

#[test]
fn an_endless_query_meets_the_row_cap_or_the_time_out() {
    let project = workspace_project();
    let server = project.serve();
    let endless = "WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c)";
    let capped = server.data(
        "db_query",
        json!({"query": format!("{endless} SELECT n FROM c"), "max_rows": 2, "offset": 5}),
    );
    assert_eq!(column(&capped["rows"], "n"), vec![json!(5), json!(6)]);
    assert_eq!(capped["next_offset"], 7);
    server.refusal(
        "db_query",
        json!({"query": format!("{endless} SELECT count(*) FROM c"), "timeout": 1}),
        "TIMEOUT",
    );
    assert_eq!(
        server.data("db_query", json!({"query": "SELECT hex(zeroblob(100000))"}))["truncated"],
        true
    );
    server.refusal(
        "db_query",
        json!({"query": "SELECT zeroblob(900000000)"}),
        "INVALID_PARAMS",
    );
}

#[test]
fn a_misspelt_argument_is_refused_and_another_unknown_one_is_named() {
    let project = workspace_project();
    let server = project.serve();
    server.refusal(
        "db_query",
        json!({"query": "CREATE TABLE pets (age)", "readonly": true}),
        "INVALID_PARAMS",
    );
    assert!(!project.exists("data/app.db"));
    let outcome = server.call(
        "glm_db_query",
        json!({"query": "CREATE TABLE pets (age)", "why": "x"}),
    );
    assert_contains(outcome.text(), "ignored: why");
}
