//! Loads each role file once, and again when it changes.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::Description;
use crate::built_in::BUILT_IN;
use crate::compiler::{Compiled, Compiler};
use crate::name::{self, Format};
use crate::prompt_file::{self, PromptFile};
use crate::scope::{Candidate, Source};
use base::config::{self, Limits, Stamp};
use base::error::{Code, Result};

/// A listing does not wait for the first compile of a component larger than this.
const QUICK_TO_COMPILE: usize = 1 << 20;
/// Nor does it wait longer than this for a small one, whose `describe` may never return.
const QUICK_TO_DESCRIBE: Duration = Duration::from_secs(2);

/// A folder of a hundred roles would otherwise start as many threads, each with memory of its own.
static READERS: Semaphore = Semaphore::const_new(2);

pub(super) struct Loader {
    compiler: Arc<Compiler>,
    slots: Mutex<HashMap<Source, Slot>>,
    /// This signals the end of each load that a listing did not wait for.
    slow_load_ended: watch::Sender<()>,
}

#[derive(Clone)]
pub(super) enum Loaded {
    Component(Arc<Compiled>, Description),
    Prompt(Arc<PromptFile>),
}

/// The load of one version of a file.
#[derive(Clone)]
pub(super) struct Slot {
    /// The limits are part of it, so that raising one gives a refused file another try.
    stamp: Option<(Stamp, Limits)>,
    load: Shared<BoxFuture<'static, Result<Loaded>>>,
    /// This turns true when `load` sets out on a long compile.
    is_slow: watch::Receiver<bool>,
    /// The latest earlier version that loaded, which serves while this one does not.
    pub last_good: Option<Loaded>,
}

impl Loader {
    pub fn new(compiler: Arc<Compiler>) -> Self {
        Self {
            compiler,
            slots: Mutex::default(),
            slow_load_ended: watch::Sender::default(),
        }
    }

    pub fn slow_loads(&self) -> watch::Receiver<()> {
        self.slow_load_ended.subscribe()
    }

    /// Forgets the files that are not among `candidates`.
    pub fn retain(&self, candidates: &[Candidate]) {
        let present: HashSet<&Source> = candidates.iter().map(|found| &found.source).collect();
        let mut slots = self.slots.lock();
        slots.retain(|source, _| present.contains(source));
    }

    /// The slot for the candidate as it is now. Its load starts if the file is new or has changed.
    pub fn slot(&self, candidate: &Candidate, limits: Limits) -> Slot {
        let stamp = match &candidate.source {
            Source::File(path) => Stamp::of(path).map(|stamp| (stamp, limits)),
            Source::BuiltIn(_) => None,
        };
        let mut slots = self.slots.lock();
        let last_good = match slots.get(&candidate.source) {
            Some(slot) if slot.stamp == stamp => return slot.clone(),
            Some(outdated) => outdated.latest_good(),
            None => None,
        };
        let (went_slow, is_slow) = watch::channel(false);
        let loading = load(
            self.compiler.clone(),
            candidate.source.clone(),
            candidate.name.clone(),
            limits,
            went_slow,
        );
        let slot = Slot {
            stamp,
            load: loading.boxed().shared(),
            is_slow,
            last_good,
        };
        tokio::spawn(drive(slot.clone(), self.slow_load_ended.clone()));
        slots.insert(candidate.source.clone(), slot.clone());
        slot
    }
}

impl Slot {
    pub async fn loaded(&self) -> Result<Loaded> {
        self.load.clone().await
    }

    /// Like [`Self::loaded`], but gives `None` as soon as the load turns out to be slow.
    pub async fn loaded_unless_slow(&self) -> Option<Result<Loaded>> {
        let mut is_slow = self.is_slow.clone();
        tokio::select! {
            biased;
            loaded = self.loaded() => Some(loaded),
            Ok(_) = is_slow.wait_for(|is_slow| *is_slow) => None,
        }
    }

    fn latest_good(&self) -> Option<Loaded> {
        match self.load.peek() {
            Some(Ok(loaded)) => Some(loaded.clone()),
            _ => self.last_good.clone(),
        }
    }
}

/// Takes a load to its end even if nobody waits for it.
async fn drive(slot: Slot, slow_load_ended: watch::Sender<()>) {
    let _ = slot.loaded().await;
    if *slot.is_slow.borrow() {
        slow_load_ended.send_replace(());
    }
}

async fn load(
    compiler: Arc<Compiler>,
    source: Source,
    name: String,
    limits: Limits,
    went_slow: watch::Sender<bool>,
) -> Result<Loaded> {
    let path = match source {
        Source::File(path) => path,
        Source::BuiltIn(index) => {
            let role = &BUILT_IN[index];
            let component = compiler.adopt_hashed(role.hash, role.bytes.into());
            let description = component.describe(limits).await?;
            return Ok(Loaded::Component(component, description));
        }
    };
    name::check_file(&name)?;
    let is_prompt = matches!(name::of_file(&path), Some((_, Format::Prompt)));
    let reader = READERS.acquire().await;
    let bytes = spawn_blocking(move || read(&path, limits)).await??;
    if is_prompt {
        return Ok(Loaded::Prompt(Arc::new(prompt_file::parse(&bytes)?)));
    }
    let is_large = bytes.len() > QUICK_TO_COMPILE;
    let component = spawn_blocking(move || compiler.adopt(bytes)).await??;
    drop(reader);
    if is_large && component.remembered_description().is_none() {
        went_slow.send_replace(true);
    }
    let mut describing = pin!(component.describe(limits));
    let description = match timeout(QUICK_TO_DESCRIBE, &mut describing).await {
        Ok(description) => description?,
        Err(_elapsed) => {
            went_slow.send_replace(true);
            describing.await?
        }
    };
    Ok(Loaded::Component(component.clone(), description))
}

fn read(path: &Path, limits: Limits) -> Result<Vec<u8>> {
    match config::read_file(path, limits.file_mib) {
        Err(error) if error.code == Code::InvalidArgument => {
            let message = format!("{}. The limit is `[limits] file_mib`", error.message);
            Err(Code::RoleFailed.error(message))
        }
        other => other,
    }
}
