//! The Landlock back end, for machines without bubblewrap or without namespaces. It can only grant:
//! nothing below a writable folder can be hidden or made read-only.

use std::ffi::CString;
use std::fmt::Display;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::{fs, io, ptr};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{Mode, OFlags};

use crate::area::Access;
use crate::namespaces::{Namespaces, c_text};
use crate::policy::Policy;
use crate::ports::Opener;
use crate::process::Confine;
use crate::reaper::check;
use crate::scratch::Scratch;
use crate::syscalls::{self, Sockets};
use base::error::{Code, Error, Result};

/// Earlier versions let a command truncate any of the user's files.
const OLDEST: i64 = 3;
/// From this version on, Landlock tells the command's own unix sockets from the user's.
const GUARDS_UNIX_SOCKETS: i64 = 9;
const RIGHTS: ABI = ABI::V9;

/// `/dev/shm` is shared with the user's other programs, but Python's `multiprocessing` cannot make
/// a lock without it.
const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/shm",
];

/// How much of a world of its own a command can be given.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Isolation {
    /// The machine refuses namespaces, so a command without the network has no loopback either.
    None,
    Network,
    /// A network, and mounts too.
    Mounts,
}

/// A place that exists only once the mounts are made, and what may be done below it.
struct LateGrant {
    path: CString,
    rights: u64,
}

pub struct Request<'a> {
    pub isolation: Isolation,
    pub policy: &'a Policy,
    pub scratch: &'a Scratch,
    pub ports: Option<Opener>,
}

pub fn confine(request: Request, cwd: &Path) -> Result<Confine> {
    let Request {
        isolation,
        policy,
        scratch,
        ports,
    } = request;
    // SAFETY: with this flag the call only reports a version.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0, 1) };
    if version < OLDEST {
        return Err(unavailable("the kernel's Landlock is missing or too old"));
    }
    let has_mounts = isolation == Isolation::Mounts;
    let own_network = isolation >= Isolation::Network && !policy.network;
    let ruleset = ruleset(policy, scratch, has_mounts)?;
    let sockets = Sockets {
        internet: policy.network || own_network,
        unix: version >= GUARDS_UNIX_SOCKETS,
    };
    let filters = syscalls::filters(sockets).map_err(unavailable)?;
    let mut namespaces = Namespaces::new(policy.as_nobody);
    if own_network {
        namespaces.add_network(ports);
    }
    let mut late_grants = Vec::new();
    if has_mounts {
        let known = AccessFs::from_all(RIGHTS) & AccessFs::from_all(ABI::from(version as i32));
        for (path, rights) in mount(&mut namespaces, policy, scratch)? {
            late_grants.push(LateGrant {
                path: c_text(path)?,
                rights: (rights & known).bits(),
            });
        }
    }
    let cwd = c_text(cwd)?;
    Ok(Box::new(move || {
        if own_network || has_mounts {
            namespaces.enter()?;
        }
        // Only now does the path lead into the copy.
        rustix::process::chdir(cwd.as_c_str())?;
        for grant in &late_grants {
            grant.add_to(&ruleset)?;
        }
        // The header is of version 3, and all its sets are empty, so root keeps none of its powers.
        let header = [0x2008_0522_u32, 0];
        let none = [0_u32; 6];
        // SAFETY: plain system calls on memory that outlives them.
        unsafe {
            check(libc::syscall(libc::SYS_capset, header.as_ptr(), none.as_ptr()) as i32)?;
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
            check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) as i32)?;
        }
        for filter in &filters {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        }
        Ok(())
    }))
}

/// Plans the mounts, and gives the rights that they need.
fn mount(
    namespaces: &mut Namespaces,
    policy: &Policy,
    scratch: &Scratch,
) -> Result<Vec<(PathBuf, BitFlags<AccessFs>)>> {
    // The user's own terminals must stay out of reach, so the command gets a set of its own.
    let terminal = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev;
    namespaces.mount_new(c"devpts", Path::new("/dev/pts"), "newinstance,ptmxmode=666")?;
    namespaces.bind(Path::new("/dev/pts/ptmx"), Path::new("/dev/ptmx"))?;
    let terminals = ["/dev/pts", "/dev/ptmx", "/dev/tty"];
    let mut grants = terminals.map(|path| (path.into(), terminal)).to_vec();

    namespaces.add_overlays(policy, &scratch.layers())?;
    let mut covered: Option<&Path> = None;
    for (index, rule) in policy.rules.iter().enumerate() {
        let path = &rule.path;
        let is_covered = covered.is_some_and(|folder| path.starts_with(folder));
        match &rule.access {
            Access::WriteFrom(source) => {
                namespaces.bind(source, path)?;
                covered = Some(path);
            }
            Access::Layered(_) if is_covered || path.exists() => {
                namespaces.bind(&scratch.overlay(index), path)?;
                grants.push((path.clone(), AccessFs::from_all(RIGHTS)));
            }
            _ if !is_covered => {}
            Access::Hidden if path.is_dir() => namespaces.mount_new(c"tmpfs", path, "mode=0")?,
            Access::Hidden => namespaces.bind(Path::new("/dev/null"), path)?,
            // Whatever is mounted below a writable folder is writable too.
            _ => {
                return Err(unavailable(
                    "Landlock cannot show a part of the project in its copy",
                ));
            }
        }
    }
    Ok(grants)
}

