//! `glm-crew doctor`: each part of the set-up, and the fix for what is wrong.

use std::collections::BTreeSet;
use std::sync::Arc;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::checklist::Report;
use super::terminal::Terminal;
use crate::install::{self, Client, Target};
use base::config::{Backend, Settings, TeamKind};
use base::error::{Error, Result};
use base::text;
use jobs::app::App;
use jobs::placeholders::Placeholders;
use jobs::worker::notice;
use roles::{Kind, name};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Send each model in use one tiny request
    #[arg(long)]
    online: bool,
    /// Send a test notice through the [notify] command
    #[arg(long)]
    notify: bool,
    /// Run the project's tests, or COMMAND, in a private copy, and explain a failure
    #[arg(long, value_name = "COMMAND", num_args = 0..=1, default_missing_value = "")]
    verify: Option<String>,
}

/// False if a check failed.
pub(super) async fn run(app: Arc<App>, terminal: Terminal, options: Args) -> Result<bool> {
    let mut report = Report::default();
    match app.settings() {
        Ok(settings) => {
            report.settings(&settings);
            report
                .endpoints_and_models(&app, &settings, options.online)
                .await;
            report.sandbox(&settings).await;
            report.roles(&app, &settings).await;
            report.tools(&app, &settings).await;
            report.teams(&app, &settings).await;
            report.notify(&settings, options.notify).await;
            if options.verify.is_some() {
                report.verify(&settings, options.verify, terminal).await;
            }
        }
        Err(error) => report.fail("settings", error.message),
    }
    report.store(&app);
    report.git().await;
    report.clients(&app);
    let healthy = report.is_healthy();
    terminal.show(&json!({"ok": healthy, "checks": report}), || &report);
    Ok(healthy)
}

impl Report {
    fn settings(&mut self, settings: &Settings) {
        self.ok("settings", settings.home.config_file().display());
        for notice in &settings.notices {
            self.warn("settings", notice);
        }
        match settings.root() {
            Ok(root) => self.ok("project", root.display()),
            Err(error) => self.warn("project", error.message),
        }
    }

    async fn sandbox(&mut self, settings: &Settings) {
        match sandbox::probe(settings, true).await {
            Ok(Backend::Off) => self.warn(
                "sandbox",
                "off: commands run unconfined. Remove `[sandbox] backend`",
            ),
            Ok(backend) => {
                self.ok("sandbox", format!("{backend:?}, seen to block"));
                if let Err(error) = sandbox::probe(settings, false).await {
                    self.warn(
                        "sandbox",
                        format!("only delegated jobs can run commands: {}", error.message),
                    );
                }
            }
            Err(error) => self.fail("sandbox", error.message),
        }
        let has_loopback = sandbox::abilities(settings)
            .await
            .is_ok_and(|it| it.has_loopback);
        if cfg!(target_os = "linux") && !has_loopback {
            let lack = "tests can open no socket, unless this machine allows user namespaces";
            self.warn("sandbox", format!("{lack}. {}", sandbox::namespaces_cure()));
        }
    }

    async fn roles(&mut self, app: &App, settings: &Settings) {
        let listing = app.roles.list_compiled(&settings.into()).await;
        let names: Vec<&str> = listing
            .roles
            .iter()
            .map(|listed| &*listed.role.name)
            .collect();
        self.ok("roles", text::head(&names.join(", "), 500));
        for problem in &listing.errors {
            let cause = format!("{}: {}", problem.path, problem.message);
            self.fail("roles", format!("{cause}. Repair or remove the file"));
        }
        for name in settings.roles.keys() {
            if !names.iter().any(|known| name::same(known, name)) {
                let choices = text::suggest(name, names.iter().copied());
                self.warn("roles", format!("[roles.{name}] names no role. {choices}"));
            }
        }
    }

