//! The variables that a confined command gets: a few of the user's, and none with a credential.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;

use crate::command::{Command, shell};
use crate::policy::Policy;
use crate::scratch::Scratch;
use languages::ecosystems::{installations, tool_variables};

pub type Variables = BTreeMap<OsString, OsString>;

const PASSED_ON: &[&str] = &[
    "PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME",
];

const PROXIES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "ALL_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// The user's variables that commands may get.
pub fn passed_names() -> Vec<&'static str> {
    let mut names = always_passed();
    names.extend(passed_when_online());
    let moved = installations().flat_map(|tools| tools.moved_folders);
    names.extend(moved.map(|(name, _)| name));
    names.sort_unstable();
    names.dedup();
    names
}

/// Those that every command gets, with their values.
pub fn user_variables() -> Variables {
    let mut variables = Variables::new();
    for name in always_passed() {
        if let Some(value) = env::var_os(name) {
            variables.insert(name.into(), value);
        }
    }
    variables
}

fn always_passed() -> Vec<&'static str> {
    let mut names = PASSED_ON.to_vec();
    names.extend(tool_variables().flat_map(|tools| tools.passed));
    names.extend(tool_variables().flat_map(|tools| tools.locations));
    names
}

fn passed_when_online() -> impl Iterator<Item = &'static str> {
    let indexes = tool_variables().flat_map(|tools| tools.indexes);
    PROXIES.iter().chain(indexes).copied()
}

/// Where two steps set the same variable, the later one wins.
pub fn variables(policy: &Policy, command: &Command, scratch: Option<&Scratch>) -> Variables {
    let mut variables = Variables::new();
    variables.insert("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into());
    // With `dumb`, a test that asks for colours gets none.
    variables.insert("TERM".into(), "xterm".into());
    variables.insert("TMPDIR".into(), "/tmp".into());
    variables.insert("SHELL".into(), shell().into());
    variables.insert("HOME".into(), policy.user_home.clone().into());
    // Some clients start their servers without these.
    let user = policy.user_home.file_name().unwrap_or("user".as_ref());
    variables.insert("USER".into(), user.into());
    variables.insert("LOGNAME".into(), user.into());
    if let Some(scratch) = scratch {
        use_scratch_home(&mut variables, scratch, &policy.user_home);
    }
    if let Some(temp) = &policy.temp {
        variables.insert("TMPDIR".into(), temp.into());
    }
    let home = scratch.map_or_else(|| policy.user_home.clone(), Scratch::home);
    for for_home in tool_variables().filter_map(|tools| tools.for_home) {
        for (name, value) in for_home(&home) {
            variables.insert(name.into(), value.into());
        }
    }
    if let Some(scratch) = scratch {
        let temp = policy.temp.clone().unwrap_or_else(|| scratch.temp());
        for for_temp in tool_variables().filter_map(|tools| tools.for_temp) {
            for (name, value) in for_temp(&temp) {
                variables.insert(name.into(), value.into());
            }
        }
    }
    variables.extend(user_variables());
    if policy.network {
        pass_on_addresses(&mut variables);
    } else {
        for &(name, value) in tool_variables().flat_map(|tools| tools.offline) {
            variables.insert(name.into(), value.into());
        }
    }
    for (name, value) in policy.env.iter().chain(&command.env) {
        variables.insert(name.into(), value.into());
    }
    // The project's `env_file` may well be where the user keeps a key.
    variables.retain(|_, value| {
        let value = value.to_string_lossy();
        !policy.keys.iter().any(|key| value.contains(&key.0))
    });
    variables
}

fn use_scratch_home(variables: &mut Variables, scratch: &Scratch, user_home: &Path) {
    variables.insert("HOME".into(), scratch.home().into());
    variables.insert("TMPDIR".into(), scratch.temp().into());
    for &(name, folder) in tool_variables().flat_map(|tools| tools.home_folders) {
        let path = user_home.join(folder);
        if path.is_dir() {
            variables.insert(name.into(), path.into());
        }
    }
}

fn pass_on_addresses(variables: &mut Variables) {
    for name in passed_when_online() {
        let Ok(address) = env::var(name) else {
            continue;
        };
        // An address with an `@` may hold a password.
        if !address.contains('@') {
            variables.insert(name.into(), address.into());
        }
    }
}
