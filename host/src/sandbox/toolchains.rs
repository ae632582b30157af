//! The system's and the user's folders that commands need to read. Anything not named here is out of reach, so the
//! credential files that live beside toolchains (`.npmrc`, `.cargo/credentials.toml`, `.m2/settings.xml`) need no list.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::policy::{Access, Rule};

#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/opt", "/sys", "/snap",
    "/nix/store", "/gnu/store", "/run/current-system", "/home/linuxbrew/.linuxbrew",
    "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Developer",
    "/Library/Frameworks", "/Library/Java", "/Library/Preferences", "/Applications/Xcode.app",
    "/private/var/db/timezone", "/private/var/select",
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

#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    ".pyenv", ".local/bin", ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/uv/python",
    ".local/share/uv/tools", ".local/share/virtualenvs", ".local/share/pypoetry", ".cache/pypoetry/virtualenvs",
    ".virtualenvs", "miniconda3", "miniforge3", "anaconda3", "micromamba", ".conda/envs",
    ".nvm", ".volta", ".fnm", ".local/share/fnm", ".bun/bin", ".deno/bin", ".local/share/pnpm", "Library/pnpm",
    ".cache/node/corepack", ".yarn/berry/cache", ".cache/ms-playwright", "Library/Caches/ms-playwright", "Library/Python",
    ".rustup", ".cargo/bin", "go/bin", "sdk", ".sdkman/candidates", ".rbenv", ".rvm", ".gem/ruby",
    ".asdf", ".tool-versions", ".local/share/mise", ".nix-profile", ".config/git/ignore",
];

/// Package caches, which their tools lock and add to.
#[rustfmt::skip]
const CACHES_IN_HOME: &[&str] = &[
    ".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository", ".gradle/caches", ".gradle/wrapper",
    ".pub-cache/hosted",
];

/// Variables that say where a toolchain is. They are passed on, and their folders are readable.
#[rustfmt::skip]
pub const LOCATIONS: &[&str] = &[
    "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VOLTA_HOME", "PNPM_HOME", "COREPACK_HOME", "GOROOT", "GOMODCACHE",
    "JAVA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "UV_PYTHON_INSTALL_DIR", "CONDA_PREFIX", "VIRTUAL_ENV",
    "PLAYWRIGHT_BROWSERS_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
];

/// What a program in `PREFIX/bin` needs from `PREFIX`.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "pyvenv.cfg"];

pub fn rules(user_home: &Path, project: &Path, configured: &[PathBuf]) -> Vec<Rule> {
    let home = user_home
        .canonicalize()
        .unwrap_or_else(|_| user_home.to_owned());
    let cargo = env::var_os("CARGO_HOME").map_or_else(|| user_home.join(".cargo"), PathBuf::from);
    let mut readable: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    readable.extend(IN_HOME.iter().map(|path| user_home.join(path)));
    readable.extend(LOCATIONS.iter().filter_map(env::var_os).map(PathBuf::from));
    readable.extend([cargo.join("bin")].into_iter().chain(cargo_config(&cargo)));
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        readable.extend(
            prefix
                .into_iter()
                .flat_map(|prefix| BESIDE_BIN.iter().map(|name| prefix.join(name))),
        );
        // These hold only launchers, for programs that are kept beside them.
        let launchers = folder.ends_with("shims") || folder.ends_with("node_modules/.bin");
        readable.extend(folder.parent().filter(|_| launchers).map(Path::to_owned));
        readable.push(folder);
    }
    let mut caches: Vec<PathBuf> = CACHES_IN_HOME
        .iter()
        .map(|path| user_home.join(path))
        .collect();
    caches.extend([cargo.join("registry"), cargo.join("git")]);

    let mut rules = Vec::new();
    if home.parent().is_some() {
        add(&mut rules, user_home, &home, Access::Scratch);
    }
    // A command can turn a path in the project into a link to anywhere, so none of those may widen the next sandbox.
    let outside = |path: &&PathBuf| path.is_absolute() && !path.starts_with(project);
    for (paths, access) in [(&readable, Access::Read), (&caches, Access::Layered(None))] {
        for (path, real) in paths
            .iter()
            .filter(outside)
            .filter_map(|path| Some((path, path.canonicalize().ok()?)))
        {
            if !home.starts_with(&real) && !real.starts_with(project) {
                add(&mut rules, path, &real, access.clone());
            }
        }
    }
    for (path, real) in configured
        .iter()
        .filter_map(|path| Some((path, path.canonicalize().ok()?)))
    {
        add(&mut rules, path, &real, Access::Read);
    }
    if rustix::process::geteuid().is_root() {
        let credentials = SYSTEM_CREDENTIALS
            .iter()
            .filter_map(|path| fs::canonicalize(path).ok());
        rules.extend(credentials.map(|path| Access::Hidden.at(path)));
    }
    rules
}

fn add(rules: &mut Vec<Rule>, path: &Path, real: &Path, access: Access) {
    rules.push(access.at(real));
    if path != real && !path.iter().any(|part| part == "..") {
        rules.push(Access::Link(real.to_owned()).at(path));
    }
}

/// Cargo finds no downloaded crate without the mirror that this file names, but old versions kept tokens in it too.
fn cargo_config(cargo: &Path) -> Option<PathBuf> {
    let path = cargo.join("config.toml");
    let sets_token = |line: &str| {
        line.split('=')
            .rev()
            .skip(1)
            .any(|key| key.trim_end().ends_with("token"))
    };
    (!fs::read_to_string(&path).ok()?.lines().any(sets_token)).then_some(path)
}
