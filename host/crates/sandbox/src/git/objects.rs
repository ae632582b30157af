//! Reads what git has stored: the files of a commit, and those that differ between two states.

use std::collections::{BTreeMap, HashMap};

use super::command::Git;
use base::error::{Code, Result};
use base::workspace::{Blob, SYMLINK_MODE};

const SUBMODULE_MODE: u32 = 0o160_000;
/// What the files that git is asked for at once may take together.
const MOST_BYTES: u64 = 512 << 20;

/// A path that differs between two states.
pub struct Difference {
    pub path: String,
    /// Where it was before, if it has moved.
    pub old_path: Option<String>,
    /// Git's letter: `A`, `D`, `M`, `R`, `T`, or `U` during a merge.
    pub status: char,
    pub old: Side,
    pub new: Side,
}

/// What one state has at a path. The default is nothing.
#[derive(Default)]
pub struct Side {
    /// As in a [`Blob`], or that of a submodule, or 0.
    pub mode: u32,
    /// It means nothing for the working tree.
    object: String,
}

/// What git would do to a file on its way into a commit.
#[derive(Default)]
pub struct Conversion {
    pub has_filter: bool,
    drops_carriage_returns: bool,
}

impl Conversion {
    /// A file with the line endings that git would store. One that is `committed` with CRLF keeps it.
    pub fn as_stored(&self, file: &Option<Blob>, committed: &Option<Blob>) -> Option<Blob> {
        let mut blob = file.clone()?;
        let has_crlf = |blob: &Blob| blob.bytes.windows(2).any(|pair| pair == b"\r\n");
        if self.drops_carriage_returns
            && blob.mode != SYMLINK_MODE
            && !blob.bytes.contains(&0)
            && !committed.as_ref().is_some_and(has_crlf)
        {
            let mut bytes = Vec::new();
            for line in blob.bytes.split_inclusive(|byte| *byte == b'\n') {
                match line.strip_suffix(b"\r\n") {
                    Some(text) => bytes.extend([text, b"\n"].concat()),
                    None => bytes.extend(line),
                }
            }
            blob.bytes = bytes.into();
        }
        Some(blob)
    }
}

impl Side {
    fn of(octal_mode: &str, object: &str) -> Self {
        let mode = match u32::from_str_radix(octal_mode, 8).unwrap_or(0) {
            mode @ (0 | SYMLINK_MODE | SUBMODULE_MODE) => mode,
            mode if mode & 0o100 != 0 => 0o755,
            _ => 0o644,
        };
        let object = object.to_owned();
        Self { mode, object }
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    pub fn is_file(&self) -> bool {
        self.mode != 0 && !self.is_submodule()
    }
}

impl Git {
    /// The paths that differ between `states`, as `git diff` takes them. Of the working tree, a
    /// file that was only touched is among them.
    pub fn differences(&self, states: &[&str]) -> Result<Vec<Difference>> {
        let command = "diff --raw -z --no-abbrev --relative --no-ext-diff --no-textconv \
                       --no-renames --ignore-submodules=dirty";
        let mut words: Vec<&str> = command.split_whitespace().collect();
        words.extend(states);
        words.push("--");
        Ok(parse_differences(&self.text(&words)?))
    }

