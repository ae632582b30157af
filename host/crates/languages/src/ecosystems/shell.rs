//! Splits a shell script into its simple commands, each with the folder that it runs in.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::tree::{join, split};
use base::text::pattern;

static TOKEN: LazyLock<Regex> = pattern!(
    r#"(?sx)
      (?<comment> \#[^\n]* )
    | (?<redirection> \d*[<>]+&? | &>>? )
    | (?<separator> [;&|()`\n] )
    | (?: '[^']*' | "(?:[^"\\]|\\.)*" | \\. | \$\([^()]*\) | [^\s;&|()`<>'"\\] )+"#
);

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh"];
/// Words that may stand before a command.
const KEYWORDS: &[&str] = &[
    "!", "{", "if", "then", "elif", "else", "while", "until", "do",
];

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

/// The commands of a `script` that starts in `folder`, less those that only change the folder.
pub fn simple_commands(script: &str, folder: &str) -> Vec<SimpleCommand> {
    let mut reader = Reader {
        folder: folder.to_owned(),
        ..Reader::default()
    };
    let mut is_redirected = false;
    for token in TOKEN.captures_iter(script) {
        let whole = token.get_match();
        if token.name("comment").is_some() {
            continue;
        }
        if token.name("separator").is_some() {
            reader.end_command(whole.as_str());
        } else if !is_redirected && token.name("redirection").is_none() {
            reader.add_word(whole.as_str(), whole.range());
        }
        is_redirected = token.name("redirection").is_some();
    }
    reader.end_command("");
    reader.commands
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

#[derive(Default)]
struct Reader {
    commands: Vec<SimpleCommand>,
    words: Vec<Word>,
    folder: String,
    /// Where `cd -` leads.
    previous: String,
    /// Where each `popd` or end of a subshell leads.
    stack: Vec<String>,
}

impl Reader {
    fn add_word(&mut self, source: &str, span: Range<usize>) {
        let text = shlex::split(source).unwrap_or_default().join(" ");
        let is_keyword = self.words.is_empty() && KEYWORDS.contains(&source);
        if !is_keyword && source != "\\\n" {
            self.words.push(Word { text, span });
        }
    }

    fn end_command(&mut self, separator: &str) {
        let words = std::mem::take(&mut self.words);
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        match texts[..] {
            [] => {}
            ["cd", "-"] => std::mem::swap(&mut self.folder, &mut self.previous),
            ["cd", .., target] => self.enter(target),
            ["pushd", target] => {
                self.stack.push(self.folder.clone());
                self.enter(target);
            }
            ["popd"] => self.go_back(),
            _ => {
                let folder = self.folder.clone();
                self.commands.push(SimpleCommand { folder, words });
            }
        }
        match separator {
            "(" => self.stack.push(self.folder.clone()),
            ")" => self.go_back(),
            _ => {}
        }
    }

    fn enter(&mut self, target: &str) {
        if let Some(folder) = resolve(&self.folder, target) {
            self.previous = std::mem::replace(&mut self.folder, folder);
        }
    }

    fn go_back(&mut self) {
        if let Some(folder) = self.stack.pop() {
            self.folder = folder;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_command_has_its_words_and_its_folder() {
        for (script, expected) in [
            ("a 'b; c' 2>&1 >log | d # e", "w: a,b; c|w: d"),
            ("(cd x && a); b", "w/x: a|w: b"),
            ("cd x; cd ../y; a; cd -; b", "w/y: a|w/x: b"),
            ("pushd x >/dev/null; a; popd; b", "w/x: a|w: b"),
            (
                "if cd \"$PWD/x y\"; then a \\\n b; fi",
                "w/x y: a,b|w/x y: fi",
            ),
            ("a -n $(nproc) b", "w: a,-n,$(nproc),b"),
        ] {
            let mut found = Vec::new();
            for SimpleCommand { folder, words } in simple_commands(script, "w") {
                let texts: Vec<String> = words.into_iter().map(|word| word.text).collect();
                found.push(format!("{folder}: {}", texts.join(",")));
            }
            assert_eq!(found.join("|"), expected, "{script}");
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_quoted_word_is_read_back_whole(text in "[ -~é\n]{0,20}") {
            let quoted = shlex::try_quote(&text).unwrap();
            let script = format!("run {quoted}");
            let commands = simple_commands(&script, "");
            prop_assert_eq!(commands.len(), 1);
            prop_assert_eq!(&commands[0].words[1].text, &text);
            prop_assert_eq!(&script[commands[0].words[1].span.clone()], &*quoted);
        }
    }
}
