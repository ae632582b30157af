//! A component's bytes as they were before it was compiled, which a job keeps a copy of.

use std::borrow::Cow;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::built_in::BUILT_IN;
use crate::name::{self, Format};
use crate::scope::files_in;
use base::config::{self, Home, Limits};
use base::text;

pub(super) type Bytes = Arc<Cow<'static, [u8]>>;

#[derive(Clone)]
pub(super) enum Original {
    InMemory(Bytes),
    /// An open file can still be read after the cache has been cleared.
    OpenFile(Arc<File>),
}

impl Original {
    /// Frees the memory of the bytes, if `copy` can be held open in their place.
    pub fn move_out_of_memory(&mut self, copy: &Path) {
        if let Self::InMemory(bytes) = self
            && let Cow::Owned(bytes) = &**bytes
            && let Ok(file) = File::open(copy)
            && let Ok(metadata) = file.metadata()
            && metadata.len() == bytes.len() as u64
        {
            *self = Self::OpenFile(Arc::new(file));
        }
    }

    pub fn read(&self, hash: &str) -> Option<Bytes> {
        match self {
            Self::InMemory(bytes) => Some(bytes.clone()),
            Self::OpenFile(file) => {
                let mut bytes = vec![0; usize::try_from(file.metadata().ok()?.len()).ok()?];
                file.read_exact_at(&mut bytes, 0).ok()?;
                if_it_matches(bytes.into(), hash)
            }
        }
    }
}

/// Looks for the bytes that have `hash` in `copies`, the built-ins and the user's roles.
pub(super) fn find(hash: &str, copies: &[PathBuf], home: &Home) -> Option<Bytes> {
    for path in copies {
        if let Ok(bytes) = fs::read(path)
            && let Some(found) = if_it_matches(bytes.into(), hash)
        {
            return Some(found);
        }
    }
    for role in BUILT_IN {
        if let Some(found) = if_it_matches(role.bytes.into(), hash) {
            return Some(found);
        }
    }
    for path in files_in(&home.roles()) {
        if matches!(name::of_file(&path), Some((_, Format::Component)))
            && let Ok(bytes) = config::read_file(&path, Limits::default().file_mib)
            && let Some(found) = if_it_matches(bytes.into(), hash)
        {
            return Some(found);
        }
    }
    None
}

fn if_it_matches(bytes: Cow<'static, [u8]>, hash: &str) -> Option<Bytes> {
    if text::sha256(&bytes) != hash {
        return None;
    }
    Some(Arc::new(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use base::config::replace_file;

    #[test]
    fn a_damaged_copy_is_passed_over_for_a_built_in_or_a_role_file() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::within(folder.path(), folder.path().into());
        let copies = [folder.path().join("copy.wasm")];
        replace_file(&copies[0], b"damaged").unwrap();
        replace_file(&home.roles().join("renamed.wasm"), b"mine").unwrap();
        for bytes in [BUILT_IN[0].bytes, b"mine"] {
            let found = find(&text::sha256(bytes), &copies, &home).unwrap();
            assert!(**found == *bytes);
        }
        assert!(find(&text::sha256("gone"), &copies, &home).is_none());
    }
}
