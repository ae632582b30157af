//! What a direct team's agent is told.

use super::launch;
use crate::Job;
use crate::placeholders::Placeholders;
use crate::spec::{Dispatch, PinnedRole, Spec};
use base::config::{Completion, Settings};
use base::error::{Code, Result};
use roles::name;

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
    let program = program_line(settings, job, dispatch)?;
    let mut member_list = String::new();
    for PinnedRole {
        name,
        description,
        model,
        ..
    } in members
    {
        member_list += &format!(
            "- {name} (tool glm_{}, model {model}): {description}\n",
            name::key(name)
        );
    }
    let how_to_report = match dispatch.team.completion {
        Completion::Exit => "Print the report as your last output.".to_owned(),
        Completion::External => format!(
            "The job stays open until you write the report to a file and run:\n\n    \
             {program} job finish {} --report FILE\n\nAdd --failed if you could not do the task.",
            job.id
        ),
    };
    let fits = spec.task.len() <= LONGEST_QUOTED_TASK && !spec.task.contains('\0');
    placeholders
        .set("root", settings.directory.display())
        .set(
            "task",
            if fits {
                &spec.task
            } else {
                "Read it in that file."
            },
        )
        .set("members", member_list)
        .set("program", program)
        .set("care", care_for_level(&dispatch.level))
        .set("how_to_report", how_to_report)
        .fill(include_str!("prompt.md"))
}

/// The command that runs glm-crew as this team. It sets its own variables, because a chat bot runs
/// it in an environment of its own.
fn program_line(settings: &Settings, job: &Job, dispatch: &Dispatch) -> Result<String> {
    let mut words = Vec::new();
    if settings.home.config == settings.home.data {
        words.push(format!(
            "GLM_CREW_HOME={}",
            quote(&settings.home.data.to_string_lossy())?
        ));
    }
    words.push(format!("PROJECT_ROOT={}", quote(&settings.project_key())?));
    words.push(format!("GLM_CREW_AGENT={}", quote(&job.doer)?));
    words.push(format!("GLM_CREW_DEPTH={}", dispatch.depth + 1));
    words.push(quote(&launch::own_program()?.to_string_lossy())?);
    Ok(words.join(" "))
}

fn quote(word: &str) -> Result<String> {
    match shlex::try_quote(word) {
        Ok(quoted) => Ok(quoted.into()),
        Err(error) => Err(Code::InvalidConfig.error(format!("{word:?}: {error}"))),
    }
}

fn care_for_level(level: &str) -> &'static str {
    match level {
        "critical" => {
            "This task is critical: use review_cycles=2, and read every diff before you apply it."
        }
        "security" => {
            "This task bears on security: use review_cycles=2, review the whole change for \
             security yourself, and report the findings."
        }
        _ => "Read a job's doubts before you apply it if its grade is `weak`.",
    }
}
