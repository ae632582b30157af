//! Brings the files that unfinished jobs need to format 5. No transaction takes these steps back, so
//! each can be repeated. One that fails must not keep the store shut.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use base::config::{Home, replace_file};
use base::error::Result;
use base::text;

/// Before format 4, the role of a job that can be resumed was only in the cache, which anyone may empty.
pub fn pin_roles(connection: &Connection, home: &Home) -> Result<()> {
    let mut query = connection.prepare(
        "SELECT DISTINCT field.value FROM jobs CROSS JOIN specs ON job = jobs.id
         CROSS JOIN json_tree(spec, '$.work') AS field
         WHERE kind != 'text' AND status != 'done' AND field.key = 'hash' AND field.type = 'text'",
    )?;
    for hash in query.query_map([], |row| row.get(0))? {
        let hash: String = hash?;
        let name = format!("{hash}.wasm");
        let pinned = home.data.join("pinned-roles").join(&name);
        if !pinned.exists()
            && let Ok(bytes) = fs::read(home.cache.join("roles").join(&name))
            && text::sha256(&bytes) == hash
            && let Err(error) = replace_file(&pinned, &bytes)
        {
            tracing::warn!("{error}");
        }
    }
    Ok(())
}

/// A job whose copy cannot be upgraded goes on in a new one.
pub fn upgrade_copies(home: &Home) {
    for of_job in folders_in(&home.data.join("copies")) {
        let mut copies = folders_in(&of_job);
        copies.retain(|folder| is_of_attempt(folder));
        copies.push(of_job);
        for folder in copies {
            if let Err(error) = sandbox::copy::upgrade_index(&folder) {
                tracing::warn!("cannot upgrade the copy in {}: {error}", folder.display());
            }
        }
    }
}

fn is_of_attempt(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    name.to_string_lossy().parse::<u8>().is_ok()
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    paths.filter(|path| path.is_dir()).collect()
}
