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

use crate::area::{Access, Layers, Rule};
use crate::command::{Command, Finished};
use crate::environment;
use crate::namespaces::{NOBODY, Namespaces};
use crate::policy::Policy;
use crate::ports::Opener;
use crate::process::{self, Launch};
use base::error::{Code, Result};

/// Our overlays are mounted below this folder, in a namespace that only bubblewrap sees. Every system
/// has it, so nothing is left to clean up, and bubblewrap makes its own.
const STAGE: &str = "/dev/pts";

/// Who mounts overlays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlays {
    /// glm-crew does, before it starts a bubblewrap of any version.
    Ours,
    /// Bubblewrap does, from version 0.11 on. AppArmor may allow namespaces to it alone.
    Bubblewraps,
    None,
}

pub struct Request<'a> {
    pub program: &'a Path,
    pub overlays: Overlays,
    pub policy: &'a Policy,
    pub ports: Option<Opener>,
}

pub fn launch(request: Request, command: &Command, cwd: &Path) -> Result<Launch> {
    let Request {
        program,
        overlays,
        policy,
        ports,
    } = request;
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
    let mut namespaces = None;
    if overlays == Overlays::Ours {
        namespaces
            .insert(Namespaces::new(false))
            .add_overlays(policy, Path::new(STAGE))?;
    }
    if ports.is_some() {
        namespaces
            .get_or_insert_with(|| Namespaces::new(false))
            .add_network(ports);
    } else if !policy.network {
        options.add(&[&"--unshare-net"]);
    }
    if policy.as_nobody && namespaces.is_some() {
        let id = NOBODY.to_string();
        options.add(&[&"--unshare-user", &"--uid", &id, &"--gid", &id]);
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
    launch.confine = Some(Box::new(move || {
        if let Some(namespaces) = &namespaces {
            namespaces.enter()?;
        }
        Ok(fcntl_setfd(&file, FdFlags::empty())?)
    }));
    Ok(launch)
}

fn mount(options: &mut Options, policy: &Policy, overlays: Overlays) {
    let mut sealed = Vec::new();
    let is_whole_disk = |rule: &Rule| rule.path.parent().is_none();
    match policy.rules.iter().find(|rule| is_whole_disk(rule)) {
        Some(rule) if rule.access == Access::Write => options.add(&[&"--bind", &"/", &"/"]),
        Some(_) => options.add(&[&"--ro-bind", &"/", &"/"]),
        None => sealed.push(Path::new("/")),
    }
    options.add(&[&"--proc", &"/proc", &"--dev", &"/dev"]);
    // Mount points must not be made in a folder that an earlier command could put links in.
    let has_mounts_in_tmp = policy
        .rules
        .iter()
        .any(|rule| rule.path.starts_with("/tmp"));
    match &policy.temp {
        Some(temp) if !has_mounts_in_tmp => options.add(&[&"--bind", temp, &"/tmp"]),
        _ => options.add(&[&"--tmpfs", &"/tmp"]),
    }
    for (index, rule) in policy.rules.iter().enumerate() {
        let path = &rule.path;
        match &rule.access {
            _ if is_whole_disk(rule) => {}
            Access::Write => options.add(&[&"--bind", path, path]),
            Access::WriteFrom(source) => options.add(&[&"--bind", source, path]),
            Access::Layered(_) if overlays == Overlays::Ours => {
                options.add(&[&"--bind", &format!("{STAGE}/{index}"), path]);
            }
            Access::Layered(layers) if overlays == Overlays::Bubblewraps => {
                options.add_overlay(layers, path);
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

    fn add_overlay(&mut self, layers: &Layers, path: &Path) {
        for lower in &layers.lower {
            self.add(&[&"--overlay-src", lower]);
        }
        match &layers.kept {
            Some(kept) => self.add(&[&"--overlay", &kept.join("upper"), &kept.join("work"), &path]),
            None => self.add(&[&"--tmp-overlay", &path]),
        }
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
