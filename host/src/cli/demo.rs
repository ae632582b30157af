//! `glm-crew demo`: the real pipeline on a sample project, with a scripted model on loopback.

use std::sync::Arc;

use axum::{Json, Router};
use console::style;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::demo_script::{SAMPLE, SETTINGS, TASK, replies};
use super::terminal::Terminal;
use super::transcript;
use crate::app::App;
use crate::config::{Environment, Home, key_variables, replace_file};
use crate::error::{Code, Context, Result};
use crate::jobs::assessment::Grade;
use crate::jobs::{JobId, Receipt};
use crate::sandbox;
use crate::session::journal;
use crate::worker::{self, launch};

pub(super) async fn run(app: &App, terminal: Terminal) -> Result<bool> {
    let folder = tempfile::tempdir().context("cannot make a folder for the sample project")?;
    let root = folder.path().join("shop");
    for (name, content) in SAMPLE {
        replace_file(&root.join(name), content.as_bytes())?;
    }
    let mut environment: Environment = app.environment.with_root(root);
    let user = app.environment.home.user.clone();
    environment.home = Home::within(&folder.path().join("home"), user);
    let sample = App::new(environment);
    terminal.note(
        "The model's replies and token counts are scripted. The roles, the copy, the test runs \
         and the grade are real.\n",
    );
    let mut settings = SETTINGS.to_owned();
    if let Err(error) = sandbox::probe(&*sample.settings()?, true).await {
        terminal.note(format!(
            "The demo's own script runs unconfined here. A real task would be refused: {error}\n"
        ));
        settings += "[sandbox]\nbackend = 'off'\n";
    }
    replace_file(&sample.environment.home.config_file(), settings.as_bytes())?;

    let id = delegate(&sample.environment, &serve_script().await?).await?;
    // The worker is gone, and its copy with it, once its claim can be taken.
    let _claim = launch::claim(&sample.jobs, id).await?;
    let view = worker::view(&sample.jobs, sample.jobs.find(id)?)?;
    let receipt = Receipt::of(&view);
    let steps = journal::steps(sample.jobs.journal(id)?)?;
    let outline = view.job.require_evidence()?.outline();
    let closing = format!(
        "evidence {outline}\n\nThe lead agent reads only this receipt, {} bytes:",
        receipt.to_string().len()
    );
    terminal.show(&receipt, || {
        format!(
            "{}{}\n{receipt}",
            transcript::render(TASK, &steps),
            style(closing).bold()
        )
    });
    Ok(view.job.grade() == Some(Grade::Strong))
}

/// Runs `glm-crew delegate` as a user would, in the sample's own home and without the user's key.
async fn delegate(sample: &Environment, endpoint: &str) -> Result<JobId> {
    let mut command = tokio::process::Command::new(launch::own_program()?);
    command.args(["delegate", "--json", "--require", "strong", TASK]);
    command
        .env("GLM_CREW_HOME", &sample.home.data)
        .env("PROJECT_ROOT", &sample.directory)
        .env("GLM_BASE_URL", endpoint);
    command.env_remove("GLM_MODEL");
    for name in key_variables() {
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
    let replies = Arc::new(Mutex::new(replies().into_iter()));
    let answer = async move |Json(request): Json<Value>| {
        let message = replies.lock().next();
        let usage = json!({"prompt_tokens": 1500, "completion_tokens": 60});
        let choice = json!({"message": message, "finish_reason": "stop"});
        Json(json!({"model": request["model"], "choices": [choice], "usage": usage}))
    };
    let listener = TcpListener::bind("127.0.0.1:0")
        .await
        .context("cannot listen on loopback")?;
    let endpoint = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    Ok(endpoint)
}
