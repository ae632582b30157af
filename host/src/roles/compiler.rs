//! Turns a component's bytes into something runnable, compiling each only once.
//!
//! The cache holds, by the hash of those bytes, the native code, what `describe` returned, and the bytes themselves, which
//! let a job finish on its own version of a role after the file has changed.

use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::OnceCell;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine};

use super::bindings::{Role as World, RolePre};
use super::instance::{Conditions, Guest, Linked};
use super::meter::Ticker;
use super::{Description, Imports, Outcome, Task};
use crate::config::{Home, Limits, replace_file};
use crate::error::{Code, Error, Result};
use crate::text;

const WIT_PACKAGE: &str = "glm:crew/";
const WIT_VERSION: &str = "1.0.0";

pub struct Compiler {
    cache: PathBuf,
    /// Made on first use: listing tools from a warm cache needs no engine.
    runtime: OnceLock<Result<Runtime>>,
    in_use: Mutex<HashMap<String, Weak<Compiled>>>,
}

struct Runtime {
    linker: Linker<Guest>,
    ticker: Arc<Ticker>,
    /// Native code is good only for the engine that made it, so its files are named after that.
    native_extension: String,
}

/// A component, known by its hash.
pub struct Compiled {
    pub hash: String,
    compiler: Arc<Compiler>,
    /// Kept only until the native code is loaded.
    bytes: Mutex<Option<Arc<dyn AsRef<[u8]> + Send + Sync>>>,
    linked: OnceCell<Linked>,
}

impl Compiler {
    pub fn new(home: &Home) -> Arc<Self> {
        Arc::new(Self {
            cache: home.cache.join("roles"),
            runtime: OnceLock::new(),
            in_use: Mutex::default(),
        })
    }

    /// Takes in a component without compiling it yet.
    pub fn adopt(
        self: &Arc<Self>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Arc<Compiled>> {
        let refusal = match bytes.as_ref() {
            [] => "the file is empty. Copy it again",
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
                "it is a core module, not a component. Build it with `cargo component build`, or link it with \
                 wasm-component-ld as `glm-crew role new` sets up"
            }
            [0, b'a', b's', b'm', ..] => {
                let compiled = self.by_hash(&text::sha256(bytes.as_ref()));
                if !compiled.linked.initialized() {
                    *compiled
                        .bytes
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(bytes));
                }
                return Ok(compiled);
            }
            _ => "it is not WebAssembly. Use the .wasm file that the role's build writes",
        };
        Err(Code::RoleFailed.error(refusal))
    }

    /// A component that was taken in before, perhaps by another process.
    pub fn by_hash(self: &Arc<Self>, hash: &str) -> Arc<Compiled> {
        let mut in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.get(hash).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (hash, compiler) = (hash.to_owned(), self.clone());
            let compiled = Arc::new(Compiled {
                hash,
                compiler,
                bytes: Mutex::default(),
                linked: OnceCell::new(),
            });
            in_use.retain(|_, known| known.strong_count() > 0);
            in_use.insert(compiled.hash.clone(), Arc::downgrade(&compiled));
            compiled
        })
    }

    /// Removes what was cached over `age` ago. A role that is still in use is compiled again.
    pub fn prune(&self, age: Duration) {
        let is_old = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|since| since > age))
        };
        for entry in fs::read_dir(&self.cache)
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_old)
        {
            let _ = fs::remove_file(entry.path());
        }
    }

    fn runtime(&self) -> Result<&Runtime> {
        let start = || -> wasmtime::Result<Runtime> {
            let engine = Engine::new(
                Config::new()
                    .epoch_interruption(true)
                    .generate_address_map(false),
            )?;
            let mut linker = Linker::new(&engine);
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
            World::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
            let mut engine_hash = DefaultHasher::new();
            engine
                .precompile_compatibility_hash()
                .hash(&mut engine_hash);
            let native_extension = format!("{:x}.cwasm", engine_hash.finish());
            Ok(Runtime {
                linker,
                ticker: Arc::new(Ticker::start(engine)?),
                native_extension,
            })
        };
        let started = self
            .runtime
            .get_or_init(|| start().map_err(|error| Code::Internal.error(format!("{error:#}"))));
        started.as_ref().map_err(Error::clone)
    }
}

impl Compiled {
    /// What `describe` returned when this component was first seen.
    pub fn remembered_description(&self) -> Option<Description> {
        serde_json::from_slice(&fs::read(self.cached("json")).ok()?).ok()
    }

