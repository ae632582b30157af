//! Looks for texts in the files of the latest commit.

use std::collections::BTreeSet;

use super::command::Git;

impl Git {
    /// Each file of `HEAD` that holds one of `texts`, with that text. `None` if there is no commit.
    pub fn committed_uses(&self, texts: &[String]) -> Option<BTreeSet<(String, String)>> {
        self.line(&["rev-parse", "--verify", "--quiet", "HEAD"])
            .ok()?;
        // Other users can see a command's arguments, so the texts go in by standard input.
        let words = "grep -z -I --only-matching --fixed-strings --no-color --no-line-number \
                     --no-column --no-full-name --no-recurse-submodules -f - HEAD --";
        let words: Vec<&str> = words.split_whitespace().collect();
        let lines = texts.iter().filter(|text| !text.contains('\n'));
        let input: String = lines.flat_map(|text| [text.as_str(), "\n"]).collect();
        // Git fails if it finds nothing.
        let output = self
            .text_for(&words, input.into_bytes())
            .unwrap_or_default();
        let mut uses = BTreeSet::new();
        for line in output.lines() {
            if let Some((path, text)) = line.trim_start_matches("HEAD:").split_once('\0') {
                uses.insert((path.to_owned(), text.to_owned()));
            }
        }
        Some(uses)
    }
}
