//! Says when a failure looks like the sandbox's doing, and the narrowest setting that changes it.

use std::sync::LazyLock;

use regex::Regex;

use crate::command::Finished;
use crate::engine::Abilities;
use base::config::{Backend, Settings};
use base::text::pattern;

static NO_NETWORK: LazyLock<Regex> = pattern!(
    r"(?ix) network\ is\ unreachable | name\ resolution | name\ or\ service\ not\ known
    | (could\ ?n.t|unable\ to)\ resolve\ (host|proxy|all\ |dependenc|plugin) | nodename\ nor\ servname
    | \b(enetunreach|eai_again|enotfound|enotcached|UnknownHostException)\b | goproxy=off
    | --offline\ was\ specified | offline\ mode | no_offline | network\ (access\ |was\ )disabled
    | network\ connectivity\ is\ disabled | no\ matching\ distribution\ found | determine\ a\ usable\ \w+\ ip"
);
static NO_SOCKET: LazyLock<Regex> =
    pattern!(r"(?i)network is unreachable|\benetunreach\b|determine a usable \w+ IP");
static NO_UNIX_SOCKET: LazyLock<Regex> = pattern!(r"(listen|connect) ENETUNREACH\b[^/\n]*/");
static REFUSED: LazyLock<Regex> =
    pattern!(r"(?i)connection (to \S+ )?refused|\beconnrefused\b|(couldn't|failed to) connect to");
static LOCAL_PORT: LazyLock<Regex> =
    pattern!(r#"(?:localhost|127\.0\.0\.1|::1)[\]"')]*(?::|,? port[ =]|, )(\d{2,5})\b"#);
static NO_ACCESS: LazyLock<Regex> = pattern!(
    r"(?i)read-only file system|permission denied|operation not permitted|\b(eacces|erofs)\b"
);
static NO_TERMINAL: LazyLock<Regex> = pattern!(r"openpty|forkpty|/dev/ptmx|out of pty devices");
static FILE_TOO_LARGE: LazyLock<Regex> =
    pattern!(r"File (size limit exceeded|too large)|\b(EFBIG|SIGXFSZ)\b");

/// What in a command's output points at the sandbox.
#[derive(Debug, PartialEq)]
enum Sign {
    FileTooLarge,
    /// Nothing listens on a port of loopback, whose number may be known.
    Refused(Option<u16>),
    NoNetwork,
    NoTerminal,
    NoAccess,
}

pub fn explain(
    finished: &Finished,
    abilities: Abilities,
    has_network: bool,
    settings: &Settings,
) -> Option<String> {
    if finished.succeeded() || abilities.backend == Backend::Off {
        return None;
    }
    let output = format!("{}\n{}", finished.stdout, finished.stderr);
    let config = settings.home.config_file();
    let config = config.display();
    let place = format!("under [projects.{:?}] in {config}", settings.directory);
    if finished.lacks_sockets && abilities.has_loopback {
        return Some(
            "Commands cannot open a unix socket here. Install the package `bubblewrap`".into(),
        );
    }
    Some(match sign(&output, finished.exit_code, has_network)? {
        Sign::FileTooLarge => format!(
            "A file may have {} MiB, the limit that `[sandbox] file_mib` sets",
            settings.sandbox.file_mib
        ),
        Sign::Refused(_) | Sign::NoNetwork if !abilities.has_loopback => format!(
            "Commands have no sockets here, not even loopback, since this machine refuses user \
             namespaces. {}. Otherwise only `network = true` {place} gives them, with the internet",
            namespaces_cure()
        ),
        Sign::Refused(port) => format!(
            "Commands have a loopback of their own, without the user's servers. The user can have \
             one started there by `[[delegate.services]]`, or share theirs by `ports = [{}]` {place}",
            port.map_or("PORT".to_owned(), |port| port.to_string())
        ),
        Sign::NoNetwork => format!(
            "Commands have no network but their own loopback. The user can install what is \
             missing, or have `[delegate] setup` do so with `setup_network = true` {place}. If the \
             command itself needs the internet, that is `network = true`"
        ),
        Sign::NoTerminal if abilities.has_terminals => return None,
        Sign::NoTerminal => format!("Commands cannot open a terminal here. {NEEDS_MOUNTS}"),
        Sign::NoAccess if abilities.has_overlays => format!(
            "Commands can write only in the project, tool caches and $TMPDIR, and cannot read \
             secret files or the home folder. The user can open a folder for reading with \
             `[sandbox] readable` in {config}"
        ),
        Sign::NoAccess => format!(
            "Commands can write only in the project and $TMPDIR, and cannot read secret files or \
             the home folder. The user can open a folder for reading with `[sandbox] readable` in \
             {config}. Tool caches and a private copy's installed packages are read-only here. \
             {NEEDS_MOUNTS}"
        ),
    })
}

/// Landlock's filter answers each refused socket with `ENETUNREACH`.
pub fn lacks_sockets(finished: &Finished, abilities: Abilities, has_network: bool) -> bool {
    let shows = |sign: &Regex| sign.is_match(&finished.stdout) || sign.is_match(&finished.stderr);
    abilities.backend == Backend::Landlock
        && !finished.succeeded()
        && (shows(&NO_UNIX_SOCKET) || !abilities.has_loopback && !has_network && shows(&NO_SOCKET))
}

/// One command that lasts beyond a restart.
pub fn namespaces_cure() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    // AppArmor reads these as a pattern, and a `?` stands for any of them.
    let program = program
        .to_string_lossy()
        .replace(['"', '\'', '\\', '*', '[', ']', '{', '}', '^', '@'], "?");
    let profile =
        format!("abi <abi/4.0>, profile glm-crew \"{program}\" flags=(unconfined) {{ userns, }}");
    format!(
        "On Ubuntu, this allows them to glm-crew and what it starts: `sudo apt-get install -y bubblewrap && echo \
         '{profile}' | sudo tee /etc/apparmor.d/glm-crew | sudo apparmor_parser -r`"
    )
}

