//! What a command may see and change, as one list that every back end enforces.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::env_file::EnvFile;
use super::{Area, repository, survey, toolchains};
use crate::config::{Backend, Home, PROJECT_FOLDER, Settings};
use crate::error::{Code, Result};
use crate::workspace::BACKUP_FOLDER;

pub struct Policy {
    /// Outer paths first. The innermost rule decides, and a path under no rule is out of reach.
    pub rules: Vec<Rule>,
    /// The area's folder as the command sees it.
    pub root: PathBuf,
    pub user_home: PathBuf,
    pub network: bool,
    pub env: Vec<(String, String)>,
    pub secret_values: Vec<String>,
    /// Files that no rule can protect because they do not exist. They are removed if the command makes them.
    pub must_stay_absent: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
    Hidden,
    /// Empty and writable with mounts, and hidden without.
    Scratch,
    /// A symlink to the given place, which mounts have to recreate.
    Link(PathBuf),
    /// Shows the given file or folder, writable. Needs mounts.
    WriteFrom(PathBuf),

    /// Shows the path's real content, with writes going to a layer that is thrown away, or kept in `upper` and `work`
    /// below the given folder. Without overlays it is read-only.
    Layered(Option<PathBuf>),
}

impl Access {
    pub fn at(self, path: impl Into<PathBuf>) -> Rule {
        Rule {
            path: path.into(),
            access: self,
        }
    }

    pub(super) fn conceals(&self) -> bool {
        matches!(self, Self::Hidden | Self::Scratch)
    }
}

/// The part of the settings that a policy is made from, owned so that the work can leave the async threads.
pub struct Request {
    area: Area,
    project: PathBuf,
    home: Home,
    readable: Vec<PathBuf>,
    network: bool,
    env_file: Option<PathBuf>,
}

impl Request {
    pub fn new(settings: &Settings, area: &Area, also_readable: &[PathBuf]) -> Result<Self> {
        let (project, home) = (settings.root()?.to_owned(), settings.home.clone());
        let readable = settings.sandbox.readable.iter().chain(also_readable);
        Ok(Self {
            area: area.clone(),
            readable: readable
                .map(|path| project.join(home.expand(path)))
                .collect(),
            network: settings.project.network,
            env_file: settings.env_file(),
            project,
            home,
        })
    }
}

impl Policy {
    pub fn new(request: Request, backend: Backend) -> Result<Self> {
        let Request {
            area,
            project,
            home,
            readable,
            network,
            env_file,
        } = request;
        // Git only looks there, and its listings are parsed, so redacting a value must not change a file's name.
        let given = env_file
            .as_deref()
            .filter(|_| !matches!(area, Area::ReadOnly));
        let file = given.map(EnvFile::read).transpose()?.unwrap_or_default();
        let mut policy = Self::bare(&project, &home.user, &readable);
        policy.network = network;
        policy.secret_values = file.secret_values();

        let own_folders: Vec<PathBuf> = home
            .folders()
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let private = own_folders
            .iter()
            .cloned()
            .chain(env_file.and_then(|path| path.canonicalize().ok()));
        if let Area::Copy(layout) = area {
            policy
                .rules
                .retain(|rule| !rule.path.starts_with(&project) || readable.contains(&rule.path));
            policy.rules.extend(
                private
                    .filter(|path| !path.starts_with(&project))
                    .map(|path| Access::Hidden.at(path)),
            );
            policy.rules.push(Access::Hidden.at(&project));
            let access = if layout.seen_at == layout.tree {
                Access::Write
            } else {
                Access::WriteFrom(layout.tree)
            };
            policy.rules.push(access.at(&layout.seen_at));
            policy.rules.extend(layout.rules);
            policy.root = layout.seen_at;
            policy.env = layout.env;
        } else {
            if backend == Backend::Landlock
                && own_folders
                    .iter()
                    .any(|folder| folder.starts_with(&project))
            {
                return Err(Code::SandboxUnavailable.error(
                    "glm-crew's own folder is inside this project, and Landlock cannot hide it there. Install \
                     bubblewrap, or set GLM_CREW_HOME to a folder outside the project",
                ));
            }
            policy
                .rules
                .extend(private.map(|path| Access::Hidden.at(path)));
            policy.open_project(&area)?;
        }
        policy.env.extend(file.variables);
        policy.settle();
        Ok(policy)
    }

