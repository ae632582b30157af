//! Short names for contents and for the state of folders, by which kept work is found again.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::kinds;

/// Hashes the parts so that no other parts give the same name.
pub fn name_of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref().len().to_le_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..12])
}

/// A number that moves when anything in `folder` is written or renamed, down to `depth` folders. Caches do not
/// count, since the user's own test runs write to them.
pub fn stamp_of(folder: &Path, depth: usize) -> u64 {
    let entries: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    let stamp_entry = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let content = match entry.metadata() {
            _ if kinds::is_cache(&name) || kinds::TOOL_CACHES.contains(&&*name) => 0,
            Ok(metadata) if metadata.is_dir() && depth > 0 => stamp_of(&entry.path(), depth - 1),
            // Package managers link files from a store, which moves their change times only.
            Ok(metadata) => {
                let written = (metadata.mtime() as u64).wrapping_mul(1_000_000_000);
                written.wrapping_add(metadata.mtime_nsec() as u64) ^ metadata.ino() ^ metadata.len()
            }
            Err(_) => 0,
        };
        if content == 0 {
            return 0;
        }
        let mut hasher = DefaultHasher::new();
        (name, content).hash(&mut hasher);
        hasher.finish()
    };
    entries
        .par_iter()
        .map(stamp_entry)
        .reduce(|| 0, u64::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_follows_packages_and_not_their_caches() {
        let folder = tempfile::tempdir().unwrap();
        let write = |path: &str, content: &str| {
            base::testing::write_file(folder.path(), path, content);
            stamp_of(folder.path(), 8)
        };
        let first = write("a/lib/index.js", "1");
        assert_eq!(write("a/lib/__pycache__/x.pyc", ""), first);
        assert_eq!(write(".vite/results.json", ""), first);
        assert_ne!(write("a/lib/index.js", "22"), first);
    }

    #[test]
    fn a_stamp_follows_renames_and_moves() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        base::testing::write_file(root, "a/index.js", "1");
        base::testing::write_file(root, "b/other.js", "2");
        for (from, to) in [("a/index.js", "a/x.js"), ("a/x.js", "b/x.js"), ("b", "c")] {
            let before = stamp_of(root, 8);
            fs::rename(root.join(from), root.join(to)).unwrap();
            assert_ne!(stamp_of(root, 8), before, "{from}");
        }
    }

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(name_of(["ab", "c"]), name_of(["a", "bc"]));
    }
}
