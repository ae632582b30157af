//! The reaper: a small process between glm-crew and each command, which ends the command's whole
//! tree.
//!
//! It watches a pipe whose other end only glm-crew holds. A time-out, a cancelled call and
//! glm-crew's death by any signal all close that end, so they need no code of their own. The reaper
//! is a fork of a threaded program that never calls `exec`: nothing in this file may allocate or
//! lock.

use std::mem::zeroed;
use std::os::fd::RawFd;
use std::{io, ptr};

use libc::{c_int, pid_t};

/// What happens to the processes that a command leaves behind when it ends by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Leftovers {
    End,
    Stay,
}

/// Forks. Returns in the child, which goes on to become the command; the parent stays as its
/// reaper.
///
/// # Safety
/// Call only between `fork` and `exec`.
pub unsafe fn split(lifeline: RawFd, leftovers: Leftovers) -> io::Result<()> {
    // SAFETY: plain system calls on values that live on this stack.
    unsafe {
        // A session of its own has no terminal to read from or to type into.
        check(libc::setsid())?;
        #[cfg(target_os = "linux")]
        check(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1))?;
        let mut all = zeroed();
        let mut before = zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, &mut before);
        let command = check(libc::fork())?;
        // Both sides set the group, so that it exists whichever runs first.
        libc::setpgid(command, command);
        if command != 0 {
            libc::_exit(supervise(command, lifeline, leftovers));
        }
        libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        #[cfg(target_os = "linux")]
        {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            // Whatever glm-crew's own parent left open must not become a way out of the sandbox.
            libc::syscall(
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            );
        }
    }
    Ok(())
}

pub fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

/// Waits for the command's end or the lifeline's, and gives the exit code.
unsafe fn supervise(command: pid_t, lifeline: RawFd, leftovers: Leftovers) -> c_int {
    extern "C" fn wake(_: c_int) {}
    // SAFETY: as in `split`.
    unsafe {
        libc::dup2(lifeline, 0);
        close_all_but_first();
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = wake as *const () as libc::sighandler_t;
        libc::sigaction(libc::SIGCHLD, &action, ptr::null_mut());
        let mut all_but_child = zeroed();
        libc::sigfillset(&mut all_but_child);
        libc::sigdelset(&mut all_but_child, libc::SIGCHLD);
        loop {
            let mut status = 0;
            let ended = libc::waitpid(-1, &mut status, libc::WNOHANG);
            if ended == command {
                if leftovers == Leftovers::End {
                    end_tree(command);
                }
                return if libc::WIFEXITED(status) {
                    libc::WEXITSTATUS(status)
                } else {
                    128 + libc::WTERMSIG(status)
                };
            }
            if ended > 0 {
                continue;
            }
            let mut readable = zeroed();
            libc::FD_SET(0, &mut readable);
            let ready = libc::pselect(
                1,
                &mut readable,
                ptr::null_mut(),
                ptr::null_mut(),
                ptr::null(),
                &all_but_child,
            );
            if ready > 0 {
                libc::kill(command, libc::SIGKILL);
                end_tree(command);
                return 128 + libc::SIGKILL;
            }
        }
    }
}

/// The fork holds copies of glm-crew's locks, sockets and other lifelines, which would keep them
/// all alive.
unsafe fn close_all_but_first() {
    // SAFETY: the reaper uses no other descriptor.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) == 0 {
            return;
        }
        for descriptor in 1..libc::getdtablesize().min(65_536) {
            libc::close(descriptor);
        }
    }
}

unsafe fn end_tree(group: pid_t) {
    // SAFETY: signals go only to the command's group and to the reaper's own children.
    unsafe {
        libc::kill(-group, libc::SIGKILL);
        // Processes that left the group become the reaper's children as their parents die, one
        // generation at a time.
        #[cfg(target_os = "linux")]
        loop {
            let mut list = [0_u8; 4096];
            let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
            let length = usize::try_from(libc::read(file, list.as_mut_ptr().cast(), list.len()))
                .unwrap_or(0);
            libc::close(file);
            // Every whole number in the list is followed by a space; the buffer may end in half of
            // one.
            let numbers = list[..length]
                .split_inclusive(|byte| *byte == b' ')
                .filter_map(|n| n.strip_suffix(b" "));
            let children =
                numbers.filter_map(|number| str::from_utf8(number).ok()?.parse::<pid_t>().ok());
            let mut killed_any = false;
            for child in children {
                killed_any |= libc::kill(child, libc::SIGKILL) == 0;
            }
            if !killed_any || libc::waitpid(-1, ptr::null_mut(), 0) < 0 {
                return;
            }
            while libc::waitpid(-1, ptr::null_mut(), libc::WNOHANG) > 0 {}
        }
    }
}
