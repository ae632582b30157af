//! Rewrites the index of a copy that was made with a store of format 4 or before.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::manifest::fingerprint;
use super::snapshot::{INDEX, PACK};
use base::config::replace_file;
use base::error::{Code, Result};
use base::workspace::Blob;

type Fields = Map<String, Value>;

/// Where an entry's content is in the pack.
#[derive(Deserialize)]
struct Packed {
    mode: u32,
    size: u64,
    offset: u64,
}

/// Does nothing if `folder` has no index, or has today's.
pub fn upgrade_index(folder: &Path) -> Result<()> {
    let path = folder.join(INDEX);
    if !path.exists() {
        return Ok(());
    }
    let mut index: Fields = serde_json::from_slice(&fs::read(&path)?)?;
    let Some(mounted) = index.remove("lent") else {
        return Ok(());
    };
    index.insert("mounted".into(), mounted);
    for name in ["ignore_files", "withheld"] {
        index.entry(name).or_insert(json!([]));
    }
    let pack = File::open(folder.join(PACK))?;
    let entries = index.get_mut("entries").and_then(Value::as_array_mut);
    for entry in entries.into_iter().flatten() {
        if let Value::Object(entry) = entry {
            upgrade_entry(entry, &pack)?;
        }
    }

    // Builds are compared with the time of the index, as the time when the copy was made.
    let made_at = fs::metadata(&path)?.modified()?;
    replace_file(&path, &serde_json::to_vec(&index)?)?;
    Ok(File::open(&path)?.set_modified(made_at)?)
}

fn upgrade_entry(entry: &mut Fields, pack: &File) -> Result<()> {
    entry.entry("modified").or_insert(json!(0));
    if entry.get("fingerprint").is_some_and(Value::is_number) {
        return Ok(());
    }
    let Packed { mode, size, offset } = serde_json::from_value(entry.clone().into())?;
    if size > pack.metadata()?.len() {
        return Err(Code::Internal.error("its snapshot is incomplete"));
    }
    let mut bytes = vec![0; size as usize];
    pack.read_exact_at(&mut bytes, offset)?;
    let fingerprint = fingerprint(&Blob::new(bytes, mode));
    entry.insert("fingerprint".into(), json!(fingerprint));
    Ok(())
}
