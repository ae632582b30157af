//! Changes as a patch that `git apply` takes.

use std::collections::HashSet;
use std::time::Instant;

use sha1::{Digest, Sha1};
use similar::TextDiff;

use super::lines::{CONTEXT, deadline, is_binary, split};
use crate::workspace::{Blob, SYMLINK_MODE};
use crate::{ChangeSet, Renamed};

const BASE_85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// What a patch says of a binary file.
#[derive(Clone, Copy, PartialEq)]
pub enum Binaries {
    /// Only that it differs, which is all that a reader wants.
    Named,
    /// Its bytes, which git needs.
    Included,
}

/// Text keeps its own encoding, so the patch need not be UTF-8.
pub fn patch(changes: &ChangeSet, binaries: Binaries) -> Vec<u8> {
    let deadline = deadline();
    let mut patch = Vec::new();
    let mut moved = HashSet::new();
    for renamed in changes.renames() {
        write_rename(&mut patch, &renamed);
        moved.extend([renamed.from, renamed.to]);
    }
    for change in changes
        .iter()
        .filter(|change| !moved.contains(&*change.path))
    {
        let before = change.before.as_ref();
        let after = change.after.as_ref();
        if let (Some(old), Some(new)) = (before, after)
            && (old.mode == SYMLINK_MODE) != (new.mode == SYMLINK_MODE)
        {
            // Git turns a file into a symlink, or back, only by removing it first.
            write_file(&mut patch, &change.path, before, None, binaries, deadline);
            write_file(&mut patch, &change.path, None, after, binaries, deadline);
        } else {
            write_file(&mut patch, &change.path, before, after, binaries, deadline);
        }
    }
    patch
}

fn write_rename(patch: &mut Vec<u8>, Renamed { from, to }: &Renamed) {
    let old_name = quoted(&format!("a/{from}"));
    let new_name = quoted(&format!("b/{to}"));
    patch.extend(format!("diff --git {old_name} {new_name}\nsimilarity index 100%\n").bytes());
    patch.extend(format!("rename from {}\nrename to {}\n", quoted(from), quoted(to)).bytes());
}

fn write_file(
    patch: &mut Vec<u8>,
    path: &str,
    before: Option<&Blob>,
    after: Option<&Blob>,
    binaries: Binaries,
    deadline: Instant,
) {
    let old_name = quoted(&format!("a/{path}"));
    let new_name = quoted(&format!("b/{path}"));
    patch.extend(format!("diff --git {old_name} {new_name}\n").bytes());
    patch.extend(mode_lines(before, after).bytes());
    let old = before.map_or(&[][..], |blob| &blob.bytes);
    let new = after.map_or(&[][..], |blob| &blob.bytes);
    if old == new {
        return;
    }
    let old_name = before.map_or("/dev/null", |_| &old_name);
    let new_name = after.map_or("/dev/null", |_| &new_name);
    if !is_binary(old) && !is_binary(new) {
        for (sign, name) in [("---", old_name), ("+++", new_name)] {
            // The tab tells where a name with spaces ends.
            let end = if name.contains(' ') { "\t" } else { "" };
            patch.extend(format!("{sign} {name}{end}\n").bytes());
        }
        write_hunks(patch, &split(old), &split(new), deadline);
    } else if binaries == Binaries::Named {
        patch.extend(format!("Binary files {old_name} and {new_name} differ\n").bytes());
    } else {
        let ids = format!("{}..{}", object_id(before), object_id(after));
        patch.extend(format!("index {ids}\nGIT binary patch\n").bytes());
        write_literal(patch, new);
        write_literal(patch, old);
    }
}

