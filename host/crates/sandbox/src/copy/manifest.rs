//! What each source file of a project held, in about 20 bytes a file.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::disk::{git_mode, open_plain};
use base::Change;
use base::error::{Code, Result};
use base::workspace::{Blob, SYMLINK_MODE};

/// Enough of a hash of a file's content and mode to notice any edit that is not made to fool it.
pub type Fingerprint = u64;

/// Makes a [`Fingerprint`] of a content that is read in pieces.
pub struct Hasher(Sha256);

impl Hasher {
    pub fn new(mode: u32) -> Self {
        Self(Sha256::new_with_prefix(mode.to_le_bytes()))
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Fingerprint {
        let mut start = [0; 8];
        start.copy_from_slice(&self.0.finalize()[..8]);
        u64::from_le_bytes(start)
    }
}

pub fn fingerprint(blob: &Blob) -> Fingerprint {
    let mut hasher = Hasher::new(blob.mode);
    hasher.update(&blob.bytes);
    hasher.finish()
}

#[derive(Debug, Default, PartialEq)]
pub struct Manifest(pub(super) BTreeMap<String, Fingerprint>);

/// How a project differs from a manifest.
#[derive(Debug, Default, PartialEq)]
pub struct Drift {
    /// Files that are new or have another content or mode.
    pub changed: Vec<String>,
    pub gone: Vec<String>,
}

impl Manifest {
    /// Each file is the length of the start that its path shares with the one before, the rest of
    /// the path, a NUL and its fingerprint.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut previous = "";
        for (path, fingerprint) in &self.0 {
            let pairs = path.bytes().zip(previous.bytes()).take(u8::MAX.into());
            let shared = pairs.take_while(|(one, other)| one == other).count();
            bytes.push(shared as u8);
            bytes.extend(&path.as_bytes()[shared..]);
            bytes.push(0);
            bytes.extend(fingerprint.to_le_bytes());
            previous = path;
        }
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes).ok_or_else(|| Code::Internal.error("the job's manifest is damaged"))
    }

    fn parse(mut bytes: &[u8]) -> Option<Self> {
        let mut files = BTreeMap::new();
        let mut path = Vec::new();
        while let Some((shared, rest)) = bytes.split_first() {
            let end = rest.iter().position(|byte| *byte == 0)?;
            let (fingerprint, next) = rest[end + 1..].split_first_chunk()?;
            path.truncate(usize::from(*shared));
            path.extend(&rest[..end]);
            files.insert(
                String::from_utf8(path.clone()).ok()?,
                u64::from_le_bytes(*fingerprint),
            );
            bytes = next;
        }
        Some(Self(files))
    }

    /// The manifest of the tree after `changes`.
    pub fn with(mut self, changes: &[Change]) -> Self {
        for Change { path, after, .. } in changes {
            match after {
                Some(blob) => self.0.insert(path.clone(), fingerprint(blob)),
                None => self.0.remove(path),
            };
        }
        self
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether it lists this content at `path`, or for none no file.
    pub fn has(&self, path: &str, blob: Option<&Blob>) -> bool {
        self.0.get(path).copied() == blob.map(fingerprint)
    }

    /// Reads the files that it lists below `root`, and any other of the project's `sources`.
    pub fn drift(&self, root: &Path, sources: &[String]) -> Drift {
        let mut paths: Vec<&String> = self.0.keys().collect();
        paths.extend(sources.iter().filter(|path| !self.0.contains_key(*path)));
        paths.sort_unstable();
        let found: Vec<Option<Fingerprint>> = paths
            .par_iter()
            .map_init(
                || vec![0; 1 << 16],
                |buffer, path| read_fingerprint(&root.join(path), buffer).ok(),
            )
            .collect();
        let mut drift = Drift::default();
        for (path, found) in paths.into_iter().zip(found) {
            match found {
                _ if found.as_ref() == self.0.get(path) => {}
                Some(_) => drift.changed.push(path.clone()),
                None => drift.gone.push(path.clone()),
            }
        }
        drift
    }
}

fn read_fingerprint(path: &Path, buffer: &mut [u8]) -> io::Result<Fingerprint> {
    let mode = git_mode(&fs::symlink_metadata(path)?);
    let mut hasher = Hasher::new(mode);
    if mode == SYMLINK_MODE {
        hasher.update(fs::read_link(path)?.as_os_str().as_bytes());
        return Ok(hasher.finish());
    }
    let mut file = open_plain(path)?;
    loop {
        match file.read(buffer)? {
            0 => return Ok(hasher.finish()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_manifest_survives_the_store(
            files in prop::collection::btree_map("(x{300})?[a한할/]{1,6}", any::<u64>(), 0..8),
        ) {
            let manifest = Manifest(files);
            let bytes = manifest.encode();
            if let Some((_, cut_short)) = bytes.split_last() {
                prop_assert!(Manifest::decode(cut_short).is_err());
            }
            prop_assert_eq!(Manifest::decode(&bytes), Ok(manifest));
        }
    }
}
