//! Tells a manifest's test settings from the rest of it.

use serde_json::{Map, Value};

use base::Change;
use base::workspace::Blob;
use languages::ecosystems::{ManifestLayout, is_listed, toolchains};

/// The new manifest with the snapshot's test settings, or else the snapshot's manifest.
pub fn with_old_test_settings(change: &Change) -> Option<Blob> {
    let (Some(old), Some(new)) = (&change.before, &change.after) else {
        // A new manifest is a new package, which has no old tests.
        return change.before.clone().or_else(|| change.after.clone());
    };
    if toolchains()
        .any(|toolchain| is_listed(file_name(change), toolchain.manifests.only_dependencies))
    {
        return Some(new.clone());
    }
    match merge(change, old, new) {
        Some(bytes) => Some(Blob {
            bytes: bytes.into(),
            ..*new
        }),
        None => Some(old.clone()),
    }
}

fn file_name(change: &Change) -> &str {
    change.path.rsplit('/').next().unwrap_or_default()
}

fn merge(change: &Change, old: &Blob, new: &Blob) -> Option<Vec<u8>> {
    let layout = ManifestLayout::of(&change.path)?;
    let settings = layout.read(&base::text::decode(&old.bytes))?;
    let mut merged = layout.read(&base::text::decode(&new.bytes))?;
    let mut is_edited = false;
    for pointer in layout.test_settings {
        if merged.pointer(pointer) != settings.pointer(pointer) {
            set(&mut merged, pointer, settings.pointer(pointer))?;
            is_edited = true;
        }
    }
    if !is_edited {
        Some(new.bytes.clone().to_vec())
    } else if layout.name.ends_with(".json") {
        serde_json::to_vec_pretty(&merged).ok()
    } else {
        Some(toml::to_string(&merged).ok()?.into_bytes())
    }
}

fn set(document: &mut Value, pointer: &str, value: Option<&Value>) -> Option<()> {
    let (parents, key) = pointer.rsplit_once('/')?;
    let mut table = document.as_object_mut()?;
    for parent in parents.split('/').skip(1) {
        let inner = table.entry(parent).or_insert_with(|| Map::new().into());
        table = inner.as_object_mut()?;
    }
    match value {
        Some(value) => table.insert(key.to_owned(), value.clone()),
        None => table.shift_remove(key),
    };
    Some(())
}
