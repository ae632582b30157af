//! The macOS back end: a profile for `sandbox-exec`, in which a later rule overrides an earlier
//! one.

use std::ffi::OsString;
use std::io;

use crate::area::Access;
use crate::command::{Command, Finished};
use crate::policy::Policy;
use crate::process::{self, Launch};
use crate::scratch::Scratch;
use base::error::{Code, Result};

/// Sysctls are named, since `kern.procargs2` gives the environment of any of the user's processes.
/// The two that may be written only pass a buffer to the kernel, for Java and V8.
const BASE: &str = r#"(version 1)
(deny default)
(deny process-info*)
(allow process-exec process-fork file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.tcsm_") (sysctl-name-prefix "sysctl.proc_")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ipc.somaxconn" "kern.ngroups"
    "kern.secure_kernel" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow sysctl-write (sysctl-name "kern.grade_cputype" "kern.tcsm_enable"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"
  "com.apple.system.opendirectoryd.membership" "com.apple.bsd.dirhelper"
  "com.apple.PowerManagement.control" "com.apple.SystemConfiguration.configd"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/autofs_nowait"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-read* file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db"))
"#;

/// A rule that names an operation beats one with a wildcard, whatever their order. So what is
/// denied by name above a folder has to be allowed by name.
const READ: &str = "file-read* file-read-data file-map-executable";

const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

const NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.networkd"
  "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

pub fn launch(policy: &Policy, scratch: &Scratch, command: &Command) -> Launch {
    let mut profile = [BASE, if policy.network { NETWORK } else { LOOPBACK }].concat();
    let mut arguments: Vec<OsString> = Vec::new();
    let scratch_rule = Access::Write.at(&scratch.folder);
    for (index, rule) in policy.rules.iter().chain([&scratch_rule]).enumerate() {
        // Paths go in as parameters, so that no file name is ever read as part of the profile.
        let itself = format!("(literal (param \"P{index}\"))");
        let below = format!("(subpath (param \"P{index}\"))");
        profile += &match rule.access {
            Access::Read | Access::Layered(_) => {
                format!("(allow {READ} {below})\n(deny file-write* {below})\n")
            }
            Access::Write => format!(
                "(allow {READ} file-write* network-bind network-inbound network-outbound {below})\n\
                 (deny file-write-unlink {itself})\n"
            ),
            Access::Hidden | Access::Scratch => {
                format!("(deny file-read-data file-write* {below})\n")
            }
            Access::Link(_) | Access::WriteFrom(_) => continue,
        };
        let mut definition = OsString::from(format!("-DP{index}="));
        definition.push(&rule.path);
        arguments.push(definition);
    }
    arguments.extend(["-p", &profile, "--"].map(OsString::from));
    arguments.extend(command.argv.iter().map(OsString::from));
    Launch::of("/usr/bin/sandbox-exec", arguments)
}

/// Gives an error if it was `sandbox-exec` that failed, so that the command never ran.
pub fn check_started(finished: &Finished, command: &Command) -> Result<()> {
    let message = match finished.stderr.strip_prefix("sandbox-exec: ") {
        Some(message) if !finished.succeeded() => message.trim(),
        _ => return Ok(()),
    };
    if message.starts_with("execvp") {
        return Err(process::not_started(
            command,
            io::ErrorKind::NotFound.into(),
        ));
    }
    Err(Code::SandboxUnavailable.error(format!(
        "sandbox-exec could not set up the sandbox: {message}"
    )))
}
