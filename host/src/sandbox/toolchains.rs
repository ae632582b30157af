//! The system's and the user's folders that commands need to read.
//!
//! Anything not named is out of reach, so the credential files that live beside toolchains
//! (`.npmrc`, `.cargo/credentials.toml`, `.m2/settings.xml`) need no list.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::area::{Access, Rule};
use crate::ecosystems::{self, entries};

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/opt",
    "/sys",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/run/current-system",
    "/home/linuxbrew/.linuxbrew",
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Library/Java",
    "/Library/Preferences",
    "/Applications/Xcode.app",
    "/private/var/db/timezone",
    "/private/var/select",
];

/// Only root can read these in the first place, and containers often run as root.
const SYSTEM_CREDENTIALS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// What a program in `PREFIX/bin` needs from `PREFIX`.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "pyvenv.cfg"];

pub fn rules(user_home: &Path, project: &Path, configured: &[PathBuf]) -> Vec<Rule> {
    let real_home = user_home
        .canonicalize()
        .unwrap_or_else(|_| user_home.to_owned());
    let mut rules = Vec::new();
    if real_home.parent().is_some() {
        add(&mut rules, user_home, &real_home, Access::Scratch);
    }
    for path in readable_paths(user_home) {
        if let Some(real) = resolve_safely(&path, &real_home, project) {
            add(&mut rules, &path, &real, Access::Read);
        }
    }
    for path in package_caches(user_home) {
        if let Some(real) = resolve_safely(&path, &real_home, project) {
            add(&mut rules, &path, &real, Access::Layered(None));
        }
    }
    for path in configured {
        if let Ok(real) = path.canonicalize() {
            add(&mut rules, path, &real, Access::Read);
        }
    }
    if rustix::process::geteuid().is_root() {
        for path in SYSTEM_CREDENTIALS {
            if let Ok(real) = fs::canonicalize(path) {
                rules.push(Access::Hidden.at(real));
            }
        }
    }
    rules
}

fn readable_paths(home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    for ecosystem in ecosystems::ALL {
        paths.extend(ecosystem.home_toolchains.iter().map(|path| home.join(path)));
        let locations = ecosystem.location_variables.iter().filter_map(env::var_os);
        paths.extend(locations.map(PathBuf::from));
        paths.extend((ecosystem.located_toolchains)(home));
    }
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        paths.extend(needed_beside(&folder));
        paths.push(folder);
    }
    paths
}

/// What the programs in a folder on `PATH` need from the folder above it.
fn needed_beside(folder: &Path) -> Vec<PathBuf> {
    let Some(prefix) = folder.parent() else {
        return Vec::new();
    };
    if folder.ends_with("bin") {
        return BESIDE_BIN.iter().map(|name| prefix.join(name)).collect();
    }
    if entries(|ecosystem| ecosystem.launcher_folders).any(|name| folder.ends_with(name)) {
        return vec![prefix.to_owned()];
    }
    Vec::new()
}

fn package_caches(home: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for ecosystem in ecosystems::ALL {
        paths.extend(ecosystem.home_caches.iter().map(|path| home.join(path)));
        paths.extend((ecosystem.located_caches)(home));
    }
    paths
}

/// Where `path` really is, unless a rule for it would open the whole home folder or the project.
fn resolve_safely(path: &Path, real_home: &Path, project: &Path) -> Option<PathBuf> {
    // A command can turn a path in the project into a link to anywhere, so none of those may widen
    // the next sandbox.
    if !path.is_absolute() || path.starts_with(project) {
        return None;
    }
    let real = path.canonicalize().ok()?;
    if real_home.starts_with(&real) || real.starts_with(project) {
        return None;
    }
    Some(real)
}

fn add(rules: &mut Vec<Rule>, path: &Path, real: &Path, access: Access) {
    rules.push(access.at(real));
    if path != real && !path.iter().any(|part| part == "..") {
        rules.push(Access::Link(real.to_owned()).at(path));
    }
}
