//! The host's side of one running role: what it is granted, and the limits that it is held to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::StdRng;
use wasmtime::component::ResourceTable;
use wasmtime::{ResourceLimiter, Trap};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::clocks::{CountingClock, StoppedClock};
use crate::imports::{Answer, Import, Imports};
use crate::meter::Meter;
use base::config::Limits;
use base::error::{Cause, Code, Error, Result};
use base::text;

const MOST_TABLE_ELEMENTS: usize = 1_000_000;
const MOST_WASI_HANDLES: usize = 1000;

/// All that a role can observe besides its imports. A job keeps them the same on every run, so
/// that replay matches.
#[derive(Clone, Copy, Default)]
pub struct Conditions {
    pub limits: Limits,
    /// The time on the role's clock, which stands still.
    pub clock: Duration,
    pub seed: u64,
}

pub(super) struct Guest {
    imports: Arc<dyn Imports>,
    pub meter: Arc<Meter>,
    limits: Limits,
    calls: u32,
    memory: usize,
    table_elements: usize,
    wasi: WasiCtx,
    handles: ResourceTable,
    stderr: MemoryOutputPipe,
    pub panic_message: Option<String>,
    pub last_failure: Option<Code>,
    /// The cause of the latest failure with each code. A role hands back only the code.
    pub causes: HashMap<Code, Option<Cause>>,
}

impl Guest {
    pub fn new(conditions: Conditions, imports: Arc<dyn Imports>, meter: Arc<Meter>) -> Self {
        let Conditions {
            limits,
            clock,
            seed,
        } = conditions;
        let stderr = MemoryOutputPipe::new(1 << 20);
        let wasi = WasiCtx::builder()
            .stderr(stderr.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .wall_clock(StoppedClock(clock))
            .monotonic_clock(CountingClock::default())
            .secure_random(StdRng::seed_from_u64(seed))
            .insecure_random(StdRng::seed_from_u64(!seed))
            .insecure_random_seed(seed.into())
            .max_random_size(1 << 20)
            .build();
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MOST_WASI_HANDLES);
        Self {
            imports,
            meter,
            limits,
            calls: 0,
            memory: 0,
            table_elements: 0,
            wasi,
            handles,
            stderr,
            panic_message: None,
            last_failure: None,
            causes: HashMap::new(),
        }
    }

    pub async fn call_host(&mut self, import: Import) -> Result<Answer> {
        self.calls += 1;
        if self.calls > self.limits.import_calls {
            let did = format!("called the host over {} times", self.limits.import_calls);
            return Err(over_limit(&did, "import_calls"));
        }
        self.meter.pause();
        // Answers that are ready at once would otherwise let a role keep its thread for good.
        tokio::task::coop::consume_budget().await;
        let answer = self.imports.answer(import).await;
        self.meter.resume();
        answer
    }

    /// The error for a run that trapped.
    pub fn explain(&self, trap: wasmtime::Error) -> Error {
        if let Some(error) = trap.downcast_ref::<Error>() {
            return error.clone();
        }
        let stderr = self.stderr.contents();
        let printed = text::tail(String::from_utf8_lossy(&stderr).trim(), 1500);
        let detail = if let Some(message) = &self.panic_message {
            message.clone()
        } else if !printed.is_empty() {
            printed
        } else if let Some(trap) = trap.downcast_ref::<Trap>() {
            trap.to_string()
        } else {
            trap.root_cause().to_string()
        };
        Code::RoleFailed.error(format!(
            "the role crashed: {detail}. Fix it, or remove its file"
        ))
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi,
            table: &mut self.handles,
        }
    }
}

/// The limits are on the sums over all memories and tables, of which a component may have many.
impl ResourceLimiter for Guest {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(desired - current);
        if self.memory > (self.limits.memory_mib as usize) << 20 {
            let did = format!("asked for over {} MiB", self.limits.memory_mib);
            return Err(over_limit(&did, "memory_mib").into());
        }
        Ok(true)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        Ok(self.table_elements <= MOST_TABLE_ELEMENTS)
    }

    fn memories(&self) -> usize {
        16
    }
}

pub(super) fn over_limit(did: &str, setting: &str) -> Error {
    Code::BudgetExceeded.error(format!(
        "the role {did}. If it needs that, raise `[limits] {setting}`"
    ))
}
