//! Which roles there are right now. The folders are looked at on every call, and a file is loaded again when it changes.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use serde::Serialize;
use tokio::sync::watch;

use super::name::{self, Format};
use super::prompt_file::{self, PromptFile};
use super::{Compiled, Compiler, Description, Kind, Role};
use crate::config::{self, Limits, PROJECT_FOLDER, Settings, Stamp};
use crate::error::{Code, Context, Error, Result};
use crate::text;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_bytes!(concat!("../../builtin/", $name, ".wasm")))),*] };
}
const BUILT_IN: &[(&str, &[u8])] =
    built_in!("backend", "frontend", "uxui", "tester", "lead", "prompt");

/// The role that runs prompt files. It is looked up like any other, so it can be swapped too.
const TEMPLATE: &str = "prompt";
/// A listing does not wait for the first compile of a component larger than this.
const QUICK_TO_COMPILE: usize = 1 << 20;

pub struct Registry {
    pub compiler: Arc<Compiler>,
    slots: Mutex<HashMap<Source, Slot>>,
    /// Signals the end of each compile that a listing did not wait for.
    compiled: watch::Sender<()>,
}

/// What the settings say about where roles are and what they may use.
#[derive(Default)]
pub struct Scope {
    /// In order of precedence.
    pub folders: Vec<PathBuf>,
    limits: Limits,
    notices: Vec<String>,
}

impl From<&Settings> for Scope {
    fn from(settings: &Settings) -> Self {
        let project = settings
            .project
            .trusted
            .then(|| settings.directory.join(PROJECT_FOLDER).join("roles"));
        let folders = project.into_iter().chain([settings.home.roles()]).collect();
        Self {
            folders,
            limits: settings.limits,
            notices: settings.notices.clone(),
        }
    }
}

impl Scope {
    /// Whether a file or a built-in has that name, be it a good role or not.
    pub fn has(&self, role: &str) -> bool {
        candidates(self)
            .iter()
            .any(|(name, _)| name::same(name, role))
    }

