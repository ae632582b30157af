//! Renames that overwrite nothing, and asking the system who else is writing to a file.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::{Dir, File};
use rustix::fs::RenameFlags;
use rustix::io::Errno;

use super::disk::dotted;

/// Gives each of two entries the other's name. Where the file system cannot do that in one step,
/// `other` is briefly at `aside`, and stays there if its name is taken meanwhile.
pub fn exchange(dir: &Dir, one: &Path, other: &Path, aside: &Path) -> io::Result<()> {
    match rename_with(dir, one, other, RenameFlags::EXCHANGE) {
        Err(error) if is_unsupported(&error) => exchange_in_steps(dir, one, other, aside),
        outcome => outcome,
    }
}

fn exchange_in_steps(dir: &Dir, one: &Path, other: &Path, aside: &Path) -> io::Result<()> {
    dir.rename(other, dir, aside)?;
    match rename_new(dir, one, other) {
        Ok(()) => dir.rename(aside, dir, one),
        // The file was made anew meanwhile, perhaps by an append, so `aside` has to stay.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(error),
        Err(error) => {
            rename_new(dir, aside, other)?;
            Err(error)
        }
    }
}

/// Renames an entry, unless `to` exists.
pub fn rename_new(dir: &Dir, from: &Path, to: &Path) -> io::Result<()> {
    match rename_with(dir, from, to, RenameFlags::NOREPLACE) {
        Err(error) if is_unsupported(&error) => rename_new_by_link(dir, from, to),
        outcome => outcome,
    }
}

fn rename_new_by_link(dir: &Dir, from: &Path, to: &Path) -> io::Result<()> {
    if dir.hard_link(from, dir, to).is_ok() {
        return dir.remove_file(from);
    }
    if dir.symlink_metadata(to).is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    // This file system has no hard links either.
    dir.rename(from, dir, to)
}

fn rename_with(dir: &Dir, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
    let (from_folder, from_name) = open_parent(dir, from)?;
    let (to_folder, to_name) = open_parent(dir, to)?;
    Ok(rustix::fs::renameat_with(
        from_folder,
        from_name,
        to_folder,
        to_name,
        flags,
    )?)
}

fn open_parent<'a>(dir: &Dir, path: &'a Path) -> io::Result<(Dir, &'a OsStr)> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(ErrorKind::IsADirectory.into());
    };
    Ok((dir.open_dir(dotted(parent))?, name))
}

fn is_unsupported(error: &io::Error) -> bool {
    let unsupported = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP];
    Errno::from_io_error(error).is_some_and(|errno| unsupported.contains(&errno))
}

/// Whether any process has the file open for writing. Linux refuses a read lease if so.
#[cfg(target_os = "linux")]
pub fn has_writers(file: &File) -> bool {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    // NFS, CIFS and SMB2 refuse a lease for reasons of their own.
    const NETWORK_FILE_SYSTEMS: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];

    match rustix::fs::fstatfs(file) {
        Ok(found) if !NETWORK_FILE_SYSTEMS.contains(&(found.f_type as u32)) => {}
        _ => return false,
    }
    let descriptor = file.as_raw_fd();
    // SAFETY: these commands take an integer, and `file` keeps the descriptor open.
    unsafe {
        // A broken lease sends SIGIO, which ends the process, whereas SIGURG is ignored.
        if libc::fcntl(descriptor, F_SETSIG, libc::SIGURG) != 0 {
            return false;
        }
        if libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) != 0 {
            return io::Error::last_os_error().kind() == ErrorKind::WouldBlock;
        }
        libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_UNLCK);
    }
    false
}

/// Other systems do not tell.
#[cfg(not(target_os = "linux"))]
pub fn has_writers(_: &File) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::super::fixture::fixture;
    use super::*;

    #[test]
    fn the_fallbacks_overwrite_nothing_either() {
        let (_outside, tree) = fixture(&[("one", b"1"), ("d/other", b"2")]);
        let [one, other, aside] = ["one", "d/other", "aside"].map(Path::new);
        exchange_in_steps(&tree.dir, one, other, aside).unwrap();
        let refusal = rename_new_by_link(&tree.dir, one, other).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::AlreadyExists);
        rename_new_by_link(&tree.dir, one, aside).unwrap();
        assert_eq!(tree.read("aside").unwrap(), b"2");
        assert_eq!(tree.read("d/other").unwrap(), b"1");
        assert_eq!(tree.exists("one"), Ok(false));
    }
}