    /// The files that git neither tracks nor ignores. A repository among them comes as its folder.
    pub fn untracked(&self) -> Result<Vec<Difference>> {
        let listing = self.text(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let added = |path: &str| Difference {
            path: path.to_owned(),
            old_path: None,
            status: 'A',
            old: Side::default(),
            new: Side::of(if path.ends_with('/') { "160000" } else { "644" }, ""),
        };
        Ok(listing.split_terminator('\0').map(added).collect())
    }

    /// The paths that a merge has left in conflict, once for each of their versions.
    pub fn unmerged(&self) -> Result<Vec<String>> {
        let listing = self.text(&["ls-files", "-z", "--unmerged"])?;
        let records = listing.split_terminator('\0');
        Ok(records
            .filter_map(|record| Some(record.split_once('\t')?.1.to_owned()))
            .collect())
    }

    pub fn entries(&self, commit: &str) -> Result<BTreeMap<String, Side>> {
        let listing = self.text(&["ls-tree", "-r", "-z", commit])?;
        let mut entries = BTreeMap::new();
        for record in listing.split_terminator('\0') {
            if let Some((facts, path)) = record.split_once('\t')
                && let [mode, _, object] = facts.split(' ').collect::<Vec<_>>()[..]
            {
                entries.insert(path.to_owned(), Side::of(mode, object));
            }
        }
        Ok(entries)
    }

    /// The file on each of the sides, in their order. There is none where it has over `largest`
    /// bytes, or a partial clone lacks it.
    pub fn contents(&self, sides: &[&Side], largest: u64) -> Result<Vec<Option<Blob>>> {
        let files = sides.iter().filter(|side| side.is_file());
        let names: String = files.map(|side| format!("{}\n", side.object)).collect();
        let listing = self.text_for(&["cat-file", "--batch-check"], names.into_bytes())?;
        let mut sizes = BTreeMap::new();
        for line in listing.lines() {
            if let [object, "blob", size] = line.split(' ').collect::<Vec<_>>()[..]
                && let Ok(size) = size.parse::<u64>()
                && size <= largest
            {
                sizes.insert(object, size);
            }
        }
        if sizes.values().sum::<u64>() > MOST_BYTES {
            return Err(Code::InvalidArgument.error(format!(
                "the files to take from git are over the limit of {} MiB. Choose fewer commits, or \
                 add what tests do not need to `[delegate] exclude`",
                MOST_BYTES >> 20
            )));
        }

        // Without a header, each content stands between two line ends.
        let names: String = sizes.keys().map(|object| format!("{object}\n")).collect();
        let output = self.bytes_for(&["cat-file", "--batch="], names.into_bytes())?;
        let mut found = HashMap::new();
        let mut start = 1;
        for (object, size) in sizes {
            let end = start + size as usize;
            found.insert(object, output.get(start..end));
            start = end + 2;
        }
        let blob = |side: &&Side| {
            let bytes = (*found.get(side.object.as_str())?)?.to_vec();
            let mode = side.mode;
            side.is_file().then_some(Blob::new(bytes, mode))
        };
        Ok(sides.iter().map(blob).collect())
    }

    pub fn conversions(&self, paths: &[&str]) -> Result<HashMap<String, Conversion>> {
        let setting = self.line(&["config", "--type=bool-or-str", "core.autocrlf"]);
        let converts_all = setting.is_ok_and(|value| value != "false");
        let input: String = paths.iter().map(|path| format!("{path}\0")).collect();
        let words = ["check-attr", "-z", "--stdin", "filter", "text", "eol"];
        let output = self.text_for(&words, input.into_bytes())?;
        let fields: Vec<&str> = output.split_terminator('\0').collect();
        let mut conversions = HashMap::new();
        for [path, _, filter, _, _, text, _, _, eol] in fields.as_chunks().0 {
            let is_set = |value: &str| !["unspecified", "unset"].contains(&value);
            let conversion = Conversion {
                has_filter: is_set(filter),
                drops_carriage_returns: *text != "unset"
                    && (is_set(text) || is_set(eol) || converts_all),
            };
            conversions.insert((*path).to_owned(), conversion);
        }
        Ok(conversions)
    }
}

/// Reads entries such as `:100644 100644 OLD NEW M`, each followed by its one or two paths.
fn parse_differences(listing: &str) -> Vec<Difference> {
    let mut differences = Vec::new();
    let mut fields = listing.split('\0');
    while let Some(entry) = fields.next()
        && let [old_mode, new_mode, old, new, status] = entry.split(' ').collect::<Vec<_>>()[..]
        && let Some(status) = status.chars().next()
    {
        let old_path = matches!(status, 'R' | 'C').then(|| fields.next()).flatten();
        differences.push(Difference {
            old_path: old_path.map(String::from),
            path: fields.next().unwrap_or_default().into(),
            status,
            old: Side::of(old_mode.trim_start_matches(':'), old),
            new: Side::of(new_mode, new),
        });
    }
    differences
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_path_that_looks_like_an_entry_stays_a_path(
            paths in prop::collection::vec("(:1 2 a b R|[é \n\"]){1,3}", 3),
        ) {
            let [moved, to, edited] = &paths[..] else { unreachable!() };
            let listing = format!(
                ":100644 100755 a b R090\0{moved}\0{to}\0:100644 000000 c 0 D\0{edited}\0"
            );
            let found = parse_differences(&listing);
            prop_assert_eq!(found.len(), 2);
            prop_assert_eq!((found[0].old_path.as_ref(), &found[0].path), (Some(moved), to));
            prop_assert_eq!((&found[1].path, found[0].new.mode, found[1].new.mode), (edited, 0o755, 0));
        }
    }
}