    pub async fn describe(self: &Arc<Self>, limits: Limits) -> Result<Description> {
        if let Some(description) = self.remembered_description() {
            return Ok(description);
        }
        let told = self.linked().await?.describe(limits).await?;
        let bounded = |text: &str, bytes| text::head(&text::one_line(text), bytes);
        let description = Description {
            name: bounded(&told.name, 64),
            description: bounded(&told.description, super::name::LONGEST_DESCRIPTION),
            version: bounded(&told.version, 32),
            kind: told.kind,
        };
        self.remember("json", &serde_json::to_vec(&description)?);
        Ok(description)
    }

    pub async fn run(
        self: &Arc<Self>,
        task: &Task,
        imports: Arc<dyn Imports>,
        conditions: Conditions,
    ) -> Result<Outcome> {
        self.linked().await?.run(task, imports, conditions).await
    }

    /// The interfaces that the component imports.
    pub async fn imports(self: &Arc<Self>) -> Result<Vec<String>> {
        Ok(import_names(
            self.linked().await?.pre.instance_pre().component(),
        ))
    }

    /// Makes sure that another process can load this component by its hash, even if the cache has been emptied.
    pub async fn pin(self: &Arc<Self>) -> Result<()> {
        let component = self.linked().await?.pre.instance_pre().component();
        let native = &self.compiler.runtime()?.native_extension;
        if !self.cached(native).exists() {
            self.remember_native(native, component);
        }
        Ok(())
    }

    async fn linked(self: &Arc<Self>) -> Result<&Linked> {
        let link = || async {
            let this = self.clone();
            tokio::task::spawn_blocking(move || this.link()).await?
        };
        self.linked.get_or_try_init(link).await
    }

    fn link(&self) -> Result<Linked> {
        let runtime = self.compiler.runtime()?;
        let component = self.load_or_compile(runtime.linker.engine(), &runtime.native_extension)?;
        let pre = runtime.linker.instantiate_pre(&component).and_then(RolePre::new).map_err(|error| {
            let other_version = |name: &String| name.starts_with(WIT_PACKAGE) && !name.ends_with(WIT_VERSION);
            let cause = import_names(&component).into_iter().find(other_version).map_or_else(
                || format!("it does not fit the role interface: {}", text::head(&format!("{error:#}"), 400)),
                |name| format!("it was built for another version of the interface: it imports {name}"),
            );
            Code::RoleFailed.error(format!("{cause}. Build it against glm:crew@{WIT_VERSION}"))
        })?;
        *self.bytes.lock().unwrap_or_else(PoisonError::into_inner) = None;
        Ok(Linked {
            pre,
            ticker: runtime.ticker.clone(),
        })
    }

    fn load_or_compile(&self, engine: &Engine, native: &str) -> Result<Component> {
        // SAFETY: only `remember` writes this file, whole or not at all, in a folder that no role, tool or command can
        // reach.
        if let Ok(component) = unsafe { Component::deserialize_file(engine, self.cached(native)) } {
            return Ok(component);
        }
        let held = self
            .bytes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let bytes = match held {
            Some(bytes) => bytes,
            None => Arc::new(fs::read(self.cached("wasm")).map_err(|_| {
                Code::RoleNotFound
                    .error("this version of the role is no longer in the cache. Start a new job")
            })?),
        };
        let bytes = (*bytes).as_ref();
        let component = Component::from_binary(engine, bytes).map_err(|error| {
            let cause = text::head(&error.root_cause().to_string(), 300);
            Code::RoleFailed.error(format!(
                "it is damaged or only half copied ({cause}). Copy it again"
            ))
        })?;
        self.remember("wasm", bytes);
        self.remember_native(native, &component);
        Ok(component)
    }

    fn remember_native(&self, extension: &str, component: &Component) {
        if let Ok(code) = component.serialize() {
            self.remember(extension, &code);
        }
    }

    fn cached(&self, extension: &str) -> PathBuf {
        self.compiler
            .cache
            .join(format!("{}.{extension}", self.hash))
    }

    /// A cache that cannot be written costs time, not the call.
    fn remember(&self, extension: &str, content: &[u8]) {
        if let Err(error) = replace_file(&self.cached(extension), content) {
            tracing::warn!("{error}");
        }
    }
}

fn import_names(component: &Component) -> Vec<String> {
    let kind = component.component_type();
    kind.imports(component.engine())
        .map(|(name, _)| name)
        .filter(|name| name.contains(':'))
        .map(str::to_owned)
        .collect()
}
