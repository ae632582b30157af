//! What the command line and the environment variables say.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, fs, io};

use clap::ValueEnum;

use super::{Home, INTERNATIONAL_URL, MAINLAND_URL};
use crate::error::{Code, Context, Result};
use crate::text;

/// The names that the key is read under, in order.
pub const KEY_VARIABLES: [&str; 3] = ["ZAI_API_KEY", "ZHIPU_API_KEY", "GLM_API_KEY"];

const LONGEST_SILENCE: Duration = Duration::from_secs(300);

/// The part of the settings that is fixed for the life of a process or a client's session.
#[derive(Clone, Debug)]
pub struct Environment {
    pub home: Home,
    pub directory: PathBuf,
    origin: Origin,
    agent: String,
    pub preset: Option<Preset>,
    pub toolsets: Toolsets,
}

/// Who chose the project's folder.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Origin {
    User,
    Client,
    WorkingDirectory,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Preset {
    /// The defaults of antigravity_glm_mcp: every tool, the mainland endpoint, glm-4-plus for its tools
    Antigravity,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Toolsets {
    Crew,
    Workspace,
    All,
}

impl Environment {
    pub fn read(preset: Option<Preset>, toolsets: Option<Toolsets>) -> Result<Self> {
        let home = Home::locate()?;
        let (directory, origin) = match (variable("PROJECT_ROOT"), variable("CLAUDE_PROJECT_DIR")) {
            (Some(root), _) => (home.expand(Path::new(&root)), Origin::User),
            (None, Some(root)) => (root.into(), Origin::Client),
            (None, None) => (
                env::current_dir().context("cannot use the working directory")?,
                Origin::WorkingDirectory,
            ),
        };
        let toolsets = match (toolsets, variable("GLM_CREW_TOOLSETS")) {
            (Some(chosen), _) => chosen,
            (None, Some(name)) => Toolsets::from_str(&name, true).map_err(|_| {
                Code::InvalidConfig.error(format!(
                    "GLM_CREW_TOOLSETS is `{name}`. Set it to crew, workspace or all"
                ))
            })?,
            (None, None) if preset.is_some() => Toolsets::All,
            (None, None) => Toolsets::Crew,
        };
        let agent = variable("GLM_CREW_AGENT").unwrap_or_else(|| "lead".into());
        Ok(Self {
            home,
            directory: canonical(directory),
            origin,
            agent,
            preset,
            toolsets,
        })
    }

    /// Whether a root that the client names would be a better guess than the present one.
    pub fn wants_client_root(&self) -> bool {
        self.origin == Origin::WorkingDirectory
    }

    pub fn with_client_root(&self, root: PathBuf) -> Self {
        Self {
            directory: canonical(root),
            origin: Origin::Client,
            ..self.clone()
        }
    }

    pub fn with_root(&self, root: PathBuf) -> Self {
        Self {
            directory: canonical(root),
            origin: Origin::User,
            ..self.clone()
        }
    }

    /// The project's folder, canonical, unless it is one that no tool should be let loose in by accident.
    pub fn root(&self) -> Result<&Path> {
        let too_wide = self.directory.parent().is_none()
            || self.directory == canonical(self.home.user.clone());
        let problem = match self.origin {
            _ if !self.directory.is_dir() => "is not a folder",
            Origin::Client | Origin::WorkingDirectory if too_wide => "is too wide to be a project",
            _ => return Ok(&self.directory),
        };
        let shown = self.directory.display();
        Err(Code::InvalidConfig.error(format!(
            "the root {shown} {problem}. Set PROJECT_ROOT to the project's folder"
        )))
    }

    pub fn agent(&self) -> String {
        self.agent.clone()
    }

    /// For calls made on behalf of another agent.
    pub fn with_agent(&self, agent: &str) -> Self {
        Self {
            agent: agent.to_owned(),
            ..self.clone()
        }
    }

    pub(super) fn base_url(&self, from_file: Option<&str>) -> Result<url::Url> {
        let default = if self.preset.is_some() {
            MAINLAND_URL
        } else {
            INTERNATIONAL_URL
        };
        let given = variable("GLM_BASE_URL")
            .unwrap_or_else(|| from_file.unwrap_or(default).trim().to_owned());
        // People paste the whole URL from the API's documentation as often as its base.
        let base = given
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions");
        url::Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Code::InvalidConfig.error(format!(
                "the endpoint `{given}` is not an http or https URL. Set GLM_BASE_URL or `[model] base_url` to one \
                 like {INTERNATIONAL_URL}"
            ))
        })
    }

    pub(super) fn key(&self) -> Result<Option<Secret>> {
        if let Some(key) = KEY_VARIABLES.into_iter().find_map(variable) {
            return Ok(Some(Secret(key)));
        }
        match fs::read(self.home.key_file()) {
            Ok(bytes) => Ok(Some(text::decode(&bytes).trim().to_owned())
                .filter(|key| !key.is_empty())
                .map(Secret)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => {
                Err(error).context(format!("cannot read {}", self.home.key_file().display()))
            }
        }
    }
}

fn canonical(path: PathBuf) -> PathBuf {
    fs::canonicalize(&path).unwrap_or(path)
}

/// A variable's value; a blank one counts as unset, since clients' config forms leave those behind.
pub fn variable(name: &str) -> Option<String> {
    env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

pub(super) fn seconds(name: &str) -> Result<Option<Duration>> {
    let Some(value) = variable(name) else {
        return Ok(None);
    };
    match value.parse().ok().and_then(super::Seconds::new) {
        Some(seconds) => Ok(Some(seconds.0)),
        None => Err(Code::InvalidConfig.error(format!(
            "{name} is `{value}`. Set it to a number of seconds"
        ))),
    }
}

pub(super) fn silence(notices: &mut Vec<String>) -> Result<Duration> {
    let silence = seconds("GLM_TIMEOUT")?.unwrap_or(Duration::from_secs(120));
    if silence.is_zero() {
        return Err(
            Code::InvalidConfig.error("GLM_TIMEOUT is 0. Set it to a number of seconds up to 300")
        );
    }
    if silence > LONGEST_SILENCE {
        notices.push("GLM_TIMEOUT is over its limit, so 300 is used".into());
    }
    Ok(silence.min(LONGEST_SILENCE))
}

/// A value that must not be logged, stored or shown.
#[derive(Clone)]
pub struct Secret(pub String);

impl Secret {
    /// Placeholder keys for local servers, such as `x` or `EMPTY`, are ordinary words that must not be blanked out.
    const SHORTEST_REAL: usize = 8;

    pub fn redact(&self, text: &str) -> String {
        if self.0.len() < Self::SHORTEST_REAL {
            text.to_owned()
        } else {
            text.replace(&self.0, "[redacted]")
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[redacted]")
    }
}
