//! Cuts a diff into parts that each fit one request, with a number before each line.

use glm_crew_sdk::diff::FileDiff;

const LINE_BYTES: usize = 2_000;

/// Files that package managers write. They are long, and a fault in one is not found by reading.
const LOCK_FILES: &[&str] = &[
    "go.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pnpm-lock.yaml",
];
const GENERATED_ENDINGS: &[&str] = &[".lock", ".min.js", ".min.css", ".js.map", ".css.map"];

#[derive(Default)]
pub struct Part {
    pub text: String,
    pub paths: Vec<String>,
}

#[derive(Default)]
pub struct Plan {
    pub parts: Vec<Part>,
    /// What no part shows, as `path: reason`.
    pub skipped: Vec<String>,
}

impl Plan {
    /// Each part has about `room` bytes. A file is cut only if it fills a part by itself.
    pub fn of(files: &[FileDiff], room: usize) -> Self {
        let mut plan = Self::default();
        for file in files {
            if let Some(reason) = reason_to_skip(file) {
                plan.skipped.push(format!("{}: {reason}", file.path));
                continue;
            }
            if file.text.lines().any(|line| line.len() > LINE_BYTES) {
                let reason = format!("the ends of its lines of over {LINE_BYTES} bytes");
                plan.skipped.push(format!("{}: {reason}", file.path));
            }
            for piece in pieces(file, room) {
                plan.add(file.path, &piece, room);
            }
        }
        plan
    }

    fn add(&mut self, path: &str, piece: &str, room: usize) {
        let mut part = self
            .parts
            .pop_if(|last| last.text.len() + piece.len() <= room)
            .unwrap_or_default();
        part.text += piece;
        part.paths.push(path.into());
        self.parts.push(part);
    }
}

fn reason_to_skip(file: &FileDiff) -> Option<&'static str> {
    let name = file.path.rsplit('/').next().unwrap_or(file.path);
    if file.binary {
        Some("binary")
    } else if LOCK_FILES.contains(&name) || GENERATED_ENDINGS.iter().any(|end| name.ends_with(end))
    {
        Some("generated")
    } else {
        None
    }
}

/// One file's diff with its lines numbered, in pieces of about `room` bytes.
fn pieces(file: &FileDiff, room: usize) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    for shown in file.numbered_lines(LINE_BYTES) {
        if !piece.is_empty() && piece.len() + shown.len() > room {
            let heading = format!("[{}, continued]\n", file.path);
            pieces.push(std::mem::replace(&mut piece, heading));
        }
        piece += &shown;
    }
    pieces.push(piece);
    pieces
}

#[cfg(test)]
mod tests {
    use glm_crew_sdk::diff;

    use super::*;

    fn created(path: &str, count: usize) -> String {
        let lines: String = (1..=count).map(|n| format!("+{path} {n}\n")).collect();
        format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{count} @@\n{lines}")
    }

    #[test]
    fn lines_have_their_numbers_in_the_changed_file() {
        let diff = "--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@\n same\n--- old\n+++ new\n\
                    --- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n";
        let plan = Plan::of(&diff::files(diff), 1_000);
        let expected = "--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@\n9\t same\n\t--- old\n10\t+++ new\n\
                        --- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n1\t-gone\n";
        assert_eq!(plan.parts[0].text, expected);
    }

    #[test]
    fn every_line_is_in_one_part_whatever_the_room() {
        let diff = [created("a", 3), created("b", 90), created("c", 5)].concat();
        for room in (60..1_500).step_by(37) {
            let plan = Plan::of(&diff::files(&diff), room);
            assert!(plan.parts.iter().all(|part| part.text.len() <= room));
            let shown: String = plan.parts.iter().map(|part| part.text.as_str()).collect();
            for (path, count) in [("a", 3), ("b", 90), ("c", 5)] {
                for n in 1..=count {
                    let line = format!("\n{n}\t+{path} {n}\n");
                    assert_eq!(shown.matches(&line).count(), 1, "{line} in {room}");
                }
            }
        }
    }

    #[test]
    fn what_is_not_shown_is_named() {
        let long = created("long", 1).replace("+long 1", &"+é".repeat(2_000));
        let diff = [created("web/yarn.lock", 2), long].concat();
        let plan = Plan::of(&diff::files(&diff), 9_000);
        assert_eq!(plan.parts[0].paths, ["long"]);
        assert_eq!(plan.skipped[0], "web/yarn.lock: generated");
        assert!(plan.skipped[1].starts_with("long: the ends of its lines"));
    }
}
