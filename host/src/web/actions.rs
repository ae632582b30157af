//! What a person can do to a job. Each action is the call of a tool that a lead could make too.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::request::{Refusal, open_job};
use crate::tools;
use base::error::{Code, Result};
use jobs::app::App;
use jobs::plans::{Phase, Step};
use jobs::spec::{Spec, Work};
use jobs::{JobId, JobKind, JobView, Status};
use tooling::Call;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "ActionName"))]
pub enum Action {
    Answer,
    Tell,
    Apply,
    Undo,
    Branch,
    Verify,
    FollowUp,
    Resume,
    SetAside,
    Cancel,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Order {
    action: Action,
    /// A message, a task or the name of a branch.
    #[serde(default)]
    text: String,
    #[serde(default)]
    files: Vec<String>,
    /// What a message answers, if anything. The lead may have answered it meanwhile, and the worker asked again.
    question: Option<String>,
}

/// The actions that make sense now. The tools still check for themselves.
pub(super) fn available(view: &JobView, spec: &Spec, step: Option<&Step>) -> Vec<Action> {
    let job = &view.job;
    if job.status() == Status::Waiting {
        return vec![Action::Answer, Action::Cancel];
    }
    let edit = match &spec.work {
        Work::Edit(edit) => Some(edit),
        _ => None,
    };
    if !job.is_finished() {
        return match edit {
            Some(edit) if edit.require_hearing("").is_ok() => vec![Action::Tell, Action::Cancel],
            _ => vec![Action::Cancel],
        };
    }
    // A step's work goes on through its plan.
    if job.plan.is_some() {
        let can_go_on = step.is_some_and(|it| it.job == job.id && it.phase == Phase::Failed);
        return if can_go_on {
            vec![Action::Tell, Action::Resume]
        } else {
            Vec::new()
        };
    }
    let has_diff = !view.files.is_empty() && job.kind.can_be_applied();
    let is_checked = spec.work.graders().is_some() && !view.files.is_empty();
    let is_open = has_diff && !view.applied;
    let has_stopped_early = job.status() != Status::Done && job.kind != JobKind::Text;
    let offers = [
        (Action::Apply, is_open || view.is_partly_applied),
        (Action::Undo, view.applied && spec.work.graders().is_none()),
        (Action::Branch, has_diff),
        (Action::Verify, has_diff && spec.work.graders().is_none()),
        (
            Action::FollowUp,
            edit.is_some() || view.verifies.is_some() || is_checked,
        ),
        (Action::Resume, has_stopped_early && !view.applied),
        (Action::SetAside, is_open && edit.is_some()),
    ];
    let offered = offers.into_iter().filter(|(_, is_offered)| *is_offered);
    offered.map(|(action, _)| action).collect()
}

pub(super) async fn act(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Json(order): Json<Order>,
) -> Result<Response, Refusal> {
    let (app, job) = open_job(&app, &id)?;
    if matches!(order.action, Action::Answer | Action::Tell) && order.question != job.question {
        let changed = Code::Conflict.error(format!(
            "what {} asks has changed since you began to write. Look at it, and send again",
            job.id
        ));
        return Err(changed.into());
    }
    let Some((tool, Value::Object(arguments))) = order.tool_call(job.id) else {
        app.jobs.set_aside(job.id)?;
        return Ok(Json(json!({})).into_response());
    };
    // A browser that goes away must not stop the action halfway.
    let output = tokio::spawn(tools::call(Call::unattended(app), tool, arguments)).await?;
    let reply = output.items.into_iter().next().unwrap_or_default();
    if output.is_error {
        return Ok((StatusCode::CONFLICT, reply).into_response());
    }
    Ok(Json(serde_json::from_str::<Value>(&reply)?).into_response())
}

impl Order {
    /// Setting aside is about the page's list alone, and has no tool.
    fn tool_call(self, id: JobId) -> Option<(&'static str, Value)> {
        let Self { text, files, .. } = self;
        let on_job = |action: &str| json!({"job_id": id, "action": action, "wait_seconds": 0});
        Some(match self.action {
            Action::Apply => ("glm_apply", json!({"job_id": id, "files": files})),
            Action::Undo => (
                "glm_apply",
                json!({"job_id": id, "files": files, "undo": true}),
            ),
            Action::Branch => (
                "glm_apply",
                json!({"job_id": id, "files": files, "branch": text}),
            ),
            Action::FollowUp => (
                "glm_delegate",
                json!({"continue_job": id, "task": text, "wait_seconds": 0}),
            ),
            Action::Answer | Action::Tell => {
                let mut arguments = on_job("tell");
                arguments["message"] = text.into();
                ("glm_job", arguments)
            }
            Action::Verify => ("glm_job", on_job("verify")),
            Action::Resume => ("glm_job", on_job("resume")),
            Action::Cancel => ("glm_job", on_job("cancel")),
            Action::SetAside => return None,
        })
    }
}
