//! The Landlock back end, for machines without bubblewrap or without namespaces. It can only grant:
//! nothing below a writable folder can be hidden or made read-only.

use std::ffi::CStr;
use std::fmt::Display;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::{fs, io, mem, ptr};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::area::Access;
use super::policy::Policy;
use super::process::Confine;
use super::reaper::check;
use super::scratch::Scratch;
use super::syscalls::{self, Sockets};
use crate::error::{Code, Error, Result};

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

/// With `own_network`, a command that may not use the network gets a loopback of its own, and
/// otherwise none.
pub fn confine(policy: &Policy, scratch: &Scratch, own_network: bool) -> Result<Confine> {
    // SAFETY: with this flag the call only reports a version.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0, 1) };
    if version < OLDEST {
        return Err(unavailable("the kernel's Landlock is missing or too old"));
    }
    let ruleset = ruleset(policy, scratch)?;
    let sockets = Sockets {
        internet: policy.network || own_network,
        unix: version >= GUARDS_UNIX_SOCKETS,
    };
    let filters = syscalls::filters(sockets).map_err(unavailable)?;
    let needs_own_network = own_network && !policy.network;
    // The closure may not allocate, so its maps are written out here.
    let user_map = format!("{0} {0} 1", rustix::process::geteuid().as_raw());
    let group_map = format!("{0} {0} 1", rustix::process::getegid().as_raw());
    Ok(Box::new(move || {
        if needs_own_network {
            enter_own_network(&user_map, &group_map)?;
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

fn ruleset(policy: &Policy, scratch: &Scratch) -> Result<OwnedFd> {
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
        match rule.access {
            Access::Write => grant(&mut ruleset, &rule.path, AccessFs::from_all(RIGHTS))?,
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

fn enter_own_network(user_map: &str, group_map: &str) -> io::Result<()> {
    let write = |path: &CStr, content: &str| {
        let file = rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?;
        rustix::io::write(file, content.as_bytes())
    };
    // SAFETY: plain system calls on memory that outlives them.
    unsafe {
        check(libc::unshare(
            libc::CLONE_NEWUSER | libc::CLONE_NEWNET | libc::CLONE_NEWIPC,
        ))?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", user_map)?;
        write(c"/proc/self/gid_map", group_map)?;
        let socket = check(libc::socket(
            libc::AF_INET,
            libc::SOCK_DGRAM | libc::SOCK_CLOEXEC,
            0,
        ))?;
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        check(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request))?;
    }
    Ok(())
}

fn unavailable(cause: impl Display) -> Error {
    Code::SandboxUnavailable.error(cause.to_string())
}
