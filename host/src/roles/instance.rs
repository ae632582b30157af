//! One run of a component, in a fresh store with nothing granted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::future::BoxFuture;
use rand::SeedableRng;
use rand::rngs::StdRng;
use wasmtime::component::ResourceTable;
use wasmtime::{ResourceLimiter, Store, Trap};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use super::bindings::{Role as Instance, RolePre};
use super::meter::{Meter, Ticker};
use super::{Answer, Description, Import, Imports, Outcome, Task};
use crate::config::Limits;
use crate::error::{Code, Error, Result};
use crate::text;

/// What a role may hand to the host in one call or result.
const LARGEST_TRANSFER: usize = 32 << 20;
const MOST_TABLE_ELEMENTS: usize = 1_000_000;
const MOST_WASI_HANDLES: usize = 1000;

/// All that a role can observe besides its imports. A job keeps them the same on every run, so that replay matches.
#[derive(Clone, Copy, Default)]
pub struct Conditions {
    pub limits: Limits,
    /// The time on the role's clock, which stands still.
    pub clock: Duration,
    pub seed: u64,
}

/// A component that is compiled and linked.
pub(super) struct Linked {
    pub pre: RolePre<Guest>,
    pub ticker: Arc<Ticker>,
}

impl Linked {
    pub async fn describe(&self, limits: Limits) -> Result<Description> {
        let conditions = Conditions {
            limits,
            ..Conditions::default()
        };
        self.call(conditions, Arc::new(NoImports), async |instance, store| {
            instance.call_describe(store).await
        })
        .await
    }

    pub async fn run(
        &self,
        task: &Task,
        imports: Arc<dyn Imports>,
        conditions: Conditions,
    ) -> Result<Outcome> {
        self.call(conditions, imports, async |instance, store| {
            Ok(instance
                .call_run(&mut *store, task)
                .await?
                .map_err(|failure| store.data().error_of(failure)))
        })
        .await?
    }

    async fn call<T>(
        &self,
        conditions: Conditions,
        imports: Arc<dyn Imports>,
        export: impl AsyncFnOnce(Instance, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let meter = Arc::new(Meter::default());
        let mut store = Store::new(
            self.pre.engine(),
            Guest::new(conditions, imports, meter.clone()),
        );
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(LARGEST_TRANSFER);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| Ok(store.data().meter.on_tick()));
        let _ticking = self.ticker.lease();
        let limit = conditions.limits.cpu_seconds.0;
        let call =
            async { export(self.pre.instantiate_async(&mut store).await?, &mut store).await };
        match meter.bound(limit, call).await {
            Some(Ok(value)) => Ok(value),
            Some(Err(trap)) => Err(store.data().explain(trap)),
            None => Err(over_limit(
                format!("ran for over {} s of its own", limit.as_secs_f64()),
                "cpu_seconds",
            )),
        }
    }
}

fn over_limit(did: String, setting: &str) -> Error {
    Code::BudgetExceeded.error(format!(
        "the role {did}. If it needs that, raise `[limits] {setting}`"
    ))
}

/// The host's side of one store.
pub(super) struct Guest {
    imports: Arc<dyn Imports>,
    meter: Arc<Meter>,
    limits: Limits,
    calls: u32,
    memory: usize,
    table_elements: usize,
    wasi: WasiCtx,
    handles: ResourceTable,
    stderr: MemoryOutputPipe,
    pub panic_message: Option<String>,
    pub last_failure: Option<Code>,
}

impl Guest {
    fn new(
        Conditions {
            limits,
            clock,
            seed,
        }: Conditions,
        imports: Arc<dyn Imports>,
        meter: Arc<Meter>,
    ) -> Self {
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
        }
    }

    pub async fn call_host(&mut self, import: Import) -> Result<Answer> {
        self.calls += 1;
        if self.calls > self.limits.import_calls {
            return Err(over_limit(
                format!("called the host over {} times", self.limits.import_calls),
                "import_calls",
            ));
        }
        self.meter.pause();
        // Answers that are ready at once would otherwise let a role keep its thread for good.
        tokio::task::coop::consume_budget().await;
        let answer = self.imports.answer(import).await;
        self.meter.resume();
        answer
    }

    fn explain(&self, trap: wasmtime::Error) -> Error {
        if let Some(error) = trap.downcast_ref::<Error>() {
            return error.clone();
        }
        let cause = trap
            .downcast_ref::<Trap>()
            .map_or_else(|| trap.root_cause().to_string(), Trap::to_string);
        let printed = text::tail(
            String::from_utf8_lossy(&self.stderr.contents()).trim(),
            1500,
        );
        let detail = self
            .panic_message
            .clone()
            .or(Some(printed).filter(|printed| !printed.is_empty()))
            .unwrap_or(cause);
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

/// Sums over all memories and tables, of which a component may have many.
impl ResourceLimiter for Guest {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(desired - current);
        if self.memory > (self.limits.memory_mib as usize) << 20 {
            return Err(over_limit(
                format!("asked for over {} MiB", self.limits.memory_mib),
                "memory_mib",
            )
            .into());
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

struct NoImports;

impl Imports for NoImports {
    fn answer(&self, _: Import) -> BoxFuture<'_, Result<Answer>> {
        Box::pin(async {
            Err(Code::RoleFailed.error("`describe` called the host, which only `run` may do"))
        })
    }
}

struct StoppedClock(Duration);

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

/// Advances a millisecond each time it is read.
#[derive(Default)]
struct CountingClock(AtomicU64);

impl HostMonotonicClock for CountingClock {
    fn resolution(&self) -> u64 {
        1_000_000
    }

    fn now(&self) -> u64 {
        self.0.fetch_add(self.resolution(), Ordering::Relaxed)
    }
}
