//! Reading and changing `config.toml`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml_edit::{DocumentMut, Item, Table};

use super::sections::*;
use super::{Home, PROJECT_FOLDER, read_settings_file, replace_file};
use crate::error::{Code, Result};
use crate::text;

const LARGEST_FILE_MIB: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ConfigFile {
    pub model: ModelSection,
    pub models: BTreeMap<String, ModelFacts>,
    pub roles: BTreeMap<String, RoleSection>,
    pub delegate: DelegateSection,
    projects: BTreeMap<PathBuf, ProjectSection>,
    pub budget: Budget,
    pub limits: Limits,
    pub jobs: JobsSection,
    pub teams: BTreeMap<String, Team>,
    pub notify: Notify,
    pub sandbox: SandboxSection,
    pub workspace: WorkspaceSection,
    /// The names of the tables that the file really has.
    #[serde(skip)]
    present: Vec<String>,
}

pub(super) fn read(path: &Path) -> Result<ConfigFile> {
    let source = read_source(path)?;
    let mut file: ConfigFile = parse_toml(path, &source)?;
    file.present = parse_toml::<toml::Table>(path, &source)?
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    for (name, team) in &file.teams {
        let problem = match (team.kind, team.command.is_empty()) {
            (TeamKind::Direct, true) => {
                "has type \"direct\" but no `command`. Add one, such as [\"claude\", \"-p\"]"
            }
            (TeamKind::Glm, false) => {
                "has a `command`, which only a team with type = \"direct\" runs"
            }
            (TeamKind::Glm, _) if team.timeout.is_some() => {
                "has a `timeout`, which is for direct teams. Set `[budget] job_seconds`"
            }
            _ => continue,
        };
        return Err(
            Code::InvalidConfig.error(format!("{}: [teams.{name}] {problem}", path.display()))
        );
    }
    Ok(file)
}

fn read_source(path: &Path) -> Result<String> {
    Ok(text::decode(&read_settings_file(path, LARGEST_FILE_MIB)?))
}

/// Parses TOML that a person wrote. An error names the line and, for an unknown key or value, the nearest known one.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, source: &str) -> Result<T> {
    toml::from_str(source).map_err(|error| {
        let before = error
            .span()
            .and_then(|span| source.get(..span.start))
            .unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let (message, written) = (
            error.message().trim(),
            source
                .lines()
                .nth(line - 1)
                .unwrap_or_default()
                .trim_start(),
        );
        let mut quoted = message.split('`').skip(1).step_by(2);
        let cause = match (
            message.split_once(" `").map(|(start, _)| start),
            quoted.next(),
        ) {
            _ if written.contains('\u{a0}') => {
                format!("{message}. The line holds a non-breaking space; type it again")
            }
            (Some("unknown field"), Some(_))
                if written.starts_with("[models.") && !written.contains('"') =>
            {
                r#"a name with a dot needs quotes, as in [models."glm-5.3"]"#.into()
            }
            (Some("unknown field"), Some("api_key" | "key")) => {
                "the key does not go here. Set ZAI_API_KEY, or run `glm-crew install CLIENT`".into()
            }
            (Some("unknown field"), Some(key)) => {
                format!("unknown key `{key}`. {}", text::suggest(key, quoted))
            }
            (Some("unknown variant"), Some(value)) => {
                format!("unknown value `{value}`. {}", text::suggest(value, quoted))
            }
            _ => text::in_plain_types(message),
        };
        Code::InvalidConfig.error(format!("{}, line {line}: {cause}", path.display()))
    })
}

impl ConfigFile {
    pub fn take_project(&mut self, root: &Path, home: &Home) -> ProjectSection {
        let mut projects = std::mem::take(&mut self.projects).into_iter();
        projects
            .find(|(name, _)| names_root(name, root, home))
            .map(|(_, section)| section)
            .unwrap_or_default()
    }

    /// Takes from a project's file what a cloned repository may set: nothing that runs or writes outside the sandbox.
    pub fn overlay(&mut self, project: Self, notices: &mut Vec<String>) {
        let mut ignore = |what: String| {
            notices.push(format!(
                "{what} in {PROJECT_FOLDER}/config.toml is ignored: only your own config.toml may set it"
            ));
        };
        for name in project
            .present
            .iter()
            .filter(|name| !["roles", "delegate", "teams"].contains(&name.as_str()))
        {
            ignore(format!("[{name}]"));
        }
        for (name, team) in project.teams {
            let replaces_direct = self
                .teams
                .get(&name)
                .is_some_and(|own| own.kind == TeamKind::Direct);
            if team.kind == TeamKind::Direct || team.done_dir.is_some() || replaces_direct {
                ignore(format!("[teams.{name}]"));
            } else {
                self.teams.insert(name, team);
            }
        }
        for (name, theirs) in project.roles {
            let role = self.roles.entry(name).or_default();
            role.model = theirs.model.or(role.model.take());
            role.standards = theirs.standards.or(role.standards.take());
        }
        let DelegateSection {
            verify,
            checks,
            include,
            timeout,
        } = project.delegate;
        self.delegate.verify = verify.or(self.delegate.verify.take());
        self.delegate.timeout = timeout.or(self.delegate.timeout);
        self.delegate.checks.extend(checks);
        self.delegate.include.extend(include);
    }
}

/// A relative name would match whichever folder glm-crew happens to start in, so it matches none.
fn names_root(name: &Path, root: &Path, home: &Home) -> bool {
    let name = home.expand(name);
    name.is_absolute() && fs::canonicalize(name).is_ok_and(|folder| folder == root)
}

/// Changes the user's file, keeping its comments and layout.
pub fn edit_user_file(home: &Home, change: impl FnOnce(&mut DocumentMut)) -> Result<()> {
    let path = home.config_file();
    let source = read_source(&path)?;
    parse_toml::<ConfigFile>(&path, &source)?;
    let mut document: DocumentMut = source
        .parse()
        .map_err(|error| Code::InvalidConfig.error(format!("{error}")))?;
    change(&mut document);
    replace_file(&path, document.to_string().as_bytes())
}

pub fn set_trust(home: &Home, root: &Path, trusted: bool) -> Result<()> {
    edit_user_file(home, |document| {
        let projects = document.entry("projects").or_insert_with(|| {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        });
        let names = projects
            .as_table_like()
            .into_iter()
            .flat_map(|table| table.iter().map(|(name, _)| name));
        let known = { names }.find(|name| names_root(Path::new(name), root, home));
        let name = known.map_or_else(|| root.to_string_lossy().into_owned(), str::to_owned);
        let empty = if projects.is_table() {
            toml_edit::table()
        } else {
            Item::None
        };
        projects[&name].or_insert(empty)["trusted"] = toml_edit::value(trusted);
    })
}

/// Tells one version of a file from the next without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    pub size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        Some(Self {
            inode: found.ino(),
            size: found.len(),
            changed: (found.ctime(), found.ctime_nsec()),
        })
    }
}
