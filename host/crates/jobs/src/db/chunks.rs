//! Keeps contents as chunks that are each stored once, so that the store grows with the diffs and not
//! with the files. The content decides where a chunk ends, so an edit leaves the others as they were.

use std::collections::{HashMap, HashSet};

use fastcdc::v2020::FastCDC;
use miniz_oxide::{deflate, inflate};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};
use sha2::{Digest, Sha256};

use base::workspace::Blob;

const SMALLEST: usize = 4 << 10;
const USUAL: usize = 16 << 10;
const LARGEST: usize = 64 << 10;
const FASTEST_COMPRESSION: u8 = 1;

type Hash = [u8; 32];
/// The hashes of a content's chunks, one after another. Equal contents have equal lists.
pub type ChunkList = Vec<u8>;

/// The columns that always hold a [`ChunkList`], with their tables.
const COLUMNS: [(&str, &str); 3] = [
    ("changes", "before_chunks"),
    ("changes", "after_chunks"),
    ("manifests", "files_chunks"),
];
const JOURNAL_LISTS: &str = "SELECT request_chunks, answer_chunks FROM journal
    WHERE request_chunks IS NOT NULL OR answer_chunks IS NOT NULL";

/// Chunks that are ready to be stored. Making them is slow, so that is done before a transaction.
#[derive(Default)]
pub struct Chunks(HashMap<Hash, Vec<u8>>);

impl Chunks {
    pub fn add(&mut self, content: &[u8]) -> ChunkList {
        let mut list = Vec::new();
        for chunk in FastCDC::new(content, SMALLEST, USUAL, LARGEST) {
            let bytes = &content[chunk.offset..][..chunk.length];
            let hash: Hash = Sha256::digest(bytes).into();
            self.0
                .entry(hash)
                .or_insert_with(|| deflate::compress_to_vec(bytes, FASTEST_COMPRESSION));
            list.extend(hash);
        }
        list
    }

    /// The lists must be stored in the same transaction, or the chunks count as unused.
    pub fn save(&self, connection: &Connection) -> rusqlite::Result<()> {
        for (hash, bytes) in &self.0 {
            connection
                .prepare_cached("INSERT OR IGNORE INTO chunks VALUES (?, ?)")?
                .execute(params![hash, bytes])?;
        }
        Ok(())
    }
}

/// Call this while the query that gave `list` is still open, so that both see the same store.
pub fn read(connection: &Connection, list: &[u8]) -> rusqlite::Result<Vec<u8>> {
    let mut query = connection.prepare_cached("SELECT bytes FROM chunks WHERE hash = ?")?;
    let mut content = Vec::new();
    for hash in hashes(list) {
        let packed: Vec<u8> = query.query_row([hash], |row| row.get(0))?;
        let bytes = inflate::decompress_to_vec_with_limit(&packed, LARGEST)
            .map_err(|error| FromSqlError::Other(error.to_string().into()))?;
        content.extend(bytes);
    }
    Ok(content)
}

/// Reads a mode, and the content that the column after it lists.
pub fn read_blob(
    connection: &Connection,
    row: &Row,
    column: usize,
) -> rusqlite::Result<Option<Blob>> {
    let mode: Option<u32> = row.get(column)?;
    let list: Option<ChunkList> = row.get(column + 1)?;
    let (Some(mode), Some(list)) = (mode, list) else {
        return Ok(None);
    };
    Ok(Some(Blob::new(read(connection, &list)?, mode)))
}

/// Deletes the chunks that no list names any more.
pub fn remove_unused(connection: &Connection) -> rusqlite::Result<()> {
    let mut query = connection.prepare("SELECT hash FROM chunks")?;
    let all = query.query_map([], |row| row.get(0))?;
    let mut unused: HashSet<Hash> = all.collect::<rusqlite::Result<_>>()?;

    let mut queries = vec![JOURNAL_LISTS.to_owned()];
    queries.extend(COLUMNS.map(|(table, column)| format!("SELECT {column} FROM {table}")));
    for sql in queries {
        let mut query = connection.prepare(&sql)?;
        let columns = query.column_count();
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            for column in 0..columns {
                let list = row.get_ref(column)?.as_blob_or_null()?;
                for hash in hashes(list.unwrap_or_default()) {
                    unused.remove(hash);
                }
            }
        }
    }
    let mut delete = connection.prepare("DELETE FROM chunks WHERE hash = ?")?;
    for hash in unused {
        delete.execute([hash])?;
    }
    Ok(())
}

fn hashes(list: &[u8]) -> &[Hash] {
    list.as_chunks().0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn store() -> Connection {
        let connection = Connection::open_in_memory().unwrap();
        let tables = "CREATE TABLE chunks (hash BLOB PRIMARY KEY, bytes BLOB);
            CREATE TABLE changes (before_chunks, after_chunks);
            CREATE TABLE manifests (files_chunks);
            CREATE TABLE journal (request_chunks, answer_chunks);";
        connection.execute_batch(tables).unwrap();
        connection
    }

    fn save(connection: &Connection, content: &[u8]) -> ChunkList {
        let mut chunks = Chunks::default();
        let list = chunks.add(content);
        chunks.save(connection).unwrap();
        list
    }

    fn count(connection: &Connection) -> u32 {
        let sql = "SELECT count(*) FROM chunks";
        connection.query_row(sql, [], |row| row.get(0)).unwrap()
    }

    fn numbers(count: usize) -> String {
        (0..count).map(|number| format!("row {number}\n")).collect()
    }

    #[test]
    fn an_inserted_line_adds_few_chunks_to_many() {
        let store = store();
        let table = numbers(100_000);
        save(&store, table.as_bytes());
        let before = count(&store);
        save(
            &store,
            table.replacen("row 70\n", "new\nrow 70\n", 1).as_bytes(),
        );
        assert!(before > 20 && count(&store) <= before + 2);
    }

    #[test]
    fn only_chunks_that_no_column_lists_are_removed() {
        let store = store();
        let mut columns = COLUMNS.to_vec();
        columns.extend([("journal", "request_chunks"), ("journal", "answer_chunks")]);
        let mut lists = Vec::new();
        for (table, column) in &columns {
            let list = save(&store, column.as_bytes());
            let sql = format!("INSERT INTO {table} ({column}) VALUES (?)");
            store.execute(&sql, [&list]).unwrap();
            lists.push(list);
        }
        let unlisted = save(&store, b"unlisted");
        remove_unused(&store).unwrap();
        assert!(read(&store, &unlisted).is_err());
        for ((_, column), list) in columns.iter().zip(lists) {
            assert_eq!(read(&store, &list).unwrap(), column.as_bytes());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..base::testing::seeded() })]

        #[test]
        fn any_content_comes_back(start in any::<Vec<u8>>(), rows in 0..3usize, zeros in 0..3usize) {
            let content = [start, numbers(rows * 5000).into(), vec![0; zeros * LARGEST]].concat();
            let store = store();
            prop_assert_eq!(read(&store, &save(&store, &content)).unwrap(), content);
        }
    }
}
