//! Namespaces and mounts of glm-crew's own making, which a command enters just before it starts.
//! They give overlays to a bubblewrap that has none, and mounts to Landlock.
//!
//! All is planned beforehand, since [`Namespaces::enter`] runs between `fork` and `exec`, where
//! nothing may allocate.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{io, mem};

use libc::{c_int, c_ulong};
use rustix::fs::{Mode, OFlags};

use crate::area::{Access, Layers};
use crate::policy::Policy;
use crate::ports::Opener;
use crate::process::NAMESPACE_ERRORS;
use crate::reaper::check;
use crate::scratch::remove_tree;

/// The ids of the user `nobody` and its group.
pub const NOBODY: u32 = 65_534;

pub struct Namespaces {
    kinds: c_int,
    user_map: String,
    group_map: String,
    steps: Vec<Step>,
    ports: Option<Opener>,
}

enum Step {
    MakeFolder(CString),
    Mount {
        source: CString,
        target: CString,
        kind: &'static CStr,
        flags: c_ulong,
        options: CString,
    },
}

impl Namespaces {
    /// A user namespace alone, in which the user goes by their own id or by [`NOBODY`].
    pub fn new(as_nobody: bool) -> Self {
        let map = |outer: u32| format!("{} {outer} 1", if as_nobody { NOBODY } else { outer });
        Self {
            kinds: libc::CLONE_NEWUSER,
            user_map: map(rustix::process::geteuid().as_raw()),
            group_map: map(rustix::process::getegid().as_raw()),
            steps: Vec::new(),
            ports: None,
        }
    }

    /// Adds a network that has only loopback, and on it the user's `ports`.
    pub fn add_network(&mut self, ports: Option<Opener>) {
        self.kinds |= libc::CLONE_NEWNET | libc::CLONE_NEWIPC;
        self.ports = ports;
    }

    /// Mounts an overlay for each layered rule, in a folder below `stage` that has the rule's index
    /// for its name. What `stage` held is out of sight from then on.
    pub fn add_overlays(&mut self, policy: &Policy, stage: &Path) -> io::Result<()> {
        self.mount_new(c"tmpfs", stage, "mode=700")?;
        for (index, rule) in policy.rules.iter().enumerate() {
            if let Access::Layered(layers) = &rule.access {
                self.add_overlay(layers, &stage.join(index.to_string()))?;
            }
        }
        Ok(())
    }

    fn add_overlay(&mut self, layers: &Layers, target: &Path) -> io::Result<()> {
        self.make_folder(target)?;
        let layer = match &layers.kept {
            Some(kept) => {
                // A volatile overlay leaves a mark there, which would refuse the next mount.
                remove_tree(&kept.join("work/work"))?;
                kept.clone()
            }
            None => {
                let layer = target.with_extension("layer");
                for folder in [layer.clone(), layer.join("upper"), layer.join("work")] {
                    self.make_folder(&folder)?;
                }
                layer
            }
        };
        let lower: Vec<String> = layers.lower.iter().rev().map(escaped).collect();
        // Unless it is volatile, an overlay flushes its whole file system when it is unmounted.
        let options = format!(
            "userxattr,volatile,index=off,lowerdir={},upperdir={},workdir={}",
            lower.join(":"),
            escaped(layer.join("upper")),
            escaped(layer.join("work"))
        );
        self.mount_new(c"overlay", target, &options)
    }

    pub fn mount_new(&mut self, kind: &'static CStr, at: &Path, options: &str) -> io::Result<()> {
        self.kinds |= libc::CLONE_NEWNS;
        self.steps.push(Step::Mount {
            source: kind.to_owned(),
            target: c_text(at)?,
            kind,
            flags: libc::MS_NOSUID,
            options: c_text(options)?,
        });
        Ok(())
    }

    /// Shows `source` at `target`, with what is mounted below it.
    pub fn bind(&mut self, source: &Path, target: &Path) -> io::Result<()> {
        self.kinds |= libc::CLONE_NEWNS;
        self.steps.push(Step::Mount {
            source: c_text(source)?,
            target: c_text(target)?,
            kind: c"",
            flags: libc::MS_BIND | libc::MS_REC,
            options: CString::default(),
        });
        Ok(())
    }

    fn make_folder(&mut self, path: &Path) -> io::Result<()> {
        self.steps.push(Step::MakeFolder(c_text(path)?));
        Ok(())
    }

    pub fn enter(&self) -> io::Result<()> {
        self.try_to_enter().map_err(|error| {
            io::Error::from_raw_os_error(NAMESPACE_ERRORS + error.raw_os_error().unwrap_or(0))
        })
    }

    fn try_to_enter(&self) -> io::Result<()> {
        let write = |path: &CStr, content: &str| {
            let file = rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?;
            rustix::io::write(file, content.as_bytes())
        };
        // SAFETY: the call takes no memory, and this process has one thread.
        check(unsafe { libc::unshare(self.kinds) })?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &self.user_map)?;
        write(c"/proc/self/gid_map", &self.group_map)?;
        if self.kinds & libc::CLONE_NEWNET != 0 {
            start_loopback()?;
        }
        if let Some(ports) = &self.ports {
            ports.open()?;
        }
        self.steps.iter().try_for_each(Step::take)
    }
}

impl Step {
    fn take(&self) -> io::Result<()> {
        match self {
            Self::MakeFolder(path) => rustix::fs::mkdir(path.as_c_str(), Mode::from(0o755))?,
            Self::Mount {
                source,
                target,
                kind,
                flags,
                options,
            } => {
                let options = options.as_ptr().cast();
                // SAFETY: each pointer is to a C string that outlives the call.
                check(unsafe {
                    libc::mount(
                        source.as_ptr(),
                        target.as_ptr(),
                        kind.as_ptr(),
                        *flags,
                        options,
                    )
                })?;
            }
        }
        Ok(())
    }
}

fn start_loopback() -> io::Result<()> {
    // SAFETY: plain system calls on memory that outlives them.
    unsafe {
        let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC;
        let socket = check(libc::socket(libc::AF_INET, kind, 0))?;
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        check(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request))?;
    }
    Ok(())
}

pub fn c_text(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

/// A path as an overlay's options need it, in which commas and colons are separators.
fn escaped(path: impl Into<PathBuf>) -> String {
    let path = path.into().to_string_lossy().replace('\\', r"\\");
    path.replace(',', r"\,").replace(':', r"\:")
}
