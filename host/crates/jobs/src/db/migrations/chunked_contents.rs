//! Format 4 keeps as chunks what format 3 had as whole contents.

use rusqlite::{Connection, params};

use crate::db::chunks::Chunks;

pub fn convert(connection: &Connection) -> rusqlite::Result<()> {
    convert_column(connection, "changes", "before_chunks")?;
    convert_column(connection, "changes", "after_chunks")?;
    convert_column(connection, "manifests", "files_chunks")
}

fn convert_column(connection: &Connection, table: &str, column: &str) -> rusqlite::Result<()> {
    let mut next = connection.prepare(&format!(
        "SELECT rowid, {column} FROM {table} WHERE rowid > ? AND {column} IS NOT NULL
         ORDER BY rowid LIMIT 1"
    ))?;
    let mut update =
        connection.prepare(&format!("UPDATE {table} SET {column} = ? WHERE rowid = ?"))?;
    let mut last = i64::MIN;
    loop {
        let (rowid, content): (i64, Vec<u8>) = match next.query([last])?.next()? {
            Some(row) => row.try_into()?,
            None => return Ok(()),
        };
        let mut chunks = Chunks::default();
        update.execute(params![chunks.add(&content), rowid])?;
        chunks.save(connection)?;
        last = rowid;
    }
}