    async fn teams(&mut self, app: &App, settings: &Settings) {
        for (name, team) in &settings.teams {
            if team.kind == TeamKind::Direct {
                self.program(
                    "teams",
                    &format!("[teams.{name}]"),
                    &team.command[0],
                    "Correct its `command`",
                );
                continue;
            }
            let workers = team
                .members()
                .into_iter()
                .map(|member| (member, Kind::Worker));
            for (role, kind) in workers.chain([(team.lead().to_owned(), Kind::Lead)]) {
                if let Err(error) = app.roles.find(settings, &role, kind).await {
                    self.fail("teams", format!("[teams.{name}]: {}", error.message));
                }
            }
        }
    }

    async fn notify(&mut self, settings: &Settings, send: bool) {
        match (settings.notify.command.first(), send) {
            (None, false) => {}
            (None, true) => self.fail(
                "notify",
                "there is nothing to test. Set `command` under [notify]",
            ),
            (Some(program), false) => {
                self.program("notify", "[notify]", program, "Correct its `command`")
            }
            (Some(_), true) => {
                let mut sample = Placeholders::default();
                sample
                    .set("task_id", "test")
                    .set("team", "doctor")
                    .set("status", "done")
                    .set("verdict", "unverified")
                    .set("grade", "weak");
                sample
                    .set("task_path", "")
                    .set("report_path", "")
                    .set("finished_at", "");
                match notice::send(settings, sample).await {
                    Ok(()) => self.ok("notify", "a test notice was sent"),
                    Err(error) => self.fail(
                        "notify",
                        format!("{}. Correct `command` under [notify]", error.message),
                    ),
                }
            }
        }
    }

    fn store(&mut self, app: &App) {
        let path = app.db.path();
        match app.db.check() {
            Ok(()) => self.ok("store", path.display()),
            Err(Error { message: cause, .. }) => {
                let fix = "If it is damaged, move its folder aside; glm-crew starts an empty one";
                self.fail("store", format!("{cause}. {fix}"));
            }
        }
    }

    async fn git(&mut self) {
        let command = sandbox::Command {
            cwd: "/".into(),
            ..sandbox::Command::new(["git", "--version"])
        };
        match sandbox::run_unconfined(command).await {
            Ok(finished) if finished.succeeded() => self.ok("git", finished.stdout.trim()),
            _ => self.warn(
                "git",
                "it does not run, and the git tools need it. Install git",
            ),
        }
    }

    fn clients(&mut self, app: &App) {
        let user = &app.environment.home.user;
        let mut seen = BTreeSet::new();
        let mut found_any = false;
        for project in [None, app.environment.root().ok()] {
            for &client in Client::value_variants() {
                let target = Target {
                    client,
                    user,
                    project,
                };
                if !seen.insert(target.config_file()) {
                    continue;
                }
                match target.installed() {
                    Ok(None) => continue,
                    Ok(Some(entry)) => self.entry(target, &entry),
                    Err(error) => {
                        self.fail("clients", format!("{}. Repair the file", error.message))
                    }
                }
                found_any = true;
            }
        }
        if !found_any {
            self.warn(
                "clients",
                "none has glm-crew. Run `glm-crew install CLIENT`",
            );
        }
    }

    fn entry(&mut self, target: Target, entry: &Value) {
        let file = target.config_file().display().to_string();
        let fix = format!("Run `glm-crew install {}`", target.arguments());
        match entry["command"].as_str().or(entry["command"][0].as_str()) {
            Some(program) => match install::missing_from_path(program) {
                Some(advice) => self.fail("clients", format!("{file}: {advice}")),
                None => self.program("clients", &file, program, &fix),
            },
            None => self.ok("clients", format!("{file} starts no program of its own")),
        }
        if install::gives_up_early(entry) {
            self.fail(
                "clients",
                format!("{file}: its time-out comes before GLM_CREW_WAIT ends. {fix}"),
            );
        }
    }

    fn program(&mut self, name: &'static str, owner: &str, program: &str, fix: &str) {
        // A name with a placeholder in it is known only when it runs.
        if program.contains('{') || which::which(program).is_ok() {
            self.ok(name, format!("{owner} runs {program}"));
        } else {
            self.fail(
                name,
                format!("{owner} runs {program}, which is not there. {fix}"),
            );
        }
    }
}