    /// The end of a message about a missing role, with what may explain it.
    pub fn notices(&self) -> String {
        self.notices
            .iter()
            .map(|notice| format!(". Note that {notice}"))
            .collect()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Source {
    BuiltIn(usize),
    File(PathBuf),
}

#[derive(Clone)]
struct Slot {
    /// Raising a limit gives a refused file another try.
    stamp: Option<(Stamp, Limits)>,
    load: Shared<BoxFuture<'static, Result<Loaded>>>,
    /// Turns true when `load` sets out on a long compile.
    slow: watch::Receiver<bool>,
    last_good: Option<Loaded>,
}

#[derive(Clone)]
enum Loaded {
    Component(Arc<Compiled>, Description),
    Prompt(Arc<PromptFile>),
}

struct Found {
    name: String,
    source: Source,
    loaded: Loaded,
    /// Why a newer or overriding file does not load.
    passed_over: Option<Error>,
}

#[derive(Default)]
pub struct Listing {
    pub roles: Vec<Listed>,
    pub errors: Vec<Problem>,
    /// Files whose first compile is still running.
    pub compiling: Vec<String>,
}

pub struct Listed {
    pub role: Role,
    /// The sources of roles with the same name that this one wins over.
    pub shadows: Vec<String>,
}

#[derive(Serialize)]
pub struct Problem {
    pub path: String,
    pub message: String,
}

impl Registry {
    pub fn new(compiler: Arc<Compiler>) -> Self {
        Self {
            compiler,
            slots: Mutex::default(),
            compiled: watch::Sender::default(),
        }
    }

    pub fn compiles(&self) -> watch::Receiver<()> {
        self.compiled.subscribe()
    }

    /// The role that serves under a name, which must be of the given kind.
    pub async fn find(&self, settings: &Settings, name: &str, kind: Kind) -> Result<Role> {
        let role = self.find_any(settings, name).await?;
        if role.kind != kind {
            let [found, wanted] = [role.kind, kind].map(kind_name);
            return Err(Code::RoleNotFound.error(format!(
                "`{}` is a {found} role; this needs a {wanted}",
                role.name
            )));
        }
        Ok(role)
    }

    pub async fn find_any(&self, settings: &Settings, name: &str) -> Result<Role> {
        let scope = Scope::from(settings);
        let candidates = candidates(&scope);
        let Found {
            name,
            source,
            loaded,
            passed_over,
        } = self.first_good(&scope, &candidates, name).await?;
        let warning = passed_over.map(|error| {
            format!(
                "another version of {name} served in place of {}",
                error.message
            )
        });
        Ok(Role {
            warning,
            ..self
                .assemble(&scope, &candidates, name, &source, loaded)
                .await?
        })
    }

    /// The role in a file anywhere, for checking it before it is installed.
    pub async fn open(&self, settings: &Settings, path: &Path) -> Result<Role> {
        let (name, _) = name::of_file(path).ok_or_else(|| {
            Code::InvalidArgument.error(format!("{} is not a .wasm or .md role", path.display()))
        })?;
        let source = Source::File(path.to_owned());
        let loaded = self
            .slot(&source, &name, settings.limits)
            .load
            .await
            .context(path.display())?;
        let scope = Scope::from(settings);
        self.assemble(&scope, &candidates(&scope), name, &source, loaded)
            .await
    }

    pub async fn list(&self, scope: &Scope) -> Listing {
        let candidates = candidates(scope);
        let present: HashSet<&Source> = candidates.iter().map(|(_, source)| source).collect();
        self.slots().retain(|source, _| present.contains(source));
        let states = join_all(candidates.iter().map(|(name, source)| async move {
            let Slot {
                load,
                mut slow,
                last_good,
                ..
            } = self.slot(source, name, scope.limits);
            tokio::select! {
                biased;
                loaded = load => (Some(loaded), last_good),
                Ok(_) = slow.wait_for(|slow| *slow) => (None, last_good),
            }
        }));
        let mut listing = Listing::default();
        for ((name, source), (loaded, last_good)) in candidates.iter().zip(states.await) {
            let mut report = |message| {
                listing.errors.push(Problem {
                    path: source.to_string(),
                    message,
                })
            };
            match &loaded {
                Some(Err(error)) if last_good.is_some() => {
                    report(format!("{}. The version before it serves", error.message))
                }
                Some(Err(error)) => report(error.message.clone()),
                Some(Ok(_)) => {}
                None => listing.compiling.push(source.to_string()),
            }
            let Some(serving) = loaded.and_then(Result::ok).or(last_good) else {
                continue;
            };
            match listing
                .roles
                .iter_mut()
                .find(|listed| name::same(&listed.role.name, name))
            {
                Some(winner) => winner.shadows.push(source.to_string()),
                None => match self
                    .assemble(scope, &candidates, name.clone(), source, serving)
                    .await
                {
                    Ok(role) => listing.roles.push(Listed {
                        role,
                        shadows: Vec::new(),
                    }),
                    Err(error) => report(error.message),
                },
            }
        }
        listing
    }

    /// Like [`Self::list`], but waits for slow compiles: a command has no later listing to show them in.
    pub async fn list_compiled(&self, scope: &Scope) -> Listing {
        let mut compiles = self.compiles();
        let mut listing = self.list(scope).await;
        while !listing.compiling.is_empty() && compiles.changed().await.is_ok() {
            listing = self.list(scope).await;
        }
        listing
    }

    async fn first_good(
        &self,
        scope: &Scope,
        candidates: &[(String, Source)],
        wanted: &str,
    ) -> Result<Found> {
        let mut broken = None;
        for (name, source) in candidates
            .iter()
            .filter(|(name, _)| name::same(name, wanted))
        {
            let slot = self.slot(source, name, scope.limits);
            let loaded = slot
                .load
                .await
                .context(source)
                .inspect_err(|error| _ = broken.get_or_insert(error.clone()));
            if let Some(loaded) = loaded.ok().or(slot.last_good) {
                return Ok(Found {
                    name: name.clone(),
                    source: source.clone(),
                    loaded,
                    passed_over: broken,
                });
            }
        }
        Err(broken.unwrap_or_else(|| {
            let mut names: Vec<&str> = candidates.iter().map(|(name, _)| name.as_str()).collect();
            names.sort_unstable();
            names.dedup();
            let notices = scope.notices();
            let choices = text::suggest(wanted, names);
            Code::RoleNotFound.error(format!(
                "there is no role `{}`. {choices}{notices}",
                text::head(wanted, 60)
            ))
        }))
    }

    async fn assemble(
        &self,
        scope: &Scope,
        candidates: &[(String, Source)],
        name: String,
        source: &Source,
        loaded: Loaded,
    ) -> Result<Role> {
        let source = source.to_string();
        match loaded {
            Loaded::Component(
                component,
                Description {
                    description,
                    version,
                    kind,
                    ..
                },
            ) => Ok(Role {
                name,
                description,
                version,
                kind,
                source,
                component,
                prompt: String::new(),
                model: None,
                warning: None,
            }),
            Loaded::Prompt(file) => match self.first_good(scope, candidates, TEMPLATE).await? {
                Found {
                    loaded:
                        Loaded::Component(
                            component,
                            Description {
                                kind: Kind::Template,
                                ..
                            },
                        ),
                    ..
                } => {
                    let PromptFile {
                        description,
                        version,
                        model,
                        prompt,
                    } = (*file).clone();
                    Ok(Role {
                        name,
                        description,
                        version,
                        kind: Kind::Worker,
                        source,
                        component,
                        prompt,
                        model,
                        warning: None,
                    })
                }
                Found { source: found, .. } => Err(Code::RoleFailed.error(format!(
                    "{found} hides the template that runs prompt files, but is not one. Rename it"
                ))),
            },
        }
    }

    /// The slot for the source as it is now, its load started if the file is new or has changed.
    fn slot(&self, source: &Source, name: &str, limits: Limits) -> Slot {
        let stamp = match source {
            Source::File(path) => Stamp::of(path).map(|stamp| (stamp, limits)),
            Source::BuiltIn(_) => None,
        };
        let mut slots = self.slots();
        let previous = slots.get(source);
        if let Some(slot) = previous.filter(|slot| slot.stamp == stamp) {
            return slot.clone();
        }
        let last_good = previous.and_then(|slot| {
            slot.load
                .peek()
                .cloned()
                .and_then(Result::ok)
                .or(slot.last_good.clone())
        });
        let (went_slow, slow) = watch::channel(false);
        let loading = load(
            self.compiler.clone(),
            source.clone(),
            name.to_owned(),
            limits,
            went_slow,
        );
        let load = loading.boxed().shared();
        let (running, was_slow, compiled) = (load.clone(), slow.clone(), self.compiled.clone());
        tokio::spawn(async move {
            let _ = running.await;
            if *was_slow.borrow() {
                compiled.send_replace(());
            }
        });
        slots
            .entry(source.clone())
            .insert_entry(Slot {
                stamp,
                load,
                slow,
                last_good,
            })
            .get()
            .clone()
    }

    fn slots(&self) -> std::sync::MutexGuard<'_, HashMap<Source, Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Worker => "worker",
        Kind::Lead => "lead",
        Kind::Template => "template",
    }
}

/// Every name with a source for it, the winning ones first.
fn candidates(scope: &Scope) -> Vec<(String, Source)> {
    let in_folder = |folder: &PathBuf| {
        let mut paths: Vec<PathBuf> = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        paths.sort();
        paths
            .into_iter()
            .filter_map(|path| Some((name::of_file(&path)?.0, Source::File(path))))
    };
    let built_in = BUILT_IN
        .iter()
        .enumerate()
        .map(|(index, (name, _))| (name.to_string(), Source::BuiltIn(index)));
    scope
        .folders
        .iter()
        .flat_map(in_folder)
        .chain(built_in)
        .collect()
}

async fn load(
    compiler: Arc<Compiler>,
    source: Source,
    name: String,
    limits: Limits,
    slow: watch::Sender<bool>,
) -> Result<Loaded> {
    let (component, size) = match source {
        Source::BuiltIn(index) => (compiler.adopt(BUILT_IN[index].1)?, 0),
        Source::File(path) => {
            name::check(&name)?;
            let is_prompt =
                name::of_file(&path).is_some_and(|(_, format)| format == Format::Prompt);
            let bytes = tokio::task::spawn_blocking(move || read(&path, limits)).await??;
            if is_prompt {
                return Ok(Loaded::Prompt(Arc::new(prompt_file::parse(&bytes)?)));
            }
            let size = bytes.len();
            (
                tokio::task::spawn_blocking(move || compiler.adopt(bytes)).await??,
                size,
            )
        }
    };
    if size > QUICK_TO_COMPILE && component.remembered_description().is_none() {
        slow.send_replace(true);
    }
    let described = component.describe(limits);
    let mut described = std::pin::pin!(described);
    // A small file can be slow too, if its `describe` never returns.
    let description =
        match tokio::time::timeout(std::time::Duration::from_secs(2), &mut described).await {
            Ok(description) => description?,
            Err(_) => {
                slow.send_replace(size > 0);
                described.await?
            }
        };
    Ok(Loaded::Component(component.clone(), description))
}

fn read(path: &Path, limits: Limits) -> Result<Vec<u8>> {
    config::read_file(path, limits.file_mib).map_err(|error| match error.code {
        Code::InvalidArgument => Code::RoleFailed.error(format!(
            "{}. The limit is `[limits] file_mib`",
            error.message
        )),
        _ => error,
    })
}

impl std::fmt::Display for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::BuiltIn(_) => formatter.write_str("built-in"),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}
