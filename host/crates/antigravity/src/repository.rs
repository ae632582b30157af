//! Runs git in a repository of the project. Its config and hooks are code, so git is sandboxed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::scope::Scope;
use base::error::{Code, Result};
use base::text;
use base::workspace::{BACKUP_FOLDER, is_secret};
use sandbox::{Area, Command, Finished};

const OUTPUT_LIMIT: usize = 32 << 20;
/// Background helpers would be ended with the sandbox, halfway through their work.
const OPTIONS: &str = "--no-optional-locks -c core.fsmonitor=false -c core.quotePath=false \
    -c color.ui=false -c gc.auto=0 -c maintenance.auto=false";
/// The sandbox hides the user's own git settings. These decide who commits what, so they are
/// passed in.
const USER_SETTINGS: &str = concat!(
    r"^((user|author|committer)\.(name|email)|core\.(autocrlf|eol|excludesfile)",
    r"|filter\.lfs\..*|safe\.directory)$"
);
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
    /// Secrets and state, relative to `top`. Git must not see them, since the sandbox makes them
    /// look changed.
    withheld: Vec<PathBuf>,
    base: Command,
}

impl Repository {
    /// The repository that holds the folder `path`, by default the root.
    pub async fn open(scope: Scope, path: Option<String>) -> Result<Self> {
        let folder = scope.folder(path).await?;
        let root = scope.settings.root()?;
        let mut above = folder.ancestors();
        let Some(top) = above.find(|top| root.join(top).join(".git").exists()) else {
            return Err(Code::InvalidArgument.error(
                "there is no git repository here. Name one in `repo_path`, or set PROJECT_ROOT \
                 to a repository's top",
            ));
        };
        let mut withheld = scope
            .blocking(|scope| Ok(scope.workspace()?.state_paths().to_vec()))
            .await?;
        withheld.extend(sandbox::hidden_secrets(&scope.settings).await?);
        withheld.extend(scope.untracked_credentials().await?);
        withheld.push(BACKUP_FOLDER.into());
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

    /// Pathspecs that leave out the secrets among NUL-separated `names`, which may be ones that
    /// the sandbox does not hide.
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
        command
            .argv
            .extend(words.split_whitespace().map(String::from));
        command.argv.extend_from_slice(more);
        output(self.scope.run(area, command).await?)
    }
}

/// These pathspecs are escaped globs, since `git add` fails when a literal one names an ignored
/// file, even to exclude it.
fn excluding(path: &str) -> [String; 2] {
    let mut pathspec = ":(exclude,glob)".to_owned();
    for character in path.chars() {
        if character != '/' {
            pathspec.push('\\');
        }
        pathspec.push(character);
    }
    let below = format!("{pathspec}/**");
    [pathspec, below]
}

/// Git with the user's identity and settings, but for those that the repository overrides.
async fn base_command(scope: &Scope, root: &Path, top: &Path) -> Result<Command> {
    let home = &scope.settings.home;
    let mut command = Command {
        cwd: top.to_owned(),
        timeout: Duration::from_secs(300),
        output_limit: OUTPUT_LIMIT,
        ..Command::new(["git"].into_iter().chain(OPTIONS.split_whitespace()))
    };
    for name in IDENTITY_VARIABLES {
        if let Ok(value) = std::env::var(name) {
            command.env.push(((*name).to_owned(), value));
        }
    }

    let listing = settings_listing(root, top).await?;
    let mut user_settings = Vec::new();
    let mut overridden = Vec::new();
    let mut fields = listing.split('\0');
    while let Some(origin) = fields.next()
        && let Some(entry) = fields.next()
    {
        let Some((key, value)) = entry.split_once('\n') else {
            continue;
        };
        if matches!(origin, "system" | "global") {
            user_settings.push((key, value));
        } else {
            overridden.push(key);
        }
    }

    let mut ignore_file = match std::env::var_os("XDG_CONFIG_HOME") {
        Some(folder) => Path::new(&folder).join("git/ignore"),
        None => home.user.join(".config/git/ignore"),
    };
    for (key, value) in user_settings {
        if key == "core.excludesfile" {
            ignore_file = home.expand(Path::new(value));
        } else if !overridden.contains(&key) {
            command.argv.extend(["-c".into(), format!("{key}={value}")]);
        }
    }
    if !overridden.contains(&"core.excludesfile")
        && let Ok(file) = ignore_file.canonicalize()
        && file.is_file()
    {
        let setting = format!("core.excludesFile={}", file.display());
        command.argv.extend(["-c".into(), setting]);
        command.readable.push(file);
    }
    Ok(command)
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
    let command = Command {
        cwd: root.join(top),
        ..Command::new(words)
    };
    Ok(sandbox::run_unconfined(command).await?.stdout)
}

fn output(finished: Finished) -> Result<String> {
    match finished.exit_code {
        Some(0) if finished.cut => Err(Code::InvalidArgument.error(format!(
            "git printed more than {} MiB. Ask about fewer files",
            OUTPUT_LIMIT >> 20
        ))),
        Some(0) => Ok(finished.stdout),
        Some(_) => {
            let printed = format!("{}\n{}", finished.stderr.trim(), finished.stdout.trim());
            let printed = text::ends(printed.trim(), 2000);
            let hint = finished.hint.unwrap_or_default();
            Err(Code::Internal.error(format!("git failed: {printed} {hint}").trim_end()))
        }
        None => {
            Err(Code::Timeout.error("git or one of its hooks ran for five minutes and was ended"))
        }
    }
}
