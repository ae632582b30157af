//! The rows of toolset `workspace`, and the adapter that adds its import, action log and envelope
//! to each call.

use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use tokio::task::spawn_blocking;

use crate::reply::Reply;
use crate::scope::{LookUp, Scope};
use crate::{asking, commands, files, git, http, import, log, memory, schedule, search, sql};
use base::error::Result;
use tooling::arguments::{Arguments, Schema};
use tooling::{Call, Definition, Output, Tool, invoke};

pub fn tools(look_up: LookUp) -> Vec<Tool> {
    let rows = [
        row::<files::Read>,
        row::<files::Create>,
        row::<files::EditFile>,
        row::<files::Delete>,
        row::<files::RollBack>,
        row::<search::List>,
        row::<search::Grep>,
        row::<memory::Save>,
        row::<memory::Get>,
        row::<memory::List>,
        row::<memory::Delete>,
        row::<log::List>,
        row::<schedule::Manage>,
        row::<commands::RunCode>,
        row::<commands::RunCommand>,
        row::<git::Status>,
        row::<git::Commit>,
        row::<git::Log>,
        row::<git::Diff>,
        row::<sql::Query>,
        row::<http::Request>,
        row::<asking::Search>,
        row::<asking::Command>,
        row::<asking::Bypass>,
        row::<asking::AnalyzeImage>,
    ];
    rows.iter().map(|row| row(look_up)).collect()
}

fn row<T: Definition<Scope, Reply>>(look_up: LookUp) -> Tool {
    let adapter = Adapter {
        name: T::NAME,
        look_up,
        run: |schema, scope, given| {
            Box::pin(async move { invoke(&schema, given, |tool: T| tool.run(scope)).await })
        },
    };
    Tool::of::<T, _, _, _>(move |schema, call, given| adapter.answer(schema, call, given))
}

/// It is not generic, so that what surrounds a call is compiled once and not for each tool.
#[derive(Clone, Copy)]
struct Adapter {
    name: &'static str,
    look_up: LookUp,
    run: fn(Arc<Schema>, Scope, Arguments) -> BoxFuture<'static, Result<Reply>>,
}

impl Adapter {
    async fn answer(self, schema: Arc<Schema>, call: Call, given: Arguments) -> Output {
        match self.run_and_log(schema, call, given).await {
            Ok(output) => output,
            Err(error) => Output {
                is_error: true,
                ..Output::new([Reply::from(error).render()])
            },
        }
    }

    async fn run_and_log(
        self,
        schema: Arc<Schema>,
        call: Call,
        given: Arguments,
    ) -> Result<Output> {
        let started = Instant::now();
        let scope = Scope {
            settings: call.app.settings()?,
            call,
            look_up: self.look_up,
        };
        let import_note = scope
            .blocking(|scope| Ok(import::on_first_use(&scope.settings, scope.db())))
            .await?;
        let outcome = (self.run)(schema, scope.clone(), given.clone()).await;
        let mut reply = outcome.unwrap_or_else(Reply::from);
        let output = spawn_blocking(move || {
            if let Err(error) = log::record(&scope, self.name, &given, started.elapsed(), &reply) {
                // The call has had its effect, so its result must get through.
                tracing::warn!("{} is missing from the action log: {error}", self.name);
            }
            if let Some(note) = import_note {
                reply = reply.noting(&note);
            }
            Output {
                is_error: !reply.success,
                ..Output::new([scope.settings.redact(&reply.render())])
            }
        });
        Ok(output.await?)
    }
}
