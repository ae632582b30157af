//! `glm_delegate`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{attach, max_wait, result_of, unless_cancelled, within};
use crate::app::App;
use crate::delegation;
use crate::error::{Code, Result};
use crate::jobs::spec::{Edit, PinnedRole, Spec, Work};
use crate::jobs::{Job, JobId, Status, inbox};
use crate::model::{self, Effort};
use crate::roles::Kind;
use crate::tools::{Call, Definition, Effect, Output};
use crate::worker;
use crate::worker::launch;
use crate::worker::recovery;

#[derive(Deserialize, JsonSchema, clap::Args)]
pub struct Delegate {
    /// What to change, and how to tell that it is done
    pub task: String,
    /// Default backend
    #[arg(long)]
    role: Option<String>,
    /// Default glm-5
    #[arg(long)]
    model: Option<String>,
    /// To read first: paths, globs or path:10-40
    #[arg(long, num_args = 1..)]
    #[serde(default)]
    files: Vec<String>,
    /// Shell command that must pass. Default: the project's tests
    #[arg(long)]
    verify: Option<String>,
    /// Globs that may not change
    #[arg(long, num_args = 1..)]
    #[serde(default)]
    protect: Vec<String>,
    /// 1 to 10, default 3
    #[arg(long)]
    max_attempts: Option<i64>,
    /// 0 to 3, default 1
    #[arg(long)]
    review_cycles: Option<i64>,
    /// Apply at once if the verdict is passed
    #[arg(long)]
    #[serde(default)]
    apply: bool,
    /// Job id to follow up on
    #[arg(long)]
    #[schemars(with = "Option<String>")]
    continue_job: Option<JobId>,
    /// Then return the job id
    #[arg(long)]
    pub wait_seconds: Option<u32>,
    #[arg(long, help = "How hard the model thinks")]
    effort: Option<Effort>,
}

impl Definition for Delegate {
    const NAME: &str = "glm_delegate";
    const DESCRIPTION: &str = "Hand over a coding task. A GLM role edits a private copy of the project, the host runs the \
        tests, and you get a short receipt. Trust its verdict, not its summary; then glm_apply.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, call: Call) -> Result<Output> {
        let wait_seconds = self.wait_seconds;
        max_wait(wait_seconds, &call)?;
        let id = self.submit(&call).await?;
        follow(&call, id, wait_seconds).await
    }
}

impl Delegate {
    pub async fn submit(self, call: &Call) -> Result<JobId> {
        let (app, settings) = (&call.app, call.app.settings()?);
        settings.root()?;
        let review_cycles = within("review_cycles", self.review_cycles.unwrap_or(1), 0..=3)?;
        let max_attempts = within("max_attempts", self.max_attempts.unwrap_or(3), 1..=10)?;
        let earlier = self
            .continue_job
            .map(|id| earlier_edit(call, id))
            .transpose()?;
        let earlier_worker = earlier
            .as_ref()
            .filter(|edit| edit.dispatch.is_none())
            .map(|edit| &edit.role);
        let name = self
            .role
            .as_deref()
            .or(earlier_worker.map(|role| role.name.as_str()))
            .unwrap_or("backend");
        let found = app.roles.find(&settings, name, Kind::Worker).await?;
        let earlier_model = earlier_worker
            .filter(|role| role.name == found.name)
            .map(|role| role.model.as_str());
        let role =
            PinnedRole::of(&found, &settings, self.model.as_deref().or(earlier_model)).await?;
        let files = attach(&settings, &role.model, &self.task, self.files).await?;
        let (earlier_verify, earlier_protect) = earlier
            .map(|edit| (edit.verify, edit.protect))
            .unwrap_or_default();
        let protect = if self.protect.is_empty() {
            earlier_protect
        } else {
            self.protect
        };
        let edit = Edit {
            review_cycles,
            max_attempts,
            apply: self.apply,
            continues: self.continue_job,
            ..delegation::plan(&settings, role, self.verify.or(earlier_verify), protect)?
        };
        let spec = Spec::new(
            &settings,
            &found.name,
            &self.task,
            Work::Edit(Box::new(edit)),
        )?;
        model::require_key(&settings)?;
        launch::submit(
            app,
            &Spec {
                files,
                effort: self.effort,
                ..spec
            },
        )
    }
}

fn earlier_edit(call: &Call, id: JobId) -> Result<Box<Edit>> {
    delegation::require_ended(&recovery::recover(&call.app, id)?)?;
    match id.spec(&call.app)?.work {
        Work::Edit(edit) => Ok(edit),
        _ => Err(Code::InvalidArgument.error(format!(
            "{id} did not work on a private copy, so it cannot be continued"
        ))),
    }
}

/// Takes the result of a job that the caller has started and waited for. One that could not start is an error.
pub fn collect(app: &App, job: &Job, wait_seconds: Option<u32>) -> Result<()> {
    if !job.is_finished() || wait_seconds == Some(0) {
        return Ok(());
    }
    inbox::mark_fetched(app, job)?;
    let did_nothing = job.status == Status::Failed && job.calls == 0 && job.verify.is_none();
    match &job.error {
        Some(error) if did_nothing && matches!(job.id.spec(app)?.work, Work::Edit(_)) => {
            Err(error.clone())
        }
        _ => Ok(()),
    }
}

/// Waits for a job that this call has started.
pub(super) async fn follow(call: &Call, id: JobId, wait_seconds: Option<u32>) -> Result<Output> {
    let job = unless_cancelled(
        call,
        worker::wait(&call.app, id, max_wait(wait_seconds, call)?, &call.progress),
    )
    .await?;
    collect(&call.app, &job, wait_seconds)?;
    let outlasted = (!job.is_finished() && wait_seconds.is_none()).then_some(id);
    Ok(Output {
        outlasted,
        ..result_of(&call.app, &job, 0)?
    })
}
