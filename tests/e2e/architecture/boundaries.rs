//! The rules on what a file may contain. Each function returns the violations that it finds.
//! Unit tests are exempt, since they have to set up states that the product never writes.

use regex::Regex;

use super::source::Source;

/// The store, and the tool that queries users' own databases.
const SQL_OWNERS: [&str; 4] = [
    "db/",
    "jobs/sql/",
    "tools/antigravity/sql.rs",
    "tools/antigravity/sql/",
];
const STATE_WRITER: &str = "jobs/sql/state.rs";
const LAYERS_WITHOUT_APP: [&str; 4] = ["jobs", "delegation", "evidence", "session"];

pub fn sql_outside_the_store(sources: &[Source]) -> Vec<String> {
    let statement = Regex::new(
        r"(?sx) \bSELECT\s.*\bFROM\s | ^\s*SELECT\s | \bDELETE\s+FROM\s | \bPRAGMA\s+[a-z_]+\s*[=(]
        | \b(INSERT|REPLACE)\s+INTO\s | \bUPDATE\s+(OR\s+\w+\s+)?\S+\s+SET\s | \bOR\s+\w+\s+INTO\s
        | \b(CREATE|ALTER|DROP)\s+(UNIQUE\s+|VIRTUAL\s+)?(TABLE|INDEX|VIEW|TRIGGER)\s
        | ^\s*PRAGMA\s",
    )
    .unwrap();
    let mut violations = Vec::new();
    for source in sources {
        let file = &source.file;
        if SQL_OWNERS.iter().any(|owner| file.starts_with(owner)) {
            continue;
        }
        if source.words.iter().any(|word| word.starts_with("rusqlite")) {
            violations.push(format!("{file} names rusqlite"));
        }
        for string in &source.strings {
            if statement.is_match(string) {
                violations.push(format!("{file} has SQL: {string}"));
            }
        }
    }
    violations
}

pub fn other_writers_of_job_state(sources: &[Source]) -> Vec<String> {
    let write = Regex::new(r"(?is)\b(UPDATE(\s+OR\s+\w+)?|INTO)\s+jobs\b(?<rest>[^;]*)").unwrap();
    let mut violations = Vec::new();
    for source in sources {
        if source.file == STATE_WRITER {
            continue;
        }
        for string in &source.strings {
            let mut writes = write.captures_iter(string);
            if writes.any(|found| sets_state(&found["rest"])) {
                violations.push(format!("{} sets a job's state: {string}", source.file));
            }
        }
    }
    violations
}

/// Whether the rest of a statement, after `UPDATE jobs` or `INTO jobs`, sets the job's state.
/// Columns that `format!` fills in could be any, and an insert that lists none sets them all.
fn sets_state(rest: &str) -> bool {
    let subquery = Regex::new(r"(?i)\(\s*SELECT\b([^()]|\([^()]*\))*\)").unwrap();
    let filter = Regex::new(r"(?is)\b(WHERE|RETURNING)\b.*").unwrap();
    let state = Regex::new(
        r"(?ix) ^\s*(VALUES|SELECT|DEFAULT)\b
        | (^|\bSET) \s* \( [^)]* (\b(status|finished_at)\b | \{)
        | (\bSET|,) \s* ((status|finished_at) \s* = | \{)",
    )
    .unwrap();
    let rest = subquery.replace_all(rest, "?");
    state.is_match(&filter.replace(&rest, ""))
}

pub fn uses_of_app(sources: &[Source]) -> Vec<String> {
    let mut violations = Vec::new();
    for source in sources {
        let layer = source.layer().unwrap_or_default();
        if LAYERS_WITHOUT_APP.contains(&layer) && source.names("App") {
            violations.push(format!("{} names `App`", source.file));
        }
    }
    violations
}

pub fn io_in_the_verdict(sources: &[Source]) -> Vec<String> {
    let mut violations = Vec::new();
    for function in ["decide", "assess"] {
        let defines_it = |source: &&Source| {
            source.layer() == Some("evidence")
                && source.functions.iter().any(|name| name == function)
        };
        let Some(source) = sources.iter().find(defines_it) else {
            violations.push(format!("no file in evidence/ defines `fn {function}`"));
            continue;
        };
        for word in ["async", "tokio", "fs", "io", "net", "process", "sandbox"] {
            if source.names(word) {
                violations.push(format!("{} names `{word}`", source.file));
            }
        }
    }
    violations
}
