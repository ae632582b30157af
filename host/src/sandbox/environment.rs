//! The variables that a confined command gets: a short list of the user's, and none that holds a credential.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use super::Command;
use super::policy::Policy;
use super::scratch::Scratch;
use super::toolchains::LOCATIONS;

pub type Variables = BTreeMap<OsString, OsString>;

#[rustfmt::skip]
const PASSED_ON: &[&str] = &[
    "PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "CARGO_HOME", "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION", "GOFLAGS", "DEVELOPER_DIR", "SDKROOT",
];

const PROXIES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// Package managers then use what they have, or fail at once instead of retrying for minutes.
const OFFLINE: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("PIP_RETRIES", "0"),
    ("UV_OFFLINE", "1"),
    ("npm_config_offline", "true"),
];

/// Tools that need their real folder's path when the home folder is a stand-in. Cargo rebuilds everything if it moves.
const REAL_FOLDERS: &[(&str, &str)] = &[
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
];

pub fn variables(policy: &Policy, command: &Command, scratch: Option<&Scratch>) -> Variables {
    let mut variables = Variables::new();
    let mut set = |name: &str, value: OsString| drop(variables.insert(name.into(), value));
    set("PATH", "/usr/local/bin:/usr/bin:/bin".into());
    set("TERM", "dumb".into());
    set(
        "HOME",
        scratch
            .map_or_else(|| policy.user_home.clone(), Scratch::home)
            .into(),
    );
    if let Some(scratch) = scratch {
        set("TMPDIR", scratch.temp().into());
        for (name, folder) in REAL_FOLDERS {
            Some(policy.user_home.join(folder))
                .filter(|path| path.is_dir())
                .into_iter()
                .for_each(|path| set(name, path.into()));
        }
    }
    for name in PASSED_ON.iter().chain(LOCATIONS) {
        env::var_os(name)
            .into_iter()
            .for_each(|value| set(name, value));
    }
    if policy.network {
        for name in PROXIES {
            let without_password = env::var(name).ok().filter(|address| !address.contains('@'));
            without_password
                .into_iter()
                .for_each(|address| set(name, address.into()));
        }
    } else {
        OFFLINE
            .iter()
            .for_each(|(name, value)| set(name, value.into()));
    }
    policy
        .env
        .iter()
        .chain(&command.env)
        .for_each(|(name, value)| set(name, value.into()));
    variables
}
