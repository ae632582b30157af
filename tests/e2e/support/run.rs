//! Running a command to its end.

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use tempfile::NamedTempFile;

use super::parse;
use super::waiting::{MAX_WAIT, within};

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Goes through files, since a process that the command leaves behind could hold a pipe open.
    #[track_caller]
    pub fn of(command: &mut Command, input: &str) -> Self {
        Self::within(MAX_WAIT, command, input)
    }

    #[track_caller]
    pub fn within(limit: Duration, command: &mut Command, input: &str) -> Self {
        let mut stdin = NamedTempFile::new().unwrap();
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        command
            .stdin(stdin.into_file())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        within(limit, "the command ending", || {
            child.try_wait().unwrap().is_some()
        });
        Self {
            code: child.wait().unwrap().code(),
            stdout: read_lossy(&stdout),
            stderr: read_lossy(&stderr),
        }
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}", self.text());
        self
    }

    /// Both outputs.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.stdout)
    }
}

fn read_lossy(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}
