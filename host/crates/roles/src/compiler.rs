//! Turns a component's bytes into something runnable, compiling each only once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use wasmtime::component::Component;

use crate::cache::Cache;
use crate::guest::Conditions;
use crate::instance::Linked;
use crate::name::LONGEST_DESCRIPTION;
use crate::original::{self, Bytes, Original};
use crate::pinned::PinnedRoles;
use crate::runtime::{Runtime, import_names};
use crate::{Description, Imports, Outcome, Task};
use base::config::{Home, Limits};
use base::error::{Code, Error, Result};
use base::{Lock, text};

pub struct Compiler {
    home: Home,
    cache: Cache,
    pinned: PinnedRoles,
    /// This is made on first use, since listing tools from a warm cache needs no engine.
    runtime: OnceLock<Result<Runtime>>,
    in_use: Mutex<HashMap<String, Weak<Compiled>>>,
}

/// A component, known by its hash.
pub struct Compiled {
    pub hash: String,
    compiler: Arc<Compiler>,
    /// This is `None` if the component came by its hash alone.
    original: Mutex<Option<Original>>,
    linked: OnceCell<Linked>,
}

impl Compiler {
    pub fn new(home: &Home) -> Arc<Self> {
        Arc::new(Self {
            home: home.clone(),
            cache: Cache::new(home),
            pinned: PinnedRoles::new(home),
            runtime: OnceLock::new(),
            in_use: Mutex::default(),
        })
    }

    /// Takes in a component without compiling it yet.
    pub fn adopt(self: &Arc<Self>, bytes: impl Into<Cow<'static, [u8]>>) -> Result<Arc<Compiled>> {
        let bytes = bytes.into();
        check_header(&bytes)?;
        Ok(self.adopt_hashed(&text::sha256(&bytes), bytes))
    }

    pub(super) fn adopt_hashed(
        self: &Arc<Self>,
        hash: &str,
        bytes: Cow<'static, [u8]>,
    ) -> Arc<Compiled> {
        let compiled = self.by_hash(hash);
        *compiled.original.lock() = Some(Original::InMemory(Arc::new(bytes)));
        compiled.free_bytes();
        compiled
    }

    /// A component that was taken in before, perhaps by another process.
    pub fn by_hash(self: &Arc<Self>, hash: &str) -> Arc<Compiled> {
        let mut in_use = self.in_use.lock();
        if let Some(compiled) = in_use.get(hash).and_then(Weak::upgrade) {
            return compiled;
        }
        let compiled = Arc::new(Compiled {
            hash: hash.to_owned(),
            compiler: self.clone(),
            original: Mutex::default(),
            linked: OnceCell::new(),
        });
        in_use.retain(|_, known| known.strong_count() > 0);
        in_use.insert(hash.to_owned(), Arc::downgrade(&compiled));
        compiled
    }

    /// Puts a durable copy of each component in the data folder. Hold the lock until the job that
    /// names them is stored.
    pub fn pin(self: &Arc<Self>, hashes: &[String]) -> Result<Lock> {
        let lock = self.pinned.lock()?;
        for hash in hashes {
            self.pin_one(hash)?;
        }
        Ok(lock)
    }

    /// Removes every copy but those that `needed` names.
    pub fn unpin_unneeded(&self, needed: impl FnOnce() -> Result<Vec<String>>) -> Result<()> {
        let _alone = self.pinned.lock()?;
        self.pinned.retain(&needed()?)
    }

    fn pin_one(self: &Arc<Self>, hash: &str) -> Result<()> {
        if self.pinned.path(hash).exists() {
            return Ok(());
        }
        self.pinned.write(hash, &self.by_hash(hash).bytes()?)
    }

    /// Removes what was cached over `age` ago. A role that is still in use is compiled again.
    pub fn prune(&self, age: Duration) {
        self.cache.remove_older_than(age);
    }

    fn runtime(&self) -> Result<&Runtime> {
        let started = self.runtime.get_or_init(|| {
            Runtime::start().map_err(|error| Code::Internal.error(format!("{error:#}")))
        });
        started.as_ref().map_err(Error::clone)
    }
}

impl Compiled {
    /// What `describe` returned when this component was first seen.
    pub(super) fn remembered_description(&self) -> Option<Description> {
        let json = fs::read(self.cache().path(&self.hash, "json")).ok()?;
        serde_json::from_slice(&json).ok()
    }

