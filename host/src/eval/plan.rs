//! What one run of `eval` is to try, checked before it runs a test or makes a request.

use std::sync::Arc;

use serde_json::json;

use crate::tools::crew::Delegate;
use base::config::Settings;
use base::error::{Code, Result};
use base::{Lock, text};
use jobs::app::App;
use jobs::delegation::Commands;
use jobs::spec::{Delegation, EVAL_AGENT, Replay, Spec, Work};
use tooling::Call;

const MOST_MODELS: usize = 20;

pub struct Plan {
    /// It acts as [`EVAL_AGENT`].
    pub(super) app: Arc<App>,
    pub(super) settings: Arc<Settings>,
    pub(super) commands: Commands,
    /// Models or ladders, each once.
    pub models: Vec<String>,
    verify: Option<String>,
    _only_run: Lock,
}

impl Plan {
    /// Without `models`, the one that a delegated job would get is tried.
    pub async fn new(app: &App, models: &[String], verify: Option<String>) -> Result<Self> {
        let app = app.sibling(app.environment.with_agent(EVAL_AGENT));
        let settings = app.settings()?;
        let project = text::sha256(settings.root()?.as_os_str().as_encoded_bytes());
        let Some(lock) = Lock::try_take(&settings.home, &format!("eval-{project}"))? else {
            return Err(
                Code::Conflict.error("`eval` is running in this project. Wait for it to end")
            );
        };
        let commands = Commands::of(&settings, verify.clone());
        if commands.verify.is_none() && commands.checks.is_empty() {
            return Err(Code::InvalidArgument
                .error("no test command was found. Pass `--verify`, or set `[delegate] verify`"));
        }
        let mut plan = Self {
            app,
            settings,
            commands,
            models: Vec::new(),
            verify,
            _only_run: lock,
        };
        if models.len() > MOST_MODELS {
            return Err(Code::InvalidArgument.error(format!("pass at most {MOST_MODELS} models")));
        }
        for model in models {
            plan.add_model(model.trim()).await?;
        }
        if models.is_empty() {
            let mut usual = plan.spec("Any task", None).await?;
            plan.models
                .push(edit_of(&mut usual)?.models_from(None).join(","));
        }
        sandbox::probe(&plan.settings, true).await?;
        Ok(plan)
    }

    async fn add_model(&mut self, model: &str) -> Result<()> {
        if model.is_empty() {
            return Err(Code::InvalidArgument.error("`--model` is blank. Name a model or a ladder"));
        }
        if let Some(only) = &self.settings.model.only
            && only != model
        {
            return Err(Code::InvalidConfig.error(format!(
                "`[model] only` would run {only} in place of {}. Remove that setting",
                text::head(model, 100)
            )));
        }
        // Whatever would refuse the job does so now.
        self.spec("Any task", Some(model)).await?;
        if !self.models.iter().any(|known| known == model) {
            self.models.push(model.to_owned());
        }
        Ok(())
    }

    /// The job that `glm_delegate` would make of the task, but on an earlier commit.
    pub(super) async fn job(&self, task: &str, model: &str, replay: Replay) -> Result<Spec> {
        let mut spec = self.spec(task, Some(model)).await?;
        edit_of(&mut spec)?.replay = Some(replay);
        Ok(spec)
    }

    async fn spec(&self, task: &str, model: Option<&str>) -> Result<Spec> {
        let arguments = json!({"task": task, "model": model, "verify": self.verify});
        let delegate: Delegate = serde_json::from_value(arguments)?;
        delegate.spec(&Call::unattended(self.app.clone())).await
    }
}

fn edit_of(spec: &mut Spec) -> Result<&mut Delegation> {
    match &mut spec.work {
        Work::Edit(edit) => Ok(edit),
        _ => Err(Code::Internal.error("a delegated job does not edit a copy")),
    }
}