const NEEDS_MOUNTS: &str = "To change that, it takes Linux 5.11 or later with user namespaces";

fn sign(output: &str, exit_code: Option<i32>, has_network: bool) -> Option<Sign> {
    if exit_code == Some(128 + libc::SIGXFSZ) || FILE_TOO_LARGE.is_match(output) {
        return Some(Sign::FileTooLarge);
    }
    if !has_network && REFUSED.is_match(output) {
        let mut lines = output.lines().filter(|line| REFUSED.is_match(line));
        let found = lines.find_map(|line| LOCAL_PORT.captures(line));
        let found = found.or_else(|| LOCAL_PORT.captures(output));
        return Some(Sign::Refused(found.and_then(|found| found[1].parse().ok())));
    }
    if !has_network && NO_NETWORK.is_match(output) {
        return Some(Sign::NoNetwork);
    }
    if !NO_ACCESS.is_match(output) {
        return None;
    }
    if NO_TERMINAL.is_match(output) {
        return Some(Sign::NoTerminal);
    }
    Some(Sign::NoAccess)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_signs_count() {
        let postgres = r#"to server at "127.0.0.1", port 5432 failed: Connection refused"#;
        for (output, expected) in [
            ("FileNotFoundError: [Errno 2] '.env.test'", None),
            ("ModuleNotFoundError: No module named 'shop'", None),
            ("Could not resolve './cart' from src/a.ts", None),
            ("usage: tool [--offline]", None),
            ("getaddrinfo ENOTFOUND shop.test", Some(Sign::NoNetwork)),
            ("Could not resolve host: shop.test", Some(Sign::NoNetwork)),
            (postgres, Some(Sign::Refused(Some(5432)))),
            ("ECONNREFUSED ::1:6379", Some(Sign::Refused(Some(6379)))),
            ("[Errno 111] Connection refused", Some(Sign::Refused(None))),
            (
                "cat: /Users/a/b: Operation not permitted",
                Some(Sign::NoAccess),
            ),
            ("EROFS: read-only file system", Some(Sign::NoAccess)),
            ("os.openpty()\nPermission denied", Some(Sign::NoTerminal)),
            ("[Errno 27] File too large", Some(Sign::FileTooLarge)),
        ] {
            assert_eq!(sign(output, Some(1), false), expected, "{output}");
        }
        assert_eq!(sign(postgres, Some(1), true), None);
    }
}
