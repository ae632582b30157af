//! What a direct team's agent is told.

use super::launch;
use crate::config::{Completion, Settings};
use crate::error::{Code, Result};
use crate::jobs::Job;
use crate::jobs::placeholders::Placeholders;
use crate::jobs::spec::{Dispatch, PinnedRole, Spec};
use crate::roles::name;

/// A longer task is only in its file, since the prompt may have to fit in one argument.
const LONGEST_QUOTED_TASK: usize = 16 << 10;

pub(super) fn for_team(
    settings: &Settings,
    job: &Job,
    spec: &Spec,
    dispatch: &Dispatch,
    members: &[PinnedRole],
    mut placeholders: Placeholders,
) -> Result<String> {
    let quoted = |word: &str| {
        shlex::try_quote(word)
            .map(String::from)
            .map_err(|error| Code::InvalidConfig.error(format!("{word:?}: {error}")))
    };
    // A chat bot runs these in an environment of its own.
    let home = (settings.home.config == settings.home.data)
        .then(|| quoted(&settings.home.data.to_string_lossy()))
        .transpose()?;
    let program = format!(
        "{}PROJECT_ROOT={} GLM_CREW_AGENT={} GLM_CREW_DEPTH={} {}",
        home.map(|home| format!("GLM_CREW_HOME={home} "))
            .unwrap_or_default(),
        quoted(&settings.project_key())?,
        quoted(&job.doer)?,
        dispatch.depth + 1,
        quoted(&launch::own_program()?.to_string_lossy())?,
    );
    let members = members.iter().map(
        |PinnedRole {
             name,
             description,
             model,
             ..
         }| {
            format!(
                "- {name} (tool glm_{}, model {model}): {description}\n",
                name::key(name)
            )
        },
    );
    let care = match dispatch.level.as_str() {
        "critical" => {
            "This task is critical: use review_cycles=2, and read every diff before you apply it."
        }
        "security" => {
            "This task bears on security: use review_cycles=2, review the whole change for security yourself, and report the findings."
        }
        _ => "Read a diff before you apply it unless its verdict is `passed`.",
    };
    let how_to_report = match dispatch.team.completion {
        Completion::Exit => "Print the report as your last output.".to_owned(),
        Completion::External => {
            format!(
                "The job stays open until you write the report to a file and run:\n\n    {program} job finish {} --report FILE\n\nAdd --failed if you could not do the task.",
                job.id
            )
        }
    };
    let task = if spec.task.len() <= LONGEST_QUOTED_TASK && !spec.task.contains('\0') {
        &spec.task
    } else {
        "Read it in that file."
    };
    placeholders
        .set("root", settings.directory.display())
        .set("task", task)
        .set("members", members.collect::<String>())
        .set("program", program)
        .set("care", care)
        .set("how_to_report", how_to_report)
        .fill(include_str!("prompt.md"))
}