impl LateGrant {
    /// This runs between `fork` and `exec`, and so cannot use the crate, which allocates.
    fn add_to(&self, ruleset: &OwnedFd) -> io::Result<()> {
        #[repr(C, packed)]
        struct PathBeneath(u64, RawFd);
        const PATH_BENEATH: libc::c_int = 1;

        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let Ok(place) = rustix::fs::open(self.path.as_c_str(), flags, Mode::empty()) else {
            return Ok(());
        };
        let rule = PathBeneath(self.rights, place.as_raw_fd());
        let (call, ruleset) = (libc::SYS_landlock_add_rule, ruleset.as_raw_fd());
        // SAFETY: `rule` has the kernel's layout, and outlives the call.
        check(unsafe { libc::syscall(call, ruleset, PATH_BENEATH, &raw const rule, 0) } as i32)?;
        Ok(())
    }
}

fn ruleset(policy: &Policy, scratch: &Scratch, has_mounts: bool) -> Result<OwnedFd> {
    let handled = Ruleset::default().handle_access(AccessFs::from_all(RIGHTS));
    let created = handled.and_then(|ruleset| ruleset.scope(Scope::from_all(RIGHTS))?.create());
    let mut ruleset = created.map_err(unavailable)?;
    let concealed: Vec<&Path> = policy
        .rules
        .iter()
        .filter(|rule| rule.access.conceals())
        .map(|rule| &*rule.path)
        .collect();
    for rule in &policy.rules {
        match &rule.access {
            Access::Write => grant(&mut ruleset, &rule.path, AccessFs::from_all(RIGHTS))?,
            Access::WriteFrom(source) => grant(&mut ruleset, source, AccessFs::from_all(RIGHTS))?,
            Access::Layered(_) if has_mounts => {}
            Access::Read | Access::Layered(_) => {
                grant_reading(&mut ruleset, &rule.path, &concealed)?
            }
            _ => {}
        }
    }
    grant(&mut ruleset, &scratch.folder, AccessFs::from_all(RIGHTS))?;
    grant(
        &mut ruleset,
        Path::new("/proc"),
        AccessFs::from_read(RIGHTS),
    )?;
    let use_files = AccessFs::ReadFile
        | AccessFs::WriteFile
        | AccessFs::Truncate
        | AccessFs::MakeReg
        | AccessFs::RemoveFile;
    for device in DEVICES {
        grant(&mut ruleset, Path::new(device), use_files)?;
    }
    Option::from(ruleset).ok_or_else(|| unavailable("the kernel has no Landlock"))
}

/// Grants a folder that holds something concealed by granting everything beside that.
fn grant_reading(ruleset: &mut RulesetCreated, path: &Path, concealed: &[&Path]) -> Result<()> {
    if concealed.contains(&path) {
        return Ok(());
    }
    if !concealed.iter().any(|inner| inner.starts_with(path)) {
        return grant(ruleset, path, AccessFs::from_read(RIGHTS));
    }
    grant(ruleset, path, AccessFs::ReadDir.into())?;
    let Ok(entries) = fs::read_dir(path) else {
        return Ok(());
    };
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            grant_reading(ruleset, &entry.path(), concealed)?;
        }
    }
    Ok(())
}

fn grant(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<()> {
    // What cannot be opened here is of no use to the command either.
    let Ok(file) = PathFd::new(path) else {
        return Ok(());
    };
    ruleset
        .add_rule(PathBeneath::new(file, rights))
        .map_err(unavailable)?;
    Ok(())
}

fn unavailable(cause: impl Display) -> Error {
    Code::SandboxUnavailable.error(cause.to_string())
}
