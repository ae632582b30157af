//! Runs git to its end on the calling thread, inside a runtime or not.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use base::config::key_variables;
use base::error::{Code, Context, Result};
use base::text;

const TIMEOUT: Duration = Duration::from_secs(600);
const LARGEST_OUTPUT: u64 = 1 << 30;

/// Gives what `git NAME` printed, or an error with its complaint. `feed` writes its input meanwhile.
pub fn run(
    name: &str,
    mut command: Command,
    feed: impl FnOnce(ChildStdin) -> Result<()> + Send,
) -> Result<Vec<u8>> {
    for secret in key_variables() {
        command.env_remove(secret);
    }
    // In a group of its own, git outlasts a Ctrl-C that its caller handles.
    command.env_remove("GLM_CREW_TOKEN").process_group(0);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start git")?;
    let group = Pid::from_child(&child);
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (still_reading, read_all) = mpsc::channel::<()>();
    let (output, complaint) = thread::scope(|scope| {
        // Git is free to end without reading its input.
        scope.spawn(|| stdin.map(feed));
        scope.spawn(move || {
            if read_all.recv_timeout(TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                let _ = kill_process_group(group, Signal::KILL);
            }
        });
        let complaint = scope.spawn(|| read(stderr));
        let streams = (read(stdout), complaint.join());
        drop(still_reading);
        streams
    });
    let status = child.wait()?;
    let output = output.context(format!("cannot read what `git {name}` printed"))?;
    if status.success() {
        return Ok(output);
    }
    let complaint = complaint.ok().and_then(Result::ok).unwrap_or_default();
    let said = text::ends(&text::one_line(&String::from_utf8_lossy(&complaint)), 500);
    Err(Code::InvalidArgument.error(match status.code() {
        Some(_) => format!("`git {name}` said: {said}"),
        None => format!("`git {name}` ran out of time, or was killed. {said}"),
    }))
}

fn read(stream: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream
        && stream.take(LARGEST_OUTPUT).read_to_end(&mut bytes)? as u64 == LARGEST_OUTPUT
    {
        return Err(io::Error::other("it is over the limit of 1 GiB"));
    }
    Ok(bytes)
}
