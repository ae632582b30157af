//! Which role serves under each name right now. The folders are looked at on every call.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use serde::Serialize;
use tokio::sync::watch;

use crate::compiler::Compiler;
use crate::loader::{Loaded, Loader, Slot};
use crate::scope::{Candidate, Scope, Source};
use crate::{Kind, Role, name};
use base::config::Settings;
use base::error::{Code, Context, Error, Result};
use base::text;

/// The role that runs prompt files. It is looked up like any other, so it can be swapped too.
const TEMPLATE: &str = "prompt";

pub struct Registry {
    pub compiler: Arc<Compiler>,
    loader: Loader,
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
            loader: Loader::new(compiler.clone()),
            compiler,
        }
    }

    /// Signals the end of each compile that a listing did not wait for.
    pub fn compiles(&self) -> watch::Receiver<()> {
        self.loader.slow_loads()
    }

    /// The role that serves under a name, which must be of the given kind.
    pub async fn find(&self, settings: &Settings, name: &str, kind: Kind) -> Result<Role> {
        let role = self.find_any(settings, name).await?;
        if role.kind != kind {
            return Err(Code::RoleNotFound.error(format!(
                "`{}` is a {} role; this needs a {}",
                role.name,
                kind_name(role.kind),
                kind_name(kind)
            )));
        }
        Ok(role)
    }

    pub async fn find_any(&self, settings: &Settings, name: &str) -> Result<Role> {
        let scope = Scope::from(settings);
        let resolver = Resolver::new(&self.loader, &scope);
        let found = resolver.first_good(name).await?;
        let mut role = resolver.assemble(found.candidate, found.loaded).await?;
        if let Some(error) = found.passed_over {
            role.warning = Some(format!(
                "another version of {} served in place of {}",
                role.name, error.message
            ));
        }
        Ok(role)
    }

    /// A role that the host runs by its name, such as the examiner. A component of the kind
    /// `template` can take its place; a user's worker of the same name is an ordinary role.
    pub async fn template(&self, settings: &Settings, name: &str) -> Result<Role> {
        let scope = Scope::from(settings);
        let resolver = Resolver::new(&self.loader, &scope);
        for candidate in &resolver.candidates {
            if candidate.key != name {
                continue;
            }
            let slot = self.loader.slot(candidate, scope.limits);
            if let Ok(loaded) = slot.loaded().await
                && matches!(&loaded, Loaded::Component(_, role) if role.kind == Kind::Template)
            {
                return resolver.assemble(candidate, loaded).await;
            }
        }
        Err(resolver.no_such_role(name))
    }

    /// The role in a file anywhere, for checking it before it is installed.
    pub async fn open(&self, settings: &Settings, path: &Path) -> Result<Role> {
        let Some((name, _)) = name::of_file(path) else {
            let message = format!("{} is not a .wasm or .md role", path.display());
            return Err(Code::InvalidArgument.error(message));
        };
        let candidate = Candidate::new(name, Source::File(path.to_owned()));
        let slot = self.loader.slot(&candidate, settings.limits);
        let loaded = slot.loaded().await.context(path.display())?;
        let scope = Scope::from(settings);
        let resolver = Resolver::new(&self.loader, &scope);
        resolver.assemble(&candidate, loaded).await
    }

    pub async fn list(&self, scope: &Scope) -> Listing {
        let resolver = Resolver::new(&self.loader, scope);
        let candidates = &resolver.candidates;
        self.loader.retain(candidates);
        let slots: Vec<Slot> = candidates
            .iter()
            .map(|candidate| self.loader.slot(candidate, scope.limits))
            .collect();
        let loads = join_all(slots.iter().map(Slot::loaded_unless_slow)).await;

        let mut listing = Listing::default();
        let mut winners: HashMap<&str, usize> = HashMap::new();
        for ((candidate, slot), load) in candidates.iter().zip(slots).zip(loads) {
            let source = &candidate.source;
            let Some(serving) = listing.version_to_serve(source, load, slot.last_good) else {
                continue;
            };
            if let Some(&winner) = winners.get(candidate.key.as_str()) {
                listing.roles[winner].shadows.push(source.to_string());
                continue;
            }
            match resolver.assemble(candidate, serving).await {
                Ok(role) => {
                    winners.insert(&candidate.key, listing.roles.len());
                    let shadows = Vec::new();
                    listing.roles.push(Listed { role, shadows });
                }
                Err(error) => listing.report(source, error.message),
            }
        }
        listing
    }

    /// Like [`Self::list`], but waits for slow compiles, since a command has no later listing to
    /// show them in.
    pub async fn list_compiled(&self, scope: &Scope) -> Listing {
        let mut compiles = self.compiles();
        let mut listing = self.list(scope).await;
        while !listing.compiling.is_empty() && compiles.changed().await.is_ok() {
            listing = self.list(scope).await;
        }
        listing
    }
}

