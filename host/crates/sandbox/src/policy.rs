//! What a command may see and change, as one list that every back end enforces.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::area::{Access, Area, Layout, Rule};
use crate::command::Command;
use crate::env_file::EnvFile;
use crate::{repository, survey, toolchains};
use base::config::{Backend, Home, PROJECT_FOLDER, Secret, Settings};
use base::error::{Code, Result};
use base::workspace::BACKUP_FOLDER;

pub struct Policy {
    /// Outer paths first. The innermost rule decides, and a path under no rule is out of reach.
    pub rules: Vec<Rule>,
    /// The area's folder as the command sees it.
    pub root: PathBuf,
    pub user_home: PathBuf,
    pub network: bool,
    /// Those of the user's loopback that a command without the network can reach.
    pub ports: Vec<u16>,
    /// See [`Layout::temp`].
    pub temp: Option<PathBuf>,
    /// Whether root goes by the id of `nobody`, where that can be arranged.
    pub as_nobody: bool,
    pub env: Vec<(String, String)>,
    pub secret_values: Vec<String>,
    /// No variable that holds one of these is passed on.
    pub keys: Vec<Secret>,
    /// Files that no rule can protect because they do not exist. They are removed if the command
    /// makes them.
    pub must_stay_absent: Vec<PathBuf>,
}

/// The part of the settings that a policy is made from, owned so that the work can leave the async
/// threads.
pub struct Request {
    area: Area,
    project: PathBuf,
    home: Home,
    readable: Vec<PathBuf>,
    withheld: Vec<PathBuf>,
    network: bool,
    ports: Vec<u16>,
    env_file: Option<PathBuf>,
}

