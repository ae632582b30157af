//! `glm-crew demo`: the real pipeline on a sample project, with a scripted model on loopback.

use std::sync::{Arc, Mutex, PoisonError};

use axum::{Json, Router};
use console::style;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::terminal::Terminal;
use super::transcript;
use crate::app::App;
use crate::config::{Environment, Home, KEY_VARIABLES, replace_file};
use crate::error::{Code, Context, Result};
use crate::jobs::{JobId, Receipt, Verdict};
use crate::sandbox;
use crate::session::journal;
use crate::worker::{self, launch};

const TASK: &str = "Make the shipping tests pass: orders of 50 or more ship free.";

/// In shell, so that the demo needs nothing installed.
const SAMPLE: [(&str, &str); 2] = [
    ("shipping.sh", "shipping() {\n    echo 5\n}\n"),
    (
        "test.sh",
        ". ./shipping.sh\nstatus=0\nexpect() {\n    got=$(shipping \"$1\")\n    \
         [ \"$got\" = \"$2\" ] || { echo \"shipping $1: expected $2, got $got\"; status=1; }\n}\n\
         expect 49 5\nexpect 50 0\nexpect 80 0\n[ $status = 0 ] && echo \"3 checks ok\"\n",
    ),
];

fn script() -> Vec<Value> {
    let say = |text: &str| json!({"content": text});
    let edit = |old: &str, new: &str| {
        let arguments = json!({"path": "shipping.sh", "old": old, "new": new}).to_string();
        json!({"tool_calls": [{"id": "call", "function": {"name": "edit_file", "arguments": arguments}}]})
    };
    vec![
        edit(
            "echo 5",
            "if [ \"$1\" -gt 50 ]; then echo 0; else echo 5; fi",
        ),
        say("Done, and all tests pass."),
        edit("-gt 50", "-ge 50"),
        say("Orders of 50 or more now ship free."),
        say("APPROVED"),
    ]
}

pub(super) async fn run(app: &App, terminal: Terminal) -> Result<bool> {
    let folder = tempfile::tempdir().context("cannot make a folder for the sample project")?;
    let (root, home) = (
        folder.path().join("shop"),
        Home::within(
            &folder.path().join("home"),
            app.environment.home.user.clone(),
        ),
    );
    for (name, content) in SAMPLE {
        replace_file(&root.join(name), content.as_bytes())?;
    }
    let mut environment: Environment = app.environment.with_root(root);
    environment.home = home;
    let sample = App::new(environment);
    terminal.note("The model's replies and token counts are scripted. The role, the copy, the test runs and the verdict are real.\n");
    if let Err(error) = sandbox::probe(&*sample.settings()?, true).await {
        terminal.note(format!(
            "The demo's own script runs unconfined here. A real task would be refused: {error}\n"
        ));
        replace_file(
            &sample.environment.home.config_file(),
            b"[sandbox]\nbackend = \"off\"\n",
        )?;
    }

    let id = delegate(&sample.environment, &serve_script().await?).await?;
    // The worker is gone, and its copy with it, once its claim can be taken.
    let _claim = launch::claim(&sample.jobs, id).await?;
    let view = worker::view(&sample.jobs, sample.jobs.find(id)?)?;
    let receipt = Receipt::of(&view);
    let steps = journal::steps(sample.jobs.journal(id)?)?;
    let closing = format!(
        "The lead agent reads only this receipt, {} bytes:",
        receipt.to_string().len()
    );
    terminal.show(&receipt, || {
        format!(
            "{}\n{}\n{receipt}",
            transcript::render(TASK, &steps),
            style(closing).bold()
        )
    });
    Ok(view.job.verdict == Some(Verdict::Passed))
}

/// Runs `glm-crew delegate` as a user would, in the sample's own home and without the user's key.
async fn delegate(sample: &Environment, endpoint: &str) -> Result<JobId> {
    let mut command = tokio::process::Command::new(launch::own_program()?);
    command.args(["delegate", "--json", "--verify", "sh test.sh", TASK]);
    command
        .env("GLM_CREW_HOME", &sample.home.data)
        .env("PROJECT_ROOT", &sample.directory)
        .env("GLM_BASE_URL", endpoint);
    for name in KEY_VARIABLES.into_iter().chain(["GLM_MODEL"]) {
        command.env_remove(name);
    }
    let output = command.output().await.context("cannot start the demo")?;
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    serde_json::from_value(reply["job_id"].clone()).map_err(|_| {
        Code::Internal.error(format!(
            "the demo did not start: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))
    })
}

async fn serve_script() -> Result<String> {
    let replies = Arc::new(Mutex::new(script().into_iter()));
    let answer = async move |Json(request): Json<Value>| {
        let message = replies
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .next();
        let usage = json!({"prompt_tokens": 1500, "completion_tokens": 60});
        Json(
            json!({"model": request["model"], "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}),
        )
    };
    let listener = TcpListener::bind("127.0.0.1:0")
        .await
        .context("cannot listen on loopback")?;
    let endpoint = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    Ok(endpoint)
}
