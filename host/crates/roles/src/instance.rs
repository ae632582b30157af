//! One run of a component, in a fresh store with nothing granted.

use std::sync::Arc;

use futures::future::BoxFuture;
use wasmtime::Store;

use crate::bindings::{Role as Instance, RolePre};
use crate::guest::{Conditions, Guest, over_limit};
use crate::imports::{Answer, Import, Imports};
use crate::meter::{Meter, Ticker};
use crate::{Description, Outcome, Task};
use base::config::Limits;
use base::error::{Code, Result};

/// What a role may hand to the host in one call or result.
const LARGEST_TRANSFER: usize = 32 << 20;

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
            let outcome = instance.call_run(&mut *store, task).await?;
            Ok(outcome.map_err(|failure| store.data().error_of(failure)))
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
        let guest = Guest::new(conditions, imports, meter.clone());
        let mut store = Store::new(self.pre.engine(), guest);
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(LARGEST_TRANSFER);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| Ok(store.data().meter.on_tick()));
        let _ticking = self.ticker.lease();
        let limit = conditions.limits.cpu_seconds.0;
        let call = async {
            let instance = self.pre.instantiate_async(&mut store).await?;
            export(instance, &mut store).await
        };
        match meter.bound(limit, call).await {
            Some(Ok(value)) => Ok(value),
            Some(Err(trap)) => Err(store.data().explain(trap)),
            None => {
                let did = format!("ran for over {} s of its own", limit.as_secs_f64());
                Err(over_limit(&did, "cpu_seconds"))
            }
        }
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
