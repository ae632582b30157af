//! Runs one command of git. Each call blocks.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command};

use super::process::run;
use base::error::{Code, Result};

/// A cloned repository must not get a program run, or a server asked.
const SETTINGS: [&str; 4] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "diff.autoRefreshIndex=false",
    "protocol.allow=never",
];

/// Git in the project's folder. Paths are relative to that.
pub struct Git {
    program: String,
    project: PathBuf,
    environment: Vec<(String, String)>,
}

impl Git {
    pub fn of(project: &Path) -> Result<Self> {
        let program = crate::trusted_program("git", project)
            .ok_or_else(|| Code::NotFound.error("the program `git` was not found. Install it"))?;
        Ok(Self {
            program: program.to_string_lossy().into_owned(),
            project: project.to_owned(),
            environment: vec![
                ("GIT_NO_LAZY_FETCH".into(), "1".into()),
                ("GIT_OPTIONAL_LOCKS".into(), "0".into()),
            ],
        })
    }

    /// For commands that read the working tree, where git runs a file's filter to tell whether it
    /// has changed.
    pub fn without_filters(mut self) -> Self {
        // This fails if there are none.
        let names = self.text(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."]);
        let count = std::env::var("GIT_CONFIG_COUNT").unwrap_or_default();
        let mut count: usize = count.parse().unwrap_or(0);
        for name in names.unwrap_or_default().split_terminator('\0') {
            self.environment.extend([
                (format!("GIT_CONFIG_KEY_{count}"), name.into()),
                (format!("GIT_CONFIG_VALUE_{count}"), String::new()),
            ]);
            count += 1;
        }
        let count = ("GIT_CONFIG_COUNT".into(), count.to_string());
        self.environment.push(count);
        self
    }

    pub fn text(&self, words: &[&str]) -> Result<String> {
        self.text_for(words, Vec::new())
    }

    pub fn line(&self, words: &[&str]) -> Result<String> {
        Ok(self.text(words)?.trim_end_matches('\n').to_owned())
    }

    pub(super) fn text_for(&self, words: &[&str], input: Vec<u8>) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes_for(words, input)?).into_owned())
    }

    pub(super) fn bytes_for(&self, words: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(words);
        command
            .current_dir(&self.project)
            .envs(self.environment.clone());
        run(words[0], command, |mut stdin| Ok(stdin.write_all(&input)?))
    }

    /// Fills the git `folder` from the stream of `git fast-import` that `feed` writes. One that does not
    /// end in `done` is an error.
    pub fn import(
        &self,
        folder: &Path,
        feed: impl FnOnce(ChildStdin) -> Result<()> + Send,
    ) -> Result<()> {
        // Inherited variables and settings could send git to another repository, or run hooks.
        // Without the padding, glibc shrinks and grows the heap for each file, which takes two
        // thirds of the time.
        let script = r#"git() {
                /usr/bin/env -i GIT_DIR=. GIT_CONFIG_NOSYSTEM=1 MALLOC_TOP_PAD_=4194304 "$0" "$@"
            }
            git -c core.compression=0 -c fastimport.unpackLimit=0 fast-import --quiet --depth=0 --done &&
            git read-tree HEAD"#;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", script, &self.program])
            .current_dir(folder);
        run("fast-import", command, feed).map(drop)
    }
}
