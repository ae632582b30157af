//! A tree for reading only, some of whose files may stand in memory: a commit seen through the
//! working tree, or a role test's project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::encoding::Charset;
use super::grep::{FileFilter, GrepHit, GrepQuery, Search};
use super::root::Workspace;
use crate::error::{Code, Context, Error, Result};

/// Contents by resolved path. `None` hides the file that the disk has there.
pub type Overlay = BTreeMap<PathBuf, Option<Vec<u8>>>;

pub struct View {
    disk: Option<Workspace>,
    overlay: Overlay,
}

impl View {
    /// The paths of `overlay` must have passed the path check.
    pub fn new(disk: Workspace, overlay: Overlay) -> Self {
        Self {
            disk: Some(disk),
            overlay,
        }
    }

    pub fn in_memory<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let entry = |(path, content): (&str, &str)| (path.into(), Some(content.into()));
        Self {
            disk: None,
            overlay: files.into_iter().map(entry).collect(),
        }
    }

    /// Where a path leads, relative to the root.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        match &self.disk {
            Some(disk) => disk.resolve(path),
            None => Ok(normalize(path)?.into()),
        }
    }

    pub fn read_text(&self, path: &str) -> Result<String> {
        match (self.overlay.get(&self.resolve(path)?), &self.disk) {
            (Some(Some(bytes)), _) => Ok(Charset::of(bytes).context(path)?.decode(bytes)),
            (None, Some(disk)) => disk.read_text(path),
            _ => Err(missing(path)),
        }
    }

    /// The first `limit` files at or below `path` that match `glob`, shallow ones first, with their
    /// sizes.
    pub fn files(&self, path: &str, glob: &str, limit: usize) -> Result<Vec<(String, u64)>> {
        let glob = FileFilter::parse(glob)?;
        let matches = |path: &Path| glob.chooses(path);
        let start = self.start(path)?;
        let mut files = Vec::new();
        if let Some(disk) = &self.disk {
            files = disk.files_among(&start, limit, |path| {
                matches(path) && !self.overlay.contains_key(path)
            });
        }
        for (path, content) in self.overlaid(&start).filter(|(path, _)| matches(path)) {
            files.push((path.to_string_lossy().into_owned(), content.len() as u64));
        }
        files.sort_by_cached_key(|(path, _)| (path.matches('/').count(), PathBuf::from(path)));
        files.truncate(limit);
        Ok(files)
    }

    pub fn grep(&self, query: &GrepQuery) -> Result<Vec<GrepHit>> {
        let search = Search::new(query)?;
        let start = self.start(&query.path)?;
        if let Some(disk) = &self.disk {
            search.on_disk(disk, &start, |path| !self.overlay.contains_key(path));
        }
        for (path, content) in self.overlaid(&start) {
            search.in_memory(path, content);
        }
        Ok(search.finish().hits)
    }

    /// Resolves the place where a listing or a search starts, which must exist.
    fn start(&self, path: &str) -> Result<PathBuf> {
        let start = self.resolve(path)?;
        if let Some(disk) = &self.disk
            && self.overlaid(&start).next().is_none()
        {
            disk.is_folder(&start)?;
        }
        Ok(start)
    }

    /// The files in memory at or below `start`.
    fn overlaid(&self, start: &Path) -> impl Iterator<Item = (&Path, &[u8])> {
        let below = self.overlay.range(start.to_owned()..);
        below
            .take_while(move |(path, _)| path.starts_with(start))
            .filter_map(|(path, content)| Some((path.as_path(), content.as_deref()?)))
    }
}

fn missing(path: &str) -> Error {
    Code::NotFound.error(format!("there is no file {path}"))
}

/// The one spelling of a path in a tree that has no symlinks.
pub fn normalize(path: &str) -> Result<String> {
    let outside = || Code::Forbidden.error(format!("{path} is outside the project"));
    if path.starts_with('/') {
        return Err(outside());
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(outside)?),
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::super::fixture::fixture;
    use super::*;

    #[test]
    fn the_overlay_wins_in_reads_listings_and_searches() {
        let on_disk: [(&str, &[u8]); 3] = [("a.py", b"old"), ("b.py", b"old"), ("c.py", b"old")];
        let (_outside, disk) = fixture(&on_disk);
        let overlay = [
            ("a.py", Some("new")),
            ("b.py", None),
            ("d/e.rs", Some("new")),
        ];
        let overlay = overlay.map(|(path, text)| (path.into(), text.map(Vec::from)));
        let view = View::new(disk, overlay.into());

        assert_eq!(view.read_text("./a.py").unwrap(), "new");
        assert_eq!(view.read_text("b.py").unwrap_err().code, Code::NotFound);
        let listed = |path, glob| {
            let files = view.files(path, glob, 9).unwrap();
            files.into_iter().map(|(path, _)| path).collect::<Vec<_>>()
        };
        assert_eq!(listed(".", ""), ["a.py", "c.py", "d/e.rs"]);
        assert_eq!(listed(".", "*.rs"), ["d/e.rs"]);
        assert_eq!(listed(".", "!*.rs"), ["a.py", "c.py"]);
        assert_eq!(listed(".", "*.rs, {a,c}.py,!c*"), ["a.py", "d/e.rs"]);
        assert_eq!(listed("d", ""), ["d/e.rs"]);
        let found = |pattern| {
            let hits = view.grep(&GrepQuery::new(pattern)).unwrap();
            hits.into_iter().map(|hit| hit.path).collect::<Vec<_>>()
        };
        assert_eq!(found("old"), ["c.py"]);
        assert_eq!(found("new"), ["a.py", "d/e.rs"]);
    }
}
