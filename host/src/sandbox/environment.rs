//! The variables that a confined command gets: a few of the user's, and none with a credential.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::command::Command;
use super::policy::Policy;
use super::scratch::Scratch;
use crate::ecosystems::entries;

pub type Variables = BTreeMap<OsString, OsString>;

const PASSED_ON: &[&str] = &[
    "PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME",
];

const PROXIES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// Where two steps set the same variable, the later one wins.
pub fn variables(policy: &Policy, command: &Command, scratch: Option<&Scratch>) -> Variables {
    let mut variables = Variables::new();
    variables.insert("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into());
    variables.insert("TERM".into(), "dumb".into());
    variables.insert("HOME".into(), policy.user_home.clone().into());
    if let Some(scratch) = scratch {
        use_scratch_home(&mut variables, scratch, &policy.user_home);
    }
    pass_on_user_variables(&mut variables);
    if policy.network {
        pass_on_proxies(&mut variables);
    } else {
        for (name, value) in entries(|ecosystem| ecosystem.offline_variables) {
            variables.insert(name.into(), value.into());
        }
    }
    for (name, value) in policy.env.iter().chain(&command.env) {
        variables.insert(name.into(), value.into());
    }
    variables
}

fn use_scratch_home(variables: &mut Variables, scratch: &Scratch, user_home: &Path) {
    variables.insert("HOME".into(), scratch.home().into());
    variables.insert("TMPDIR".into(), scratch.temp().into());
    for (name, folder) in entries(|ecosystem| ecosystem.home_variables) {
        let path = user_home.join(folder);
        if path.is_dir() {
            variables.insert(name.into(), path.into());
        }
    }
}

fn pass_on_user_variables(variables: &mut Variables) {
    let mut names = PASSED_ON.to_vec();
    names.extend(entries(|ecosystem| ecosystem.passed_variables));
    names.extend(entries(|ecosystem| ecosystem.location_variables));
    for name in names {
        if let Some(value) = env::var_os(name) {
            variables.insert(name.into(), value);
        }
    }
}

fn pass_on_proxies(variables: &mut Variables) {
    for name in PROXIES {
        let Ok(address) = env::var(name) else {
            continue;
        };
        // An address with an `@` may hold a password.
        if !address.contains('@') {
            variables.insert(name.into(), address.into());
        }
    }
}
