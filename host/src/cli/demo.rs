//! `glm-crew demo`: the real pipeline on a sample project, with a scripted model on loopback.

use std::path::Path;
use std::sync::Arc;

use console::style;
use serde_json::Value;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::demo_script::{EXAMINER, SAMPLE, SETTINGS, Scene, scenes};
use super::terminal::Terminal;
use super::{demo_model, transcript, ui};
use base::config::{Environment, Home, key_variables, replace_file};
use base::error::{Code, Context, Result};
use evidence::assessment::Grade;
use jobs::app::App;
use jobs::session::journal;
use jobs::worker::{self, launch};
use jobs::{JobId, Receipt};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Show several jobs on the page of `glm-crew ui`
    #[arg(long)]
    ui: bool,
    #[command(flatten)]
    page: ui::Args,
}

/// A project and a home of its own, and the model that serves them.
struct Sample {
    app: Arc<App>,
    endpoint: String,
}

pub(super) async fn run(app: &App, terminal: Terminal, arguments: Args) -> Result<bool> {
    let folder = tempfile::tempdir().context("cannot make a folder for the sample project")?;
    terminal.note(
        "The model's replies and token counts are scripted. The roles, the copy, the test runs \
         and the grade are real.\n",
    );
    let sample = Sample::create(app, terminal, folder.path()).await?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let outcome = tokio::select! {
        outcome = sample.show_page(terminal, &arguments.page), if arguments.ui => outcome,
        outcome = sample.show_one_job(terminal), if !arguments.ui => outcome,
        _ = interrupts.recv() => Ok(arguments.ui),
        _ = terminations.recv() => Ok(arguments.ui),
    };
    sample.end_jobs().await?;
    outcome
}

impl Sample {
    async fn create(app: &App, terminal: Terminal, folder: &Path) -> Result<Self> {
        let root = folder.join("shop");
        for (name, content) in SAMPLE {
            replace_file(&root.join(name), content.as_bytes())?;
        }
        let mut environment: Environment = app.environment.with_root(root);
        environment.home = Home::within(&folder.join("home"), app.environment.home.user.clone());
        let app = App::new(environment);
        let mut settings = format!("{SETTINGS}[roles.examiner]\nmodel = '{EXAMINER}'\n");
        if let Err(error) = sandbox::probe(&*app.settings()?, true).await {
            terminal.note(format!(
                "The demo's own script runs unconfined here. A real task would be refused: \
                 {error}\n"
            ));
            settings += "[sandbox]\nbackend = 'off'\n";
        }
        replace_file(&app.environment.home.config_file(), settings.as_bytes())?;
        let endpoint = demo_model::serve().await?;
        Ok(Self { app, endpoint })
    }

    async fn show_one_job(&self, terminal: Terminal) -> Result<bool> {
        let jobs = &self.app.jobs;
        let scene = &scenes()[0];
        let id = self.delegate(scene, &[]).await?;
        let view = worker::view(jobs, jobs.find(id)?)?;
        let receipt = Receipt::of(&view);
        let steps = journal::steps(jobs.journal(id)?)?;
        let outline = view.job.require_evidence()?.outline();
        let closing = format!(
            "evidence {outline}\n\nThe lead agent reads only this receipt, {} bytes:",
            receipt.to_string().len()
        );
        terminal.show(&receipt, || {
            format!(
                "{}{}\n{receipt}",
                transcript::render(scene.task, &steps),
                style(closing).bold()
            )
        });
        Ok(view.job.grade() == Some(Grade::Strong))
    }

    /// Returns only if the page's process ends.
    async fn show_page(&self, terminal: Terminal, options: &ui::Args) -> Result<bool> {
        let mut command = self.command("ui")?;
        command.args(options.port.map(|port| format!("--port={port}")));
        command.args(options.no_open.then_some("--no-open"));
        command.args(terminal.json.then_some("--json"));
        let mut page = command.spawn().context("cannot start the page")?;
        for scene in scenes() {
            self.delegate(&scene, &["--wait-seconds", "0"]).await?;
        }
        Ok(page.wait().await?.success())
    }

    async fn delegate(&self, scene: &Scene, flags: &[&str]) -> Result<JobId> {
        let mut command = self.command("delegate")?;
        command.args(["--json", scene.task]);
        command.args(scene.flags).args(flags);
        let output = command.output().await.context("cannot start the demo")?;
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        serde_json::from_value(reply["job_id"].clone()).map_err(|_| {
            Code::Internal.error(format!(
                "the demo did not start: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ))
        })
    }

    /// Runs glm-crew as a user would, in the sample's own home and without the user's key.
    fn command(&self, name: &str) -> Result<Command> {
        let environment = &self.app.environment;
        let mut command = Command::new(launch::own_program()?);
        command
            .arg(name)
            .kill_on_drop(true)
            .env("GLM_CREW_HOME", &environment.home.data)
            .env("PROJECT_ROOT", &environment.directory)
            .env("GLM_BASE_URL", &self.endpoint)
            .env_remove("GLM_MODEL");
        for name in key_variables() {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// Workers are detached, and would outlive their folder.
    async fn end_jobs(&self) -> Result<()> {
        for job in self.app.jobs.recent(u32::MAX, 0)? {
            if !job.state.is_over() {
                worker::cancel(&self.app, job.id)?;
            }
            // The worker is gone, and its copy with it, once its claim can be taken.
            launch::claim(&self.app.jobs, job.id).await?;
        }
        Ok(())
    }
}
