//! One statement on a SQLite file of the project.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement, params_from_iter};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::default;
use crate::limits::{check_text, time_limit};
use crate::reply::Reply;
use crate::scope::Scope;
use base::error::{Code, Error, Result};
use base::text::{self, pattern};
use tooling::page::{ListPage, list_page};
use tooling::{Definition, Effect};

const QUERY_LIMIT: usize = 1 << 20;
const VALUE_LIMIT: i32 = 16 << 20;
/// These change SQLite for the whole process, the store included.
const GLOBAL_PRAGMAS: &[&str] = &[
    "data_store_directory",
    "hard_heap_limit",
    "soft_heap_limit",
    "temp_store_directory",
];

#[derive(Deserialize, JsonSchema)]
pub struct Query {
    query: String,
    #[serde(default = "usual_path")]
    db_path: String,
    /// Values for each `?`: strings, numbers, booleans or null.
    #[serde(default)]
    params: Vec<Value>,
    #[serde(default)]
    read_only: bool,
    #[serde(default = "default::count::<1000>")]
    max_rows: usize,
    /// Rows to skip.
    #[serde(default)]
    offset: usize,
    /// Seconds.
    #[serde(default = "default::seconds::<30>")]
    timeout: u64,
}

impl Definition<Scope, Reply> for Query {
    const NAME: &str = "glm_db_query";
    const DESCRIPTION: &str = "Run one statement on a SQLite file of the project.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        scope.blocking(|scope| query(scope, self)).await
    }
}

fn query(scope: &Scope, given: Query) -> Result<Reply> {
    check_text("query", &given.query, QUERY_LIMIT)?;
    let limit = time_limit(given.timeout)?;
    let values = given
        .params
        .iter()
        .map(parameter)
        .collect::<Result<Vec<Sql>>>()?;
    let workspace = scope.workspace()?;
    let relative = workspace.resolve(&given.db_path)?;
    let open =
        |path: &Path| connect(path, given.read_only, limit, &scope.call.cancel).map_err(failure);
    if !workspace.exists(&given.db_path)? {
        if given.read_only {
            return Err(Code::NotFound.error(format!("there is no database `{}`", given.db_path)));
        }
        // A statement that an empty database rejects must not leave one behind.
        open(Path::new(":memory:"))?
            .prepare(&given.query)
            .map_err(failure)?;
        workspace.create_folders_above(&relative)?;
    }
    let connection = open(&workspace.root().join(relative))?;
    let mut statement = connection.prepare(&given.query).map_err(failure)?;
    let writes = !statement.readonly();
    if writes && given.read_only {
        return Err(Code::InvalidArgument.error("the statement writes, and `read_only` is set"));
    }
    let has_rows = statement.column_count() > 0;
    let page = execute(&mut statement, &values, &given).map_err(failure)?;
    // These are the counts that antigravity_glm_mcp gives.
    let affected = if writes && changes_rows(&given.query) {
        connection.changes() as i64
    } else if has_rows {
        0
    } else {
        -1
    };
    let rows = if has_rows { Some(page.items) } else { None };
    let data = json!({"rows": rows, "affected_rows": affected});
    let reply = Reply::ok("Ran the statement", data);
    if writes && page.next_offset.is_some() {
        return Ok(reply.cut("The statement ran in full; use SELECT to see the other rows"));
    }
    Ok(reply.continued_at(page.next_offset))
}

fn connect(
    path: &Path,
    read_only: bool,
    limit: Duration,
    cancel: &CancellationToken,
) -> rusqlite::Result<Connection> {
    let access = if read_only {
        OpenFlags::SQLITE_OPEN_READ_ONLY
    } else {
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE
    };
    // SQLite opens by name. The resolved path has no symlink, so SQLite can refuse one that was
    // swapped in since.
    let mut connection =
        Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NOFOLLOW)?;
    let deadline = Instant::now() + limit;
    let cancel = cancel.clone();
    connection.busy_timeout(limit)?;
    connection.progress_handler(
        1000,
        Some(move || cancel.is_cancelled() || Instant::now() > deadline),
    )?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, VALUE_LIMIT)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // Off is SQLite's own default, which the bundled build changes.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    connection.authorizer(Some(authorize))?;
    Ok(connection)
}

fn authorize(context: AuthContext) -> Authorization {
    match context.action {
        // A plain VACUUM attaches a nameless temporary database.
        AuthAction::Attach { filename: "" } => Authorization::Allow,
        AuthAction::Attach { .. }
        | AuthAction::Unknown {
            code: rusqlite::ffi::SQLITE_ATTACH,
            ..
        } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, .. }
            if GLOBAL_PRAGMAS.contains(&pragma_name.to_lowercase().as_str()) =>
        {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}

fn execute(statement: &mut Statement, values: &[Sql], given: &Query) -> rusqlite::Result<ListPage> {
    let writes = !statement.readonly();
    let names: Vec<String> = statement.column_names().map(String::from).collect();
    let mut rows = statement.query_map(params_from_iter(values), |row| {
        let mut object = Map::new();
        for (index, name) in names.iter().enumerate() {
            object.insert(name.clone(), cell(row.get_ref(index)?));
        }
        Ok(Value::Object(object))
    })?;
    // Rows are read only as the page takes them, since a query may have no end.
    let mut first_error = None;
    let until_error = rows.by_ref().map_while(|row| match row {
        Ok(row) => Some(row),
        Err(error) => {
            first_error = Some(error);
            None
        }
    });
    let page = list_page(until_error, given.offset, given.max_rows.max(1));
    if let Some(error) = first_error {
        return Err(error);
    }
    if writes && page.next_offset.is_some() {
        // The commit, which can still fail, comes after the last row.
        for row in rows {
            row?;
        }
    }
    Ok(page)
}

fn changes_rows(query: &str) -> bool {
    static START: LazyLock<Regex> =
        pattern!(r"(?is)^(\s|--[^\n]*\n|/\*.*?\*/)*(insert|update|delete|replace|with)");
    START.is_match(query)
}

fn parameter(value: &Value) -> Result<Sql> {
    match value {
        Value::Null => Ok(Sql::Null),
        Value::Bool(flag) => Ok(Sql::from(*flag)),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => Ok(Sql::Integer(integer)),
            None => Ok(Sql::from(number.as_f64())),
        },
        Value::String(text) => Ok(Sql::Text(text.clone())),
        Value::Array(_) | Value::Object(_) => {
            let message = "`params` holds only strings, numbers, booleans and null";
            Err(Code::InvalidArgument.error(message))
        }
    }
}

fn cell(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => format!("x'{}'", hex::encode(bytes)).into(),
    }
}

fn failure(error: rusqlite::Error) -> Error {
    let cause = text::head(&error.to_string(), 500);
    match error.sqlite_error_code() {
        Some(ErrorCode::AuthorizationForStatementDenied) => Code::Forbidden.error(
            "ATTACH, VACUUM INTO and process-wide pragmas are refused. Name the one database in \
             `db_path`",
        ),
        Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy) => Code::Timeout.error(
            format!("the statement was stopped ({cause}) and changed nothing. Raise `timeout`"),
        ),
        Some(
            ErrorCode::DiskFull
            | ErrorCode::SystemIoFailure
            | ErrorCode::OutOfMemory
            | ErrorCode::CannotOpen,
        ) => Code::Internal.error(cause),
        _ => Code::InvalidArgument.error(format!("SQLite refused the statement: {cause}")),
    }
}

fn usual_path() -> String {
    "data/app.db".into()
}