impl Listing {
    /// The version of a file that can serve. If that is not its newest, this records why.
    fn version_to_serve(
        &mut self,
        source: &Source,
        load: Option<Result<Loaded>>,
        last_good: Option<Loaded>,
    ) -> Option<Loaded> {
        match load {
            Some(Ok(loaded)) => return Some(loaded),
            Some(Err(error)) if last_good.is_some() => {
                let message = format!("{}. The version before it serves", error.message);
                self.report(source, message);
            }
            Some(Err(error)) => self.report(source, error.message),
            None => self.compiling.push(source.to_string()),
        }
        last_good
    }

    fn report(&mut self, source: &Source, message: String) {
        let path = source.to_string();
        self.errors.push(Problem { path, message });
    }
}

/// Resolves names against one look at the folders.
struct Resolver<'a> {
    loader: &'a Loader,
    scope: &'a Scope,
    candidates: Vec<Candidate>,
}

struct Found<'a> {
    candidate: &'a Candidate,
    loaded: Loaded,
    /// Why a newer or overriding file does not load.
    passed_over: Option<Error>,
}

impl<'a> Resolver<'a> {
    fn new(loader: &'a Loader, scope: &'a Scope) -> Self {
        Self {
            loader,
            scope,
            candidates: scope.candidates(),
        }
    }

    /// The first candidate of that name that loads, or that did before its file changed.
    async fn first_good(&self, wanted: &str) -> Result<Found<'_>> {
        let key = name::key(wanted);
        let mut first_error = None;
        for candidate in &self.candidates {
            if !candidate.answers_to(&key) {
                continue;
            }
            let slot = self.loader.slot(candidate, self.scope.limits);
            let serving = match slot.loaded().await {
                Ok(loaded) => Some(loaded),
                Err(error) => {
                    first_error.get_or_insert(error.during(&candidate.source));
                    slot.last_good
                }
            };
            if let Some(loaded) = serving {
                return Ok(Found {
                    candidate,
                    loaded,
                    passed_over: first_error,
                });
            }
        }
        Err(first_error.unwrap_or_else(|| self.no_such_role(wanted)))
    }

    fn no_such_role(&self, wanted: &str) -> Error {
        let mut names: Vec<&str> = self.candidates.iter().map(|known| &*known.name).collect();
        names.sort_unstable();
        names.dedup();
        Code::RoleNotFound.error(format!(
            "there is no role `{}`. {}{}",
            text::head(wanted, 60),
            text::suggest(wanted, names),
            self.scope.notices()
        ))
    }

    /// Makes a role of what was loaded. A prompt file gets the template as its component.
    async fn assemble(&self, candidate: &Candidate, loaded: Loaded) -> Result<Role> {
        let name = candidate.name.clone();
        let source = candidate.source.to_string();
        let file = match loaded {
            Loaded::Prompt(file) => file,
            Loaded::Component(component, described) => {
                return Ok(Role {
                    name,
                    description: described.description,
                    version: described.version,
                    kind: described.kind,
                    source,
                    component,
                    prompt: String::new(),
                    model: None,
                    warning: None,
                });
            }
        };
        let template = self.first_good(TEMPLATE).await?;
        let component = match template.loaded {
            Loaded::Component(component, described) if described.kind == Kind::Template => {
                component
            }
            _ => {
                return Err(Code::RoleFailed.error(format!(
                    "{} hides the template that runs prompt files, but is not one. Rename it",
                    template.candidate.source
                )));
            }
        };
        Ok(Role {
            name,
            description: file.description.clone(),
            version: file.version.clone(),
            kind: Kind::Worker,
            source,
            component,
            prompt: file.prompt.clone(),
            model: file.model.clone(),
            warning: None,
        })
    }
}

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Worker => "worker",
        Kind::Lead => "lead",
        Kind::Template => "template",
    }
}
