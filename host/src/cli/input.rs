//! Text that a command reads from standard input or a file.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use tokio::task::{JoinHandle, spawn_blocking};

use super::terminal::{Terminal, without_controls};
use base::error::{Code, Context, Result};
use base::text;

const LARGEST_INPUT: u64 = 16 << 20;

/// The text as it is given or, for `-`, from standard input.
pub(super) fn or_standard_input(given: &str) -> Result<String> {
    if given != "-" {
        return Ok(given.to_owned());
    }
    read_text(io::stdin()).context("cannot read standard input")
}

/// The text of a file or, for `-`, of standard input.
pub(super) fn read_file(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return or_standard_input("-");
    }
    let file = File::open(path).context(path.display())?;
    read_text(file).context(path.display())
}

/// Whoever sits at the terminal.
#[derive(Default)]
pub(super) struct Person {
    /// A read cannot be called off, so one that is left over serves the next question.
    reading: Option<JoinHandle<io::Result<Option<String>>>>,
}

impl Person {
    /// The line that they answer with. `None` if nobody is there, or they give none.
    pub async fn ask(&mut self, terminal: Terminal, question: &str) -> Result<Option<String>> {
        if terminal.json || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Ok(None);
        }
        let question = without_controls(question);
        write!(
            io::stderr(),
            "{question}\nYour answer, or just Enter to answer later: "
        )?;
        self.reading.take_if(|reading| reading.is_finished());
        let read = || spawn_blocking(|| io::stdin().lines().next().transpose());
        tokio::select! {
            line = self.reading.get_or_insert_with(read) => Ok(line??.filter(|line| !line.trim().is_empty())),
            _ = tokio::signal::ctrl_c() => Ok(None),
        }
    }
}

pub(super) fn read_text(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_INPUT {
        return Err(Code::InvalidArgument.error("it is over the limit of 16 MiB"));
    }
    Ok(text::utf8(&bytes)?.replace("\r\n", "\n"))
}
