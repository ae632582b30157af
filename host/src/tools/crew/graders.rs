//! The roles that grade a change which glm-crew did not make.

use std::sync::Arc;

use super::grading::{pin_examiner, pin_template};
use super::models::{self, Wishes};
use base::config::Settings;
use base::error::{Code, Result};
use evidence::grading::Grading;
use jobs::app::App;
use jobs::delegation::Commands;
use jobs::endpoints::Endpoints;
use jobs::graders::Graders;
use jobs::spec::PinnedRole;

/// Graders that have no model yet. The `task` is taken to be the caller's.
pub(super) fn of(
    settings: &Settings,
    task: Option<String>,
    commands: Commands,
    grading: Grading,
) -> Graders {
    Graders {
        task,
        is_task_callers: true,
        verify: commands.verify,
        checks: commands.checks,
        grading,
        examiner: None,
        judge: None,
        why_no_exam: None,
        reviewer: None,
        endpoints: Endpoints::of(settings),
    }
}

/// Adds the roles, unless there is no key. `model` is the call's argument.
pub(super) async fn with_models(
    mut graders: Graders,
    app: &App,
    settings: &Arc<Settings>,
    model: Option<&str>,
) -> Result<Graders> {
    let review = app.roles.template(settings, "review").await?;
    let rungs = models::rungs(settings, Some(&review), Wishes::of(model))?;
    let (first, best) = (&rungs[0].model, &rungs[rungs.len() - 1].model);
    match model::check_model(settings, first) {
        Err(error) if error.code == Code::NoApiKey && model.is_none() => {
            return Ok(
                graders.without_models("no API key is set, so there was no exam and no review")
            );
        }
        outcome => outcome?,
    }
    graders.reviewer = Some(PinnedRole::of(&review, settings, Some(first)).await?);
    if graders.task.is_some() {
        graders.examiner = pin_examiner(app, settings, &graders.grading, best).await?;
        graders.judge = Some(pin_template(app, settings, "judge", best).await?);
    } else if graders.grading.hidden.is_empty() {
        let why = "an exam needs a `task` that says what the change is meant to do";
        graders.why_no_exam = Some(why.to_owned());
    }
    Ok(graders)
}
