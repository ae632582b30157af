use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;

struct Fixture {
    _folder: TempDir,
    tree: Workspace,
    writes: ChangeSet,
}

impl Fixture {
    /// Each write is a path and its lines before and after.
    fn new(writes: &[(&str, &str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let fixture = Self {
            tree: Workspace::scratch(folder.path()).unwrap(),
            writes: writes
                .iter()
                .map(|(path, old, new)| Change::of(path, old, new))
                .collect(),
            _folder: folder,
        };
        for (path, before, _) in writes {
            if let Some(blob) = Blob::lines(before) {
                fixture.tree.write(path, &blob.bytes).unwrap();
            }
        }
        fixture
    }

    fn two_files() -> Self {
        Self::new(&[("a", "old gap", "new gap"), ("b", "old gap", "new gap")])
    }

    fn stage(&self) -> Batch<'_> {
        Batch::stage(&self.tree, &self.writes).unwrap()
    }

    fn path(&self, path: &str) -> PathBuf {
        self.tree.root().join(path)
    }

    fn open(&self, path: &str) -> File {
        File::options().append(true).open(self.path(path)).unwrap()
    }

    fn save_by_rename(&self, path: &str, lines: &str) {
        self.tree
            .write(path, &Blob::lines(lines).unwrap().bytes)
            .unwrap();
    }

    /// Every file outside the backups, with its lines.
    fn files(&self) -> String {
        let mut files = Vec::new();
        for entry in self.tree.entries(".", true).unwrap() {
            if !entry.is_folder {
                let text = fs::read_to_string(self.tree.root().join(&entry.path)).unwrap();
                files.push(format!(
                    "{}: {}",
                    entry.path.display(),
                    text.trim().replace('\n', " ")
                ));
            }
        }
        files.join(", ")
    }
}

#[test]
fn files_and_folders_change_places_and_back() {
    let writes = [
        ("a", "1", "-"),
        ("a/b", "-", "2"),
        ("c", "-", "3"),
        ("c/d/e", "4", "-"),
    ];
    let fixture = Fixture::new(&writes);
    let mut batch = fixture.stage();
    assert_eq!(fixture.files(), "a: 1, c/d/e: 4");
    batch.swap_in().unwrap();
    assert_eq!(fixture.files(), "a/b: 2, c: 3");
    assert_eq!(batch.roll_back(), Ok(Vec::new()));
    assert_eq!(fixture.files(), "a: 1, c/d/e: 4");
    batch.clear();
    assert!(Staging::left_behind(&fixture.tree).is_none());
}

#[test]
fn a_rollback_brings_back_the_very_files_and_so_needs_no_space() {
    use std::os::unix::fs::MetadataExt;
    let fixture = Fixture::new(&[("a", "old", "new"), ("d/b", "old", "-")]);
    let inodes = || ["a", "d", "d/b"].map(|path| fixture.path(path).metadata().unwrap().ino());
    let before = inodes();
    let mut batch = fixture.stage();
    batch.swap_in().unwrap();
    batch.roll_back().unwrap();
    assert_eq!(inodes(), before);
}

#[test]
fn what_came_out_becomes_a_backup() {
    let fixture = Fixture::two_files();
    let mut batch = fixture.stage();
    batch.swap_in().unwrap();
    batch.finish();
    fixture.tree.roll_back("a", 0).unwrap();
    assert_eq!(fixture.files(), "a: old gap, b: new gap");
}

#[test]
fn a_save_between_the_last_look_and_the_swap_is_put_back() {
    for (before, after) in [("old", "new"), ("old", "-"), ("-", "new")] {
        let fixture = Fixture::new(&[("a", before, after)]);
        let mut batch = fixture.stage();
        fixture.save_by_rename("a", "mine");
        assert_eq!(batch.swap_next(), Err(Stop::Overtaken("a".into())));
        assert_eq!(batch.roll_back(), Ok(Vec::new()));
        assert_eq!(fixture.files(), "a: mine");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_stays_open_for_writing_is_not_replaced() {
    let fixture = Fixture::two_files();
    let mut editor = fixture.open("b");
    let mut batch = fixture.stage();
    let Err(Stop::Failed(error)) = batch.swap_in() else {
        panic!("the file was replaced");
    };
    assert!(
        error.code == Code::Conflict && error.message.contains("`b` open"),
        "{error}"
    );
    batch.roll_back().unwrap();
    editor.write_all(b"mine\n").unwrap();
    assert_eq!(fixture.files(), "a: old gap, b: old gap mine");
}

#[test]
fn saves_to_the_old_file_and_to_the_new_one_both_survive_a_rollback() {
    let fixture = Fixture::two_files();
    let mut editor = fixture.open("a");
    let mut batch = fixture.stage();
    batch.staging.swap(Slot::Main(0)).unwrap();
    batch.swapped = 1;
    editor.write_all(b"first\n").unwrap();
    drop(editor);
    fixture.open("a").write_all(b"second\n").unwrap();
    assert_eq!(batch.swap_in(), Err(Stop::Overtaken("a".into())));
    assert_eq!(batch.roll_back(), Ok(Vec::new()));
    assert_eq!(fixture.files(), "a: old gap first second, b: old gap");
}

#[test]
fn a_newer_edit_of_the_written_lines_outlasts_a_rollback_and_is_named() {
    let fixture = Fixture::two_files();
    let mut batch = fixture.stage();
    batch.swap_in().unwrap();
    fixture.save_by_rename("a", "mine gap");
    let remarks = batch.roll_back().unwrap();
    assert!(
        remarks.len() == 1 && remarks[0].contains("`a`"),
        "{remarks:?}"
    );
    assert_eq!(fixture.files(), "a: mine gap, b: old gap");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..base::testing::seeded() })]

    /// The user appends a line before each swap, and the process may die after any.
    #[test]
    fn no_save_is_lost_whenever_the_batch_stops(
        saves in prop::collection::vec(prop::option::of("[ab]"), 1..=3),
        dies in any::<bool>(),
    ) {
        let fixture = Fixture::two_files();
        let mut batch = fixture.stage();
        let mut saved = Vec::new();
        for (step, path) in saves.iter().enumerate() {
            if let Some(path) = path {
                writeln!(fixture.open(path), "mine{step}").unwrap();
                saved.push((path, format!("mine{step}")));
            }
            if step < 2 {
                batch.staging.swap(Slot::Main(step)).unwrap();
                batch.swapped += 1;
            }
        }
        if dies {
            let staging = Staging::left_behind(&fixture.tree).unwrap();
            salvage(&fixture.tree, &staging, &fixture.writes).unwrap();
        } else {
            prop_assert_eq!(batch.roll_back(), Ok(Vec::new()));
            prop_assert!(!fixture.files().contains("new"));
        }
        batch.clear();
        for (path, line) in saved {
            prop_assert_eq!(fixture.tree.read_text(path).unwrap().matches(&line).count(), 1);
        }
    }
}