impl Request {
    pub fn new(settings: &Settings, area: &Area, command: &Command) -> Result<Self> {
        let project = settings.root()?.to_owned();
        let home = settings.home.clone();
        let readable = settings.sandbox.readable.iter().chain(&command.readable);
        Ok(Self {
            area: area.clone(),
            readable: readable
                .map(|path| project.join(home.expand(path)))
                .collect(),
            withheld: command.withheld.clone(),
            network: settings.project.network,
            ports: settings
                .project
                .ports
                .iter()
                .map(|port| port.get())
                .collect(),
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
            withheld,
            network,
            ports,
            env_file,
        } = request;
        // Git only looks in a read-only area, and its listings are parsed, so redacting a value
        // must not change a file's name.
        let is_online_alone = !network && matches!(&area, Area::Copy(layout) if layout.is_online);
        let file = match &env_file {
            // An install script could send the values out.
            Some(_) if is_online_alone => EnvFile::default(),
            Some(path) if !matches!(area, Area::ReadOnly) => EnvFile::read(path)?,
            _ => EnvFile::default(),
        };
        let mut policy = Self::bare(&project, &home.user, &readable);
        policy.network = network || is_online_alone;
        if !policy.network {
            policy.ports = ports;
        }
        policy.secret_values = file.secret_values();

        let mut private: Vec<PathBuf> = home
            .folders()
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let home_is_in_project = private.iter().any(|folder| folder.starts_with(&project));
        if let Some(path) = env_file
            && let Ok(real) = path.canonicalize()
        {
            private.push(real);
        }
        if let Area::Copy(layout) = area {
            policy.open_copy(layout, &readable, private);
        } else {
            if backend == Backend::Landlock && home_is_in_project {
                return Err(Code::SandboxUnavailable.error(
                    "glm-crew's own folder is inside this project, and Landlock cannot hide it \
                     there. Install bubblewrap, or set GLM_CREW_HOME to a folder outside the \
                     project",
                ));
            }
            for path in private {
                policy.rules.push(Access::Hidden.at(path));
            }
            policy.open_project(&area, &withheld)?;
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
            ports: Vec::new(),
            temp: None,
            as_nobody: false,
            env: Vec::new(),
            secret_values: Vec::new(),
            keys: Vec::new(),
            must_stay_absent: Vec::new(),
        }
    }

    /// Hides the project, which `self.root` names so far, and works in the copy instead.
    fn open_copy(&mut self, layout: Layout, readable: &[PathBuf], private: Vec<PathBuf>) {
        let project = self.root.clone();
        self.rules
            .retain(|rule| !rule.path.starts_with(&project) || readable.contains(&rule.path));
        for path in private {
            if !path.starts_with(&project) {
                self.rules.push(Access::Hidden.at(path));
            }
        }
        self.rules.push(Access::Hidden.at(project));
        let access = if layout.seen_at == layout.tree {
            Access::Write
        } else {
            Access::WriteFrom(layout.tree)
        };
        self.rules.push(access.at(&layout.seen_at));
        self.rules.extend(layout.rules);
        if let Some(temp) = &layout.temp {
            self.rules.push(Access::Write.at(temp));
        }
        self.temp = layout.temp;
        self.as_nobody = layout.has_services && rustix::process::geteuid().is_root();
        self.root = layout.seen_at;
        self.env = layout.env;
    }

    fn open_project(&mut self, area: &Area, withheld: &[PathBuf]) -> Result<()> {
        let writable = !matches!(area, Area::ReadOnly);
        let found = survey::survey(&self.root)?;
        if writable {
            self.rules.push(Access::Write.at(&self.root));
            // Only what exists can be protected, and a command must not be the one to make the
            // project's settings.
            let _ = fs::create_dir(self.root.join(PROJECT_FOLDER));
        } else {
            self.rules.push(Access::Read.at(&self.root));
        }
        self.restrict(Path::new(PROJECT_FOLDER), Access::Read);
        let for_commit = matches!(area, Area::Commit);
        let git = repository::protect(&self.root, &found.repositories, for_commit);
        self.rules.extend(git.rules);
        self.must_stay_absent = git.must_stay_absent;
        for secret in found.secrets.iter().chain(withheld) {
            self.restrict(secret, Access::Hidden);
        }
        self.restrict(Path::new(BACKUP_FOLDER), Access::Hidden);
        if writable {
            self.pin_parents();
        }
        Ok(())
    }

    /// Adds a rule for what `relative` leads to, if that exists and lies below the root.
    fn restrict(&mut self, relative: &Path, access: Access) {
        if let Ok(real) = self.root.join(relative).canonicalize()
            && real.starts_with(&self.root)
            && real != self.root
        {
            self.rules.push(access.at(real));
        }
    }

    /// A folder with a rule of its own cannot be renamed, which would carry what it holds away from
    /// the next rules.
    fn pin_parents(&mut self) {
        let protected = self
            .rules
            .iter()
            .filter(|rule| matches!(rule.access, Access::Read | Access::Hidden));
        let parents: BTreeSet<&Path> = protected
            .flat_map(|rule| rule.path.ancestors().skip(1))
            .collect();
        let mut pins = Vec::new();
        for folder in parents {
            if let Some(rule) = self.deciding(folder)
                && rule.access == Access::Write
                && rule.path != folder
            {
                pins.push(Access::Write.at(folder));
            }
        }
        self.rules.extend(pins);
    }

    /// Where a path is before any mount is made.
    pub fn on_disk(&self, path: &Path) -> PathBuf {
        if let Some(Rule {
            path: seen_at,
            access: Access::WriteFrom(source),
        }) = self.deciding(path)
            && let Ok(rest) = path.strip_prefix(seen_at)
        {
            return source.join(rest);
        }
        path.to_owned()
    }

    pub fn shows(&self, path: &Path) -> bool {
        self.deciding(path)
            .is_some_and(|rule| !rule.access.conceals())
    }

    fn deciding(&self, path: &Path) -> Option<&Rule> {
        self.rules
            .iter()
            .filter(|rule| path.starts_with(&rule.path))
            .max_by_key(|rule| rule.path.as_os_str().len())
    }

    /// Orders the rules and drops those that change nothing, since each costs a mount. Of two for a
    /// path, the later wins.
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
                Access::Read => !matches!(outer, Some(Access::Read | Access::Layered(_))),
                _ => true,
            };
            if needed {
                self.rules.push(rule);
            }
        }
    }
}