/// The header lines that tell of a file's mode, if it is new, gone or changed.
pub fn mode_lines(before: Option<&Blob>, after: Option<&Blob>) -> String {
    match (before.map(full_mode), after.map(full_mode)) {
        (None, Some(mode)) => format!("new file mode {mode:o}\n"),
        (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    }
}

fn full_mode(blob: &Blob) -> u32 {
    if blob.mode == SYMLINK_MODE {
        blob.mode
    } else {
        0o100000 | blob.mode
    }
}

/// A name as git writes it with `core.quotePath` off, which leaves other alphabets readable.
fn quoted(name: &str) -> String {
    let mut escaped = String::new();
    for character in name.chars() {
        match character {
            '"' => escaped += "\\\"",
            '\\' => escaped += "\\\\",
            '\t' => escaped += "\\t",
            '\n' => escaped += "\\n",
            _ if character.is_ascii_control() => escaped += &format!("\\{:03o}", character as u8),
            _ => escaped.push(character),
        }
    }
    if escaped == name {
        return escaped;
    }
    format!("\"{escaped}\"")
}

/// The library's own printing would take a carriage return at the end of a file for a line's end.
fn write_hunks(patch: &mut Vec<u8>, old: &[&[u8]], new: &[&[u8]], deadline: Instant) {
    let diff = TextDiff::configure()
        .deadline(deadline)
        .diff_slices(old, new);
    for hunk in diff.unified_diff().context_radius(CONTEXT).iter_hunks() {
        patch.extend(format!("{}\n", hunk.header()).bytes());
        for line in hunk.iter_changes() {
            patch.extend(line.tag().to_string().bytes());
            patch.extend(line.value());
            if !line.value().ends_with(b"\n") {
                patch.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

/// Git applies a binary patch only to the very object that it names.
fn object_id(blob: Option<&Blob>) -> String {
    let Some(Blob { bytes, .. }) = blob else {
        return "0".repeat(40);
    };
    let header = format!("blob {}\0", bytes.len());
    hex::encode(
        Sha1::new()
            .chain_update(header)
            .chain_update(bytes)
            .finalize(),
    )
}

/// A whole file, deflated, in lines of base 85 that each begin with a letter for their length.
fn write_literal(patch: &mut Vec<u8>, bytes: &[u8]) {
    patch.extend(format!("literal {}\n", bytes.len()).bytes());
    for line in miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1).chunks(52) {
        patch.push(BASE_85[9 + line.len()]);
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let number = u32::from_be_bytes(padded);
            for power in (0..5).rev() {
                patch.push(BASE_85[(number / 85_u32.pow(power) % 85) as usize]);
            }
        }
        patch.push(b'\n');
    }
    patch.push(b'\n');
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;
    use crate::Change;
    use crate::workspace::Workspace;

    fn blobs() -> impl Strategy<Value = Option<Blob>> {
        let text = prop::sample::select(&b"ab\n\n\n\r\xe9"[..]);
        let contents = prop_oneof![
            Just(Vec::new()),
            prop::collection::vec(text, 0..80),
            prop::collection::vec(any::<u8>(), 0..300),
        ];
        let files = (contents, prop::sample::select(vec![0o644, 0o755]));
        let links = ("[xy]".prop_map(String::into_bytes), Just(SYMLINK_MODE));
        let blobs = prop_oneof![4 => files, 1 => links];
        prop::option::weighted(0.8, blobs.prop_map(|(bytes, mode)| Blob::new(bytes, mode)))
    }

    fn git_apply(tree: &Workspace, patch: &[u8], options: &[&str]) {
        let file = tree.root().join("patch");
        fs::write(&file, patch).unwrap();
        let mut git = Command::new("git");
        git.arg("apply")
            .args(options)
            .arg(file)
            .current_dir(tree.root());
        let output = git.output().expect("this test needs git");
        assert!(
            output.status.success(),
            "{output:?}\n{}",
            String::from_utf8_lossy(patch)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 60, ..crate::testing::seeded() })]

        #[test]
        fn git_applies_the_patch_of_any_files(
            files in prop::collection::btree_map(
                "(d b/)?[a \t\n\r\"'\\\\*é한\x07-]{1,4}",
                (blobs(), blobs()),
                1..8,
            ),
            moves_files: bool,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let tree = Workspace::scratch(folder.path()).unwrap();
            let mut changes: ChangeSet = files
                .into_iter()
                .map(|(path, (before, after))| Change { path, before, after })
                .filter(|change| change.before != change.after)
                .collect();
            prop_assume!(!changes.is_empty());
            for change in changes.clone() {
                if moves_files && change.after.is_none() {
                    let path = format!("moved/{}", change.path);
                    changes.insert(Change { path, ..change.reversed() });
                }
            }
            let creations: ChangeSet = changes
                .iter()
                .filter(|change| change.before.is_some())
                .map(|change| Change { before: None, ..change.reversed() })
                .collect();
            git_apply(&tree, &patch(&creations, Binaries::Included), &["--allow-empty"]);
            git_apply(&tree, &patch(&changes, Binaries::Included), &[]);
            for change in changes {
                prop_assert_eq!(tree.inspect(&change.path), Ok(change.after));
            }
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        /// Git forgives a hunk that is in the wrong place, and a reader does not.
        #[test]
        fn each_hunk_names_the_lines_that_it_shows(
            old in prop::collection::vec(prop::sample::select(vec!["a\n", "b\n", "c\n"]), 0..40),
            edits in prop::collection::vec((0..40_usize, 0..3_usize, 0..3_usize), 1..5),
        ) {
            let mut new = old.clone();
            for (place, removed, added) in edits {
                let lines = place.min(new.len())..(place + removed).min(new.len());
                new.splice(lines, ["a\n", "b\n"].into_iter().take(added));
            }
            let mut printed = Vec::new();
            let texts = [old.concat(), new.concat()];
            let [old_lines, new_lines] = texts.each_ref().map(|text| split(text.as_bytes()));
            write_hunks(&mut printed, &old_lines, &new_lines, deadline());
            for hunk in str::from_utf8(&printed).unwrap().split("@@ -").skip(1) {
                let (header, body) = hunk.split_once(" @@\n").unwrap();
                let (old_range, new_range) = header.split_once(" +").unwrap();
                for (range, text, other_sign) in [(old_range, &old, '+'), (new_range, &new, '-')] {
                    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
                    let start = first.parse::<usize>().unwrap().saturating_sub(1);
                    let lines = body.split_inclusive('\n').filter(|line| !line.starts_with(other_sign));
                    let shown: Vec<&str> = lines.map(|line| &line[1..]).collect();
                    prop_assert_eq!(&shown[..], &text[start..][..count.parse().unwrap()]);
                }
            }
        }
    }

    #[test]
    fn a_reader_gets_lines_and_only_the_names_of_moved_and_binary_files() {
        let changes = ChangeSet::from([
            Change::of("old", "long", "-"),
            Change::of("new", "-", "long"),
            Change::of("logo", "-", "\0"),
            Change::of("é b", "a b", "a c"),
        ]);
        let expected = "diff --git a/old b/new\nsimilarity index 100%\n\
                        rename from old\nrename to new\n\
                        diff --git a/logo b/logo\nnew file mode 100644\n\
                        Binary files /dev/null and b/logo differ\n\
                        diff --git a/é b b/é b\n--- a/é b\t\n+++ b/é b\t\n\
                        @@ -1,2 +1,2 @@\n a\n-b\n+c\n";
        assert_eq!(patch(&changes, Binaries::Named), expected.as_bytes());
    }
}
