//! An edit of another program's file that leaves every other line as it was saved.

use std::fs;
use std::path::{Path, PathBuf};

use similar::{Algorithm, DiffTag};

use super::broken::Broken;
use base::config::{read_settings_file, replace_file, settings_text};
use base::diff::{deadline, operations, unified};
use base::error::{Code, Context, Error, Result};

/// Claude Code keeps its history in the same file as its servers.
const LARGEST_FILE_MIB: u32 = 64;
const BOM: &str = "\u{feff}";

pub struct ConfigEdit {
    pub path: PathBuf,
    before: String,
    after: String,
}

impl ConfigEdit {
    /// `edit` gets and gives text with no byte order mark and only `\n` line ends. A missing file
    /// is an empty one.
    pub(super) fn plan(
        path: PathBuf,
        edit: impl FnOnce(&str) -> Result<String, Broken>,
    ) -> Result<Self> {
        let before = read(&path)?;
        let after = rewrite(&before, edit).map_err(|broken| refusal(&path, broken))?;
        Ok(Self {
            path,
            before,
            after,
        })
    }

    pub(super) fn matters(&self) -> bool {
        self.before != self.after
    }

    pub fn apply(&self) -> Result<()> {
        if !self.after.is_empty() {
            return replace_file(&self.path, self.after.as_bytes());
        }
        if self.path.is_symlink() {
            // The link is the user's, so what it names must stay, and stay valid.
            let is_json = self.before.trim_start().starts_with('{');
            return replace_file(&self.path, if is_json { b"{}\n" } else { b"" });
        }
        fs::remove_file(&self.path).context(format!("cannot remove {}", self.path.display()))
    }

    /// Has no context lines, which could hold another server's secrets.
    pub fn diff(&self) -> String {
        unified(self.before.as_bytes(), self.after.as_bytes(), 0, deadline())
    }
}

pub(super) fn inspect<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, Broken>) -> Result<T> {
    parse(read(path)?.trim_start_matches(BOM)).map_err(|broken| refusal(path, broken))
}

/// The text as it was saved, with its byte order mark if it has one.
fn read(path: &Path) -> Result<String> {
    let bytes = read_settings_file(path, LARGEST_FILE_MIB)?;
    let mark = if bytes.starts_with(BOM.as_bytes()) {
        BOM
    } else {
        ""
    };
    Ok(format!("{mark}{}", settings_text(path, &bytes)?))
}

fn refusal(path: &Path, Broken { line, cause }: Broken) -> Error {
    let path = path.display();
    match line {
        Some(line) => Code::InvalidConfig.error(format!("{path}, line {line}: {cause}")),
        None => Code::InvalidConfig.error(format!("{path}: {cause}")),
    }
}

fn rewrite(
    saved: &str,
    edit: impl FnOnce(&str) -> Result<String, Broken>,
) -> Result<String, Broken> {
    let (mark, body) = match saved.strip_prefix(BOM) {
        Some(body) => (BOM, body),
        None => ("", saved),
    };
    let plain: String = body.lines().flat_map(|line| [line, "\n"]).collect();
    let edited = edit(&plain)?;
    let old: Vec<&str> = plain.split_terminator('\n').collect();
    let new: Vec<&str> = edited.split_terminator('\n').collect();
    let endings: Vec<&str> = body
        .split_inclusive('\n')
        .zip(&old)
        .map(|(line, text)| &line[text.len()..])
        .collect();
    let usual = match endings.first() {
        None | Some(&"") => "\n",
        Some(first) => first,
    };
    let mut output = mark.to_owned();
    let mut ending = "";
    for step in operations(Algorithm::Myers, &old, &new, deadline()) {
        for (offset, line) in new[step.new_range()].iter().enumerate() {
            let old_index = step.old_range().start + offset;
            ending = if step.tag() == DiffTag::Equal && !endings[old_index].is_empty() {
                endings[old_index]
            } else {
                usual
            };
            output.push_str(line);
            output.push_str(ending);
        }
    }
    if endings.last() == Some(&"") {
        output.truncate(output.len() - ending.len());
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::super::{guide, toml};
    use super::*;

    /// Distinct lines of TOML, saved in any of the ways that editors save them.
    fn saved_file() -> impl Strategy<Value = String> {
        let lines = prop::collection::vec((0..4_usize, "\n|\r\n"), 1..8);
        (any::<bool>(), lines, any::<bool>()).prop_map(|(marked, lines, ended)| {
            let lines = lines.iter().enumerate().map(|(n, (kind, ending))| {
                let kinds = [
                    format!("# 메모 {n}"),
                    format!("k{n} = 1 "),
                    format!("[t{n}]"),
                    format!("[mcp_servers.s{n}]"),
                ];
                format!("{}{ending}", kinds[*kind])
            });
            let text: String = lines.collect();
            format!(
                "{}{}",
                if marked { BOM } else { "" },
                if ended {
                    &text
                } else {
                    text.trim_end_matches(['\r', '\n'])
                }
            )
        })
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn an_edit_that_changes_nothing_keeps_every_byte(saved in "\u{feff}?[a \r\n]{0,20}") {
            prop_assert_eq!(rewrite(&saved, |text| Ok(text.to_owned())).unwrap(), saved);
        }

        #[test]
        fn a_table_comes_and_goes_without_a_trace(saved in saved_file()) {
            let entry = json!({"command": "a", "env": {"A": "1"}});
            let added = rewrite(&saved, |text| toml::add(text, "mcp_servers", &entry)).unwrap();
            let parsed = toml::parse(added.trim_start_matches(BOM)).unwrap();
            prop_assert_eq!(&parsed["mcp_servers"]["glm-crew"], &entry);
            let removed = rewrite(&added, |text| toml::remove(text, "mcp_servers")).unwrap();
            prop_assert_eq!(removed, saved);
        }

        #[test]
        fn the_guide_comes_and_goes_without_a_trace(saved in saved_file()) {
            let added = rewrite(&saved, guide::add).unwrap();
            prop_assert_eq!(&rewrite(&added, guide::add).unwrap(), &added);
            prop_assert_eq!(rewrite(&added, guide::remove).unwrap(), saved);
        }
    }
}
