//! The bubblewrap back end: a new, empty file system that holds only what the policy names.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};

use super::area::Access;
use super::command::{Command, Finished};
use super::environment;
use super::policy::Policy;
use super::process::{self, Launch};
use crate::error::{Code, Result};

pub fn launch(
    program: &Path,
    overlays: bool,
    policy: &Policy,
    command: &Command,
    cwd: &Path,
) -> Result<Launch> {
    let mut options = Options::default();
    // There is no cgroup namespace. It would only rename what /sys shows anyway, and Java fails
    // when the two disagree.
    options.add(&[
        &"--unshare-user-try",
        &"--unshare-ipc",
        &"--unshare-pid",
        &"--unshare-uts",
    ]);
    // Root would otherwise keep the capability to unmount what hides a secret.
    options.add(&[&"--die-with-parent", &"--cap-drop", &"ALL"]);
    if !policy.network {
        options.add(&[&"--unshare-net"]);
    }
    mount(&mut options, policy, overlays);
    options.add(&[&"--chdir", &cwd]);
    for (name, value) in environment::variables(policy, command, None) {
        options.add(&[&"--setenv", &name, &value]);
    }

    // Passed in a file, the variables neither show in the process list nor act on bubblewrap
    // itself, as LD_PRELOAD would.
    let file = options
        .into_file()
        .map_err(|error| process::not_started(command, error))?;
    let mut launch = Launch::of(program, ["--args", &file.as_raw_fd().to_string(), "--"]);
    launch
        .process
        .args(&command.argv)
        .env_clear()
        .current_dir("/");
    launch.confine = Some(Box::new(move || Ok(fcntl_setfd(&file, FdFlags::empty())?)));
    Ok(launch)
}

fn mount(options: &mut Options, policy: &Policy, overlays: bool) {
    let (whole_disk, rules): (Vec<_>, Vec<_>) = policy
        .rules
        .iter()
        .partition(|rule| rule.path.parent().is_none());
    let mut sealed = Vec::new();
    match whole_disk.first() {
        Some(rule) if rule.access == Access::Write => options.add(&[&"--bind", &"/", &"/"]),
        Some(_) => options.add(&[&"--ro-bind", &"/", &"/"]),
        None => sealed.push(Path::new("/")),
    }
    options.add(&[&"--proc", &"/proc", &"--dev", &"/dev", &"--tmpfs", &"/tmp"]);
    for rule in rules {
        let path = &rule.path;
        match &rule.access {
            Access::Write => options.add(&[&"--bind", path, path]),
            Access::WriteFrom(source) => options.add(&[&"--bind", source, path]),

            Access::Layered(None) if overlays => {
                options.add(&[&"--overlay-src", path, &"--tmp-overlay", path])
            }
            Access::Layered(Some(layer)) if overlays => {
                options.add(&[
                    &"--overlay-src",
                    path,
                    &"--overlay",
                    &layer.join("upper"),
                    &layer.join("work"),
                    path,
                ]);
            }
            Access::Read | Access::Layered(_) => options.add(&[&"--ro-bind", path, path]),
            Access::Link(target) => options.add(&[&"--symlink", target, path]),
            Access::Scratch => options.add(&[&"--tmpfs", path]),
            Access::Hidden if path.is_dir() => {
                options.add(&[&"--tmpfs", path]);
                sealed.push(path);
            }
            // Opening it fails, and loaders of `.env` files pass over what is not a regular file.
            Access::Hidden => options.add(&[&"--ro-bind", &"/dev/null", path]),
        }
    }
    for path in sealed {
        options.add(&[&"--remount-ro", &path]);
    }
}

/// Gives an error if it was bubblewrap that failed, so that the command never ran.
pub fn check_started(finished: &Finished, command: &Command) -> Result<()> {
    let message = match finished.stderr.strip_prefix("bwrap: ") {
        Some(message) if finished.exit_code == Some(1) => message.trim(),
        _ => return Ok(()),
    };
    if message.starts_with("execvp ") {
        let kind = if message.ends_with("Permission denied") {
            io::ErrorKind::PermissionDenied
        } else {
            io::ErrorKind::NotFound
        };
        return Err(process::not_started(command, kind.into()));
    }
    if message.starts_with("Can't chdir") {
        return Err(process::no_such_folder(&command.cwd));
    }
    Err(Code::SandboxUnavailable.error(format!(
        "bubblewrap could not set up the sandbox: {message}"
    )))
}

#[derive(Default)]
struct Options(Vec<OsString>);

impl Options {
    fn add(&mut self, words: &[&dyn AsRef<OsStr>]) {
        self.0
            .extend(words.iter().map(|word| word.as_ref().to_owned()));
    }

    fn into_file(self) -> io::Result<File> {
        // A NUL separates the words, so one inside a value would start an option of its own.
        if self.0.iter().any(|word| word.as_bytes().contains(&0)) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a path or variable holds a NUL character",
            ));
        }
        let mut file = File::from(memfd_create("bwrap-options", MemfdFlags::CLOEXEC)?);
        let mut content = Vec::new();
        for word in &self.0 {
            content.extend_from_slice(word.as_bytes());
            content.push(0);
        }
        file.write_all(&content)?;
        file.rewind()?;
        Ok(file)
    }
}