    /// The system and the toolchains, and nothing of `root` yet.
    pub fn bare(root: &Path, user_home: &Path, readable: &[PathBuf]) -> Self {
        Self {
            rules: toolchains::rules(user_home, root, readable),
            root: root.to_owned(),
            user_home: user_home.to_owned(),
            network: false,
            env: Vec::new(),
            secret_values: Vec::new(),
            must_stay_absent: Vec::new(),
        }
    }

    fn open_project(&mut self, area: &Area) -> Result<()> {
        let root = self.root.clone();
        let writable = !matches!(area, Area::ReadOnly);
        let found = survey::survey(&root)?;
        self.rules.push(
            if writable {
                Access::Write
            } else {
                Access::Read
            }
            .at(&root),
        );
        if writable {
            // Only what exists can be protected, and a command must not be the one to make the project's settings.
            let _ = fs::create_dir(root.join(PROJECT_FOLDER));
        }
        let inside = |path: &Path| {
            root.join(path)
                .canonicalize()
                .ok()
                .filter(|real| real.starts_with(&root) && *real != root)
        };
        self.rules
            .extend(inside(Path::new(PROJECT_FOLDER)).map(|path| Access::Read.at(path)));
        let git = repository::protect(&root, &found.repositories, matches!(area, Area::Commit));
        self.rules.extend(git.rules);
        self.must_stay_absent = git.must_stay_absent;
        let secrets = found
            .secrets
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(BACKUP_FOLDER)]);
        self.rules.extend(
            secrets
                .filter_map(inside)
                .map(|path| Access::Hidden.at(path)),
        );
        if writable {
            self.pin_parents();
        }
        Ok(())
    }

    /// A folder with a rule of its own cannot be renamed, which would carry what it holds away from the next rules.
    fn pin_parents(&mut self) {
        let protected = self
            .rules
            .iter()
            .filter(|rule| matches!(rule.access, Access::Read | Access::Hidden));
        let parents: BTreeSet<&Path> = protected
            .flat_map(|rule| rule.path.ancestors().skip(1))
            .collect();
        let open = |folder: &&Path| {
            self.deciding(folder)
                .is_some_and(|rule| rule.access == Access::Write && rule.path != *folder)
        };
        let pins: Vec<Rule> = parents
            .into_iter()
            .filter(open)
            .map(|folder| Access::Write.at(folder))
            .collect();
        self.rules.extend(pins);
    }

    fn deciding(&self, path: &Path) -> Option<&Rule> {
        self.rules
            .iter()
            .filter(|rule| path.starts_with(&rule.path))
            .max_by_key(|rule| rule.path.as_os_str().len())
    }

    /// Orders the rules and drops those that change nothing, since each costs a mount. Of two for a path, the later wins.
    pub fn settle(&mut self) {
        let mut rules = std::mem::take(&mut self.rules);
        rules.reverse();
        rules.sort_by(|left, right| left.path.cmp(&right.path));
        rules.dedup_by(|later, kept| later.path == kept.path);
        for rule in rules {
            let outer = self
                .rules
                .iter()
                .rfind(|outer| rule.path.starts_with(&outer.path))
                .map(|outer| &outer.access);
            let in_sight = outer.is_some_and(|access| !access.conceals());
            let needed = match rule.access {
                Access::Hidden => in_sight,
                Access::Link(_) => !in_sight && !matches!(outer, Some(Access::Link(_))),
                Access::Read => outer != Some(&Access::Read),
                _ => true,
            };
            if needed {
                self.rules.push(rule);
            }
        }
    }
}
