//! Says when a failure looks like the sandbox's doing, and which setting changes that.

use super::command::Finished;
use super::engine::Engine;
use crate::config::{Backend, Settings};

/// How tools report a network that is not there, in lower case.
#[rustfmt::skip]
const NO_NETWORK: &[&str] = &[
    "network is unreachable", "name resolution", "could not resolve", "couldn't resolve",
    "unable to resolve", "name or service not known", "nodename nor servname",
    "connection refused", "couldn't connect to server", "failed to connect", "enetunreach",
    "econnrefused", "eai_again", "enotfound", "enotcached", "unknownhostexception", "--offline",
    "offline mode", "no_offline", "goproxy=off", "network was disabled",
    "network connectivity is disabled",
];

const NO_ACCESS: &[&str] = &[
    "read-only file system",
    "permission denied",
    "eacces",
    "erofs",
];

pub fn explain(finished: &Finished, engine: &Engine, settings: &Settings) -> Option<String> {
    if finished.succeeded() || engine.backend() == Backend::Off {
        return None;
    }
    let output = format!("{}\n{}", finished.stdout, finished.stderr).to_lowercase();
    let mentions = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    let config = settings.home.config_file();
    if !settings.project.network && mentions(NO_NETWORK) {
        let reach = if engine.has_loopback() {
            "but their own loopback"
        } else {
            "here, not even loopback"
        };
        return Some(format!(
            "Commands have no network {reach}. The user can allow it with `network = true` \
             under [projects.{:?}] in {}",
            settings.directory,
            config.display()
        ));
    }
    if !mentions(NO_ACCESS) {
        return None;
    }
    let packages = if engine.has_overlays() {
        ""
    } else {
        " or a private copy's installed packages"
    };
    Some(format!(
        "Commands can write only in the project and $TMPDIR, cannot change .git{packages}, and \
         cannot read secret files or the home folder. The user can open a folder for reading with \
         `[sandbox] readable` in {}",
        config.display()
    ))
}
