//! Runs one command of git. Each call blocks.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use crate::{Command, Finished};
use base::error::{Code, Result};
use base::text;

/// A cloned repository must not get a program run, or a server asked.
const SETTINGS: [&str; 4] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "diff.autoRefreshIndex=false",
    "protocol.allow=never",
];
const TIMEOUT: Duration = Duration::from_secs(600);
const LARGEST_TEXT: usize = 256 << 20;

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
        run(words[0], self.command(words, input))
    }

    /// The runner gives output as text, so this goes through a file.
    pub(super) fn bytes_for(&self, words: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        let file = tempfile::NamedTempFile::new()?;
        let path = file.path().to_string_lossy();
        let redirection = ["/bin/sh", "-c", r#"exec "$@" >"$0""#, &path];
        let mut command = self.command(words, input);
        command.argv.splice(..0, redirection.map(String::from));
        run(words[0], command)?;
        Ok(fs::read(file.path())?)
    }

    /// Fills a new git folder from the file `stream` in it, which is for `git fast-import`.
    pub fn import(&self, folder: &Path) -> Result<()> {
        // Inherited variables and settings could send git to another repository, or run hooks.
        // Without the padding, glibc shrinks and grows the heap for each file, which takes two
        // thirds of the time.
        let script = r#"git() {
                /usr/bin/env -i GIT_DIR=. GIT_CONFIG_NOSYSTEM=1 MALLOC_TOP_PAD_=4194304 "$0" "$@"
            }
            git -c core.compression=0 -c fastimport.unpackLimit=0 fast-import --quiet --depth=0 <stream &&
            git read-tree HEAD"#;
        let command = Command {
            cwd: folder.to_owned(),
            timeout: TIMEOUT,
            ..Command::new(["/bin/sh", "-c", script, &self.program])
        };
        run("fast-import", command).map(drop)
    }

    fn command(&self, words: &[&str], stdin: Vec<u8>) -> Command {
        let mut argv = vec![self.program.as_str()];
        argv.extend(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        argv.extend(words);
        Command {
            cwd: self.project.clone(),
            env: self.environment.clone(),
            stdin,
            timeout: TIMEOUT,
            output_limit: LARGEST_TEXT,
            ..Command::new(argv)
        }
    }
}

fn run(name: &str, command: Command) -> Result<String> {
    // A thread and runtime of its own let this be called from any thread, inside a runtime or not.
    let running = thread::spawn(|| -> Result<Finished> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(crate::run_unconfined(command))
    });
    let joined = running.join();
    let finished = joined.map_err(|_| Code::Internal.error("git could not be run"))??;
    if finished.succeeded() && !finished.cut {
        return Ok(finished.stdout);
    }
    let said = text::ends(&text::one_line(&finished.stderr), 500);
    Err(Code::InvalidArgument.error(format!("`git {name}` said: {said}")))
}
