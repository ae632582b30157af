//! What the rest of glm-crew sees of a shell script.

use std::ops::Range;

use crate::ecosystems::tree::{join, split};

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh"];

pub struct ShellScript {
    /// In the order in which they are written, less those that only change the folder.
    pub commands: Vec<SimpleCommand>,
    /// Its substitutions and here-documents, which may hold more commands.
    pub embedded: Vec<EmbeddedScript>,
    /// Whether the commands just run in turn, in the folders given, joined by `&&`, `;` or new
    /// lines. A pipe, a branch or a substitution outside quotes makes this false.
    pub is_sequence: bool,
}

pub struct EmbeddedScript {
    pub folder: String,
    pub text: String,
}

pub struct SimpleCommand {
    /// Relative to the project's root.
    pub folder: String,
    /// Redirections are left out.
    pub words: Vec<Word>,
}

pub struct Word {
    /// Without its quotes.
    pub text: String,
    /// Where it stands in the script.
    pub span: Range<usize>,
}

/// `path` as seen from `folder`, unless it leaves the project. A variable at its start, such as
/// `$PWD`, is taken to stand for that folder.
pub fn resolve(folder: &str, path: &str) -> Option<String> {
    match path.split_once('/') {
        Some((first, rest)) if first.starts_with('$') => join(folder, rest),
        None if path.starts_with('$') => None,
        _ => join(folder, path),
    }
}

impl SimpleCommand {
    /// The script that it gives to a shell, as in `bash -ec SCRIPT`.
    pub fn inner_script(&self) -> Option<&Word> {
        let mut words = self.words.iter();
        words.find(|word| SHELLS.contains(&word.file_name()))?;
        while let Some(word) = words.next() {
            let letters = word.text.strip_prefix('-')?;
            match letters.chars().last() {
                _ if letters.starts_with('-') => {}
                Some('c') => return words.next(),
                // An option's name follows, as in `-o pipefail`.
                Some('o') => _ = words.next(),
                _ => {}
            }
        }
        None
    }
}

impl Word {
    pub fn file_name(&self) -> &str {
        split(&self.text).1
    }
}
