//! Running git in a repository of the project. Its config and hooks are code, so it runs in the sandbox.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Scope;
use crate::error::{Code, Result};
use crate::sandbox::{self, Area, Command, Finished};
use crate::text;
use crate::workspace::{BACKUP_FOLDER, is_secret};

const OUTPUT_LIMIT: usize = 32 << 20;
/// Background helpers would be ended with the sandbox, halfway through their work.
const OPTIONS: &str = "--no-optional-locks -c core.fsmonitor=false -c core.quotePath=false -c color.ui=false \
                       -c gc.auto=0 -c maintenance.auto=false";
/// The sandbox hides the user's own git settings. These decide who commits what, so they are passed in.
const USER_SETTINGS: &str = r"^((user|author|committer)\.(name|email)|core\.(autocrlf|eol|excludesfile)|filter\.lfs\..*|safe\.directory)$";
const IDENTITY_VARIABLES: &[&str] = &[
    "EMAIL",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
];

pub struct Repository {
    scope: Scope,
    /// The top of its work tree, relative to the root.
    pub top: PathBuf,
    /// Secrets and state, relative to `top`. Git must not see them, since the sandbox makes them look changed.
    withheld: Vec<PathBuf>,
    base: Command,
}

impl Repository {
    /// The repository that holds the folder `path`, by default the root.
    pub async fn open(scope: Scope, path: Option<String>) -> Result<Self> {
        let folder = scope.folder(path).await?;
        let root = scope.settings.root()?;
        let top = folder.ancestors().find(|top| root.join(top).join(".git").exists()).ok_or_else(|| {
            Code::InvalidArgument.error(
                "there is no git repository here. Name one in `repo_path`, or set PROJECT_ROOT to a repository's top",
            )
        })?;
        let mut withheld = scope
            .with_workspace(|workspace| Ok(workspace.state_paths().to_vec()))
            .await?;
        withheld.extend(
            sandbox::hidden_secrets(&scope.settings)
                .await?
                .into_iter()
                .chain([BACKUP_FOLDER.into()]),
        );
        let withheld = withheld
            .iter()
            .filter_map(|path| Some(path.strip_prefix(top).ok()?.to_owned()))
            .collect();
        let base = base_command(&scope, root, top).await?;
        Ok(Self {
            top: top.to_owned(),
            withheld,
            base,
            scope,
        })
    }

    /// Pathspecs that leave out what is withheld.
    pub fn exclusions(&self) -> Vec<String> {
        self.withheld
            .iter()
            .flat_map(|path| excluding(&path.to_string_lossy()))
            .collect()
    }

    /// Pathspecs that leave out the secrets among NUL-separated `names`, which may be ones the sandbox does not hide.
    pub fn secret_exclusions(names: &str) -> impl Iterator<Item = String> {
        names
            .split_terminator('\0')
            .filter(|name| is_secret(Path::new(name)))
            .flat_map(excluding)
    }

    /// The output of a command that changes nothing: the fixed `words`, then `more`.
    pub async fn read(&self, words: &str, more: &[String]) -> Result<String> {
        self.run(Area::ReadOnly, words, more, Vec::new()).await
    }

    pub async fn change(&self, words: &str, more: &[String], input: String) -> Result<String> {
        self.run(Area::Commit, words, more, input.into_bytes())
            .await
    }

    async fn run(
        &self,
        area: Area,
        words: &str,
        more: &[String],
        stdin: Vec<u8>,
    ) -> Result<String> {
        let mut command = Command {
            stdin,
            ..self.base.clone()
        };
        command.argv.extend(
            words
                .split_whitespace()
                .map(String::from)
                .chain(more.iter().cloned()),
        );
        output(self.scope.run(area, command).await?)
    }
}

/// Escaped globs, since `git add` fails when a literal pathspec names an ignored file, even to exclude it.
fn excluding(path: &str) -> [String; 2] {
    let escaped: String = path
        .chars()
        .flat_map(|part| (part != '/').then_some('\\').into_iter().chain([part]))
        .collect();
    ["", "/**"].map(|below| format!(":(exclude,glob){escaped}{below}"))
}

async fn base_command(scope: &Scope, root: &Path, top: &Path) -> Result<Command> {
    let home = &scope.settings.home;
    let config_folder = std::env::var_os("XDG_CONFIG_HOME")
        .map_or_else(|| home.user.join(".config"), PathBuf::from);
    let mut ignore_file = Some(config_folder.join("git/ignore"));
    let mut command = Command::new(["git"].into_iter().chain(OPTIONS.split_whitespace()));

    let listing = settings_listing(root, top).await?;
    let fields: Vec<&str> = listing.split('\0').collect();
    let entries = fields
        .chunks_exact(2)
        .filter_map(|entry| Some((entry[0], entry[1].split_once('\n')?)));
    let (users, local): (Vec<_>, Vec<_>) =
        entries.partition(|(origin, _)| matches!(*origin, "system" | "global"));
    let overridden = |key: &str| local.iter().any(|(_, (other, _))| *other == key);
    for (_, (key, value)) in users.iter().filter(|(_, (key, _))| !overridden(key)) {
        match *key {
            "core.excludesfile" => ignore_file = Some(home.expand(Path::new(value))),
            _ => command.argv.extend(["-c".into(), format!("{key}={value}")]),
        }
    }
    ignore_file = ignore_file
        .and_then(|file| file.canonicalize().ok())
        .filter(|file| file.is_file());
    if let Some(file) = ignore_file.filter(|_| !overridden("core.excludesfile")) {
        command
            .argv
            .extend(["-c".into(), format!("core.excludesFile={}", file.display())]);
        command.readable.push(file);
    }
    let env = IDENTITY_VARIABLES
        .iter()
        .filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?)));
    let timeout = Duration::from_secs(300);
    Ok(Command {
        cwd: top.to_owned(),
        env: env.collect(),
        timeout,
        output_limit: OUTPUT_LIMIT,
        ..command
    })
}

/// Listing settings runs none of a repository's code, so it is safe outside the sandbox.
async fn settings_listing(root: &Path, top: &Path) -> Result<String> {
    let git = sandbox::trusted_program("git", root)
        .ok_or_else(|| Code::NotFound.error("the program `git` was not found. Install it"))?;
    let words = [
        &git.to_string_lossy(),
        "config",
        "-z",
        "--show-scope",
        "--get-regexp",
        USER_SETTINGS,
    ];
    Ok(sandbox::run_unconfined(Command {
        cwd: root.join(top),
        ..Command::new(words)
    })
    .await?
    .stdout)
}

fn output(finished: Finished) -> Result<String> {
    let said = || {
        text::ends(
            format!("{}\n{}", finished.stderr.trim(), finished.stdout.trim()).trim(),
            2000,
        )
    };
    match finished.exit_code {
        Some(0) if finished.cut => Err(Code::InvalidArgument.error(format!(
            "git printed more than {} MiB. Ask about fewer files",
            OUTPUT_LIMIT >> 20
        ))),
        Some(0) => Ok(finished.stdout),
        Some(_) => Err(Code::Internal.error(
            format!(
                "git failed: {} {}",
                said(),
                finished.hint.as_deref().unwrap_or("")
            )
            .trim_end(),
        )),
        None => {
            Err(Code::Timeout.error("git or one of its hooks ran for five minutes and was ended"))
        }
    }
}
