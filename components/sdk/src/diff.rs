//! Reads the unified diff that `workspace::diff` gives.

/// The changes to each file, in the diff's order.
pub fn files(diff: &str) -> Vec<FileDiff<'_>> {
    let mut files: Vec<FileDiff> = Vec::new();
    let mut lines = Lines(diff);
    // The diff from where the latest file begins.
    let mut from_file = diff;
    loop {
        let from_line = lines.0;
        let Some(line) = lines.next() else {
            return files;
        };
        // Only git's header tells of a file that is empty or binary.
        if let Some(path) = path_in_git_header(line) {
            from_file = from_line;
            files.push(FileDiff {
                path,
                ..FileDiff::default()
            });
        } else if let Some(old) = line.strip_prefix("--- ")
            && let Some(new) = lines.next_starting_with("+++ ")
        {
            let old_path = path_in_header(old, "a/");
            let new_path = path_in_header(&new["+++ ".len()..], "b/");
            let path = new_path.or(old_path).unwrap_or_default();
            // Git's header may have announced this file already.
            if files.pop_if(|file| file.path == path).is_none() {
                from_file = from_line;
            }
            files.push(FileDiff {
                path,
                created: old_path.is_none(),
                deleted: new_path.is_none(),
                ..FileDiff::default()
            });
        } else if let Some(file) = files.last_mut() {
            if let Some((old, new)) = hunk_ranges(line) {
                skip_hunk(&mut lines, old.count, new.count);
            }
            file.created |= line.starts_with("new file mode");
            file.deleted |= line.starts_with("deleted file mode");
            file.binary |= line.starts_with("Binary files");
        }
        if let Some(file) = files.last_mut() {
            file.text = &from_file[..from_file.len() - lines.0.len()];
        }
    }
}

/// The lines that are still to be read.
struct Lines<'a>(&'a str);

impl<'a> Lines<'a> {
    fn next(&mut self) -> Option<&'a str> {
        let line = self.0.split_inclusive('\n').next()?;
        self.0 = &self.0[line.len()..];
        Some(line)
    }

    fn next_starting_with(&mut self, start: &str) -> Option<&'a str> {
        if !self.0.starts_with(start) {
            return None;
        }
        self.next()
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct FileDiff<'a> {
    pub path: &'a str,
    pub created: bool,
    pub deleted: bool,
    pub binary: bool,
    /// This file's part of the diff.
    pub text: &'a str,
}

impl FileDiff<'_> {
    /// The lines of this diff, each cut to `longest` bytes and after its number in the changed file.
    pub fn numbered_lines(&self, longest: usize) -> Vec<String> {
        let mut numbered = Vec::new();
        let mut next_number = None;
        for line in self.text.lines() {
            let line = &line[..line.floor_char_boundary(longest)];
            // A deleted file has only its old lines to point at.
            let counts = line.starts_with([' ', '+']) || self.deleted && line.starts_with('-');
            numbered.push(match (hunk_ranges(line), &mut next_number) {
                (Some((old, new)), _) => {
                    next_number = Some(if self.deleted { old.first } else { new.first });
                    format!("{line}\n")
                }
                (None, Some(number)) if counts => {
                    *number += 1;
                    format!("{}\t{line}\n", *number - 1)
                }
                (None, Some(_)) => format!("\t{line}\n"),
                (None, None) => format!("{line}\n"),
            });
        }
        numbered
    }
}

/// One side of a hunk's header.
struct LineRange {
    first: usize,
    count: usize,
}

/// The path in `diff --git a/PATH b/PATH`. It may hold ` b/` itself, so it is found by its length.
fn path_in_git_header(line: &str) -> Option<&str> {
    let paths = line.strip_prefix("diff --git a/")?;
    let length = paths.len().saturating_sub(" b/\n".len()) / 2;
    paths.get(..length)
}

/// The path after `---` or `+++`, or `None` if the file does not exist on that side.
fn path_in_header<'a>(header: &'a str, prefix: &str) -> Option<&'a str> {
    let path = header.trim_end_matches(['\t', '\n']);
    if path == "/dev/null" {
        return None;
    }
    Some(path.strip_prefix(prefix).unwrap_or(path))
}

/// The old and the new side of `@@ -1,3 +1,4 @@`.
fn hunk_ranges(line: &str) -> Option<(LineRange, LineRange)> {
    let (ranges, _) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = ranges.split_once(" +")?;
    Some((line_range(old)?, line_range(new)?))
}

fn line_range(text: &str) -> Option<LineRange> {
    let (first, count) = text.split_once(',').unwrap_or((text, "1"));
    Some(LineRange {
        first: first.parse().ok()?,
        count: count.parse().ok()?,
    })
}

/// Takes as many lines as the ranges announce, so that content is never mistaken for a header.
fn skip_hunk(lines: &mut Lines, mut old_left: usize, mut new_left: usize) {
    while old_left > 0 || new_left > 0 {
        let Some(line) = lines.next() else {
            return;
        };
        // The remark that a line has no newline is on neither side.
        lines.next_starting_with("\\");
        if !line.starts_with('+') {
            old_left = old_left.saturating_sub(1);
        }
        if !line.starts_with('-') {
            new_left = new_left.saturating_sub(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_each_kind_of_change() {
        let diff = "diff --git a/my q.sql b/my q.sql\n\
                    --- a/my q.sql\t\n+++ b/my q.sql\t\n@@ -1,2 +1,2 @@\n\
                    --- note\n+++ sum\n b\r\n\
                    @@ -4 +4,2 @@\n-d\n\\ No newline at end of file\n+D\n+E\n\
                    --- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+n\n\
                    --- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-g\n";
        let files = files(diff);
        let kinds: Vec<_> = files
            .iter()
            .map(|file| (file.path, file.created, file.deleted))
            .collect();
        assert_eq!(
            kinds,
            [
                ("my q.sql", false, false),
                ("new", true, false),
                ("gone", false, true)
            ]
        );
        let texts: Vec<_> = files.iter().map(|file| file.text).collect();
        assert_eq!(texts.concat(), diff);
        assert!(texts[1].starts_with("--- /dev/null"));
    }

    #[test]
    fn empty_and_binary_files_count() {
        let diff = "diff --git a/a b/é b/a b/é\nnew file mode 100644\n\
                    diff --git a/x.png b/x.png\ndeleted file mode 100644\n\
                    Binary files a/x.png and /dev/null differ\n";
        let kinds: Vec<_> = files(diff)
            .iter()
            .map(|file| (file.path, file.created, file.deleted, file.binary))
            .collect();
        assert_eq!(
            kinds,
            [("a b/é", true, false, false), ("x.png", false, true, true)]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lines_that_look_like_headers_stay_content(
            old in prop::collection::vec("(-- |\\+\\+ |@@ -1 \\+1 @@)?é?\n", 1..5),
        ) {
            let removed: String = old.iter().map(|line| format!("-{line}")).collect();
            let diff = format!("--- a/f\n+++ b/f\n@@ -1,{} +1 @@\n{removed}+++ x\n", old.len());
            let files = files(&diff);
            prop_assert_eq!(files.len(), 1);
            prop_assert_eq!(files[0].text, diff.as_str());
        }
    }
}