    pub async fn describe(self: &Arc<Self>, limits: Limits) -> Result<Description> {
        if let Some(description) = self.remembered_description() {
            return Ok(description);
        }
        let told = self.linked().await?.describe(limits).await?;
        let bounded = |text: &str, bytes| text::head(&text::one_line(text), bytes);
        let description = Description {
            name: bounded(&told.name, 64),
            description: bounded(&told.description, LONGEST_DESCRIPTION),
            version: bounded(&told.version, 32),
            kind: told.kind,
        };
        let json = serde_json::to_vec(&description)?;
        self.cache().write(&self.hash, "json", &json);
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
        Ok(import_names(self.component().await?))
    }

    /// Whether the component can take notes from its caller.
    pub async fn hears(self: &Arc<Self>) -> Result<bool> {
        let imports = self.imports().await?;
        Ok(imports
            .iter()
            .any(|name| name.starts_with("glm:crew/caller@")))
    }

    /// Compiles the component, and sees that the cache has its native code, so that a worker need
    /// not compile it again.
    pub async fn prepare(self: &Arc<Self>) -> Result<()> {
        let component = self.component().await?;
        let runtime = self.compiler.runtime()?;
        let native = self.cache().path(&self.hash, &runtime.native_extension);
        if !native.exists() {
            self.cache_native_code(runtime, component);
        }
        Ok(())
    }

    async fn component(self: &Arc<Self>) -> Result<&Component> {
        Ok(self.linked().await?.pre.instance_pre().component())
    }

    async fn linked(self: &Arc<Self>) -> Result<&Linked> {
        let link = || async {
            let this = self.clone();
            spawn_blocking(move || this.link()).await?
        };
        self.linked.get_or_try_init(link).await
    }

    fn link(&self) -> Result<Linked> {
        let runtime = self.compiler.runtime()?;
        let linked = runtime.link(&self.load_or_compile(runtime)?)?;
        self.free_bytes();
        Ok(linked)
    }

    fn load_or_compile(&self, runtime: &Runtime) -> Result<Component> {
        let native = self.cache().path(&self.hash, &runtime.native_extension);
        // SAFETY: only `cache_native_code` writes this file, whole or not at all, in a folder that
        // no role, tool or command can reach.
        if let Ok(component) = unsafe { Component::deserialize_file(runtime.engine(), native) } {
            return Ok(component);
        }
        let bytes = self.bytes()?;
        let component = runtime.compile(&bytes)?;
        self.cache().write(&self.hash, "wasm", &bytes);
        self.cache_native_code(runtime, &component);
        Ok(component)
    }

    fn bytes(&self) -> Result<Bytes> {
        let held = self.original.lock().clone();
        if let Some(bytes) = held.and_then(|original| original.read(&self.hash)) {
            return Ok(bytes);
        }
        let copies = [
            self.compiler.pinned.path(&self.hash),
            self.cache().path(&self.hash, "wasm"),
        ];
        original::find(&self.hash, &copies, &self.compiler.home).ok_or_else(|| {
            Code::RoleNotFound.error("no copy is left of this version of the role. Start a new job")
        })
    }

    /// A component can be tens of megabytes, which a server need not hold once the cache has it.
    fn free_bytes(&self) {
        if let Some(original) = &mut *self.original.lock() {
            original.move_out_of_memory(&self.cache().path(&self.hash, "wasm"));
        }
    }

    fn cache_native_code(&self, runtime: &Runtime, component: &Component) {
        if let Ok(code) = component.serialize() {
            let extension = &runtime.native_extension;
            self.cache().write(&self.hash, extension, &code);
        }
    }

    fn cache(&self) -> &Cache {
        &self.compiler.cache
    }
}

fn check_header(bytes: &[u8]) -> Result<()> {
    let refusal = match bytes {
        [] => "the file is empty. Copy it again",
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            "it is a core module, not a component. Build it with `cargo component build`, or link \
             it with wasm-component-ld as `glm-crew role new` sets up"
        }
        [0, b'a', b's', b'm', ..] => return Ok(()),
        _ => "it is not WebAssembly. Use the .wasm file that the role's build writes",
    };
    Err(Code::RoleFailed.error(refusal))
}
