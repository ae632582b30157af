//! A fresh instance of a Rust role, inside this process and with a model that answers from memory.

use std::sync::Arc;

use base::config::Home;
use base::error::Result;
use futures::future::BoxFuture;
use model::{self, Message};
use roles::{Answer, Compiler, Conditions, Import, Imports, ModelCall, Reply, Task};

use crate::contender::ANSWER;
use crate::figures::{Figure, Target, median_of, milliseconds};
use crate::support::*;

pub const BACKEND: &[u8] = include_bytes!("../../host/crates/roles/builtin/backend.wasm");

pub fn fresh() {
    let project = Project::new();
    let role = Compiler::new(&Home::within(&project.home, project.user.clone()))
        .adopt(BACKEND)
        .unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let task = Task::new("Say hello".into());
    let run = || {
        runtime
            .block_on(role.run(&task, Arc::new(ImmediateImports), Conditions::default()))
            .unwrap()
    };
    let time = median_of(2001, || {
        milliseconds(|| assert_contains(run().text, ANSWER))
    });
    Figure::new("A fresh role instance: made, run and dropped", "ms", time)
        .print(Target::AtMost(0.2));
}

struct ImmediateImports;

impl Imports for ImmediateImports {
    fn answer(&self, import: Import) -> BoxFuture<'_, Result<Answer>> {
        let answer = match import {
            Import::Model(ModelCall::Chat { .. }) => {
                let message = Message {
                    role: "assistant".into(),
                    content: ANSWER.into(),
                    ..Message::default()
                };
                Reply::Chat(model::Reply {
                    message,
                    ..model::Reply::default()
                })
            }
            Import::Model(ModelCall::InputLimit) => Reply::Number(100_000),
            _ => Reply::DONE,
        };
        Box::pin(async { Ok(Ok(answer)) })
    }
}
