//! `glm-crew role test`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::terminal::Terminal;
use crate::app::App;
use crate::error::{Code, Context, Error, Result};
use crate::jobs::spec::{PinnedRole, Work};
use crate::jobs::{Job, JobId};
use crate::roles::cases::{self, Case, Mismatch};
use crate::roles::{Answer, Import, Task, name};
use crate::session::journal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A role's name, or the path of its .wasm or .md file
    role: String,
    /// Cases, or folders of them [default: `cases` beside the role's file, or else here]
    cases: Vec<PathBuf>,
    /// Write a finished job to the folder as a new case, and run that
    #[arg(long, value_name = "ID")]
    from_job: Option<JobId>,
}

pub(super) async fn run(app: &App, terminal: Terminal, mut arguments: Args) -> Result<bool> {
    if arguments.cases.is_empty() {
        let beside = Path::new(&arguments.role).with_file_name("cases");
        arguments.cases.push(if beside.is_dir() {
            beside
        } else {
            "cases".into()
        });
    }
    let settings = app.settings()?;
    let role = match name::of_file(Path::new(&arguments.role)) {
        Some(_) => {
            app.roles
                .open(&settings, Path::new(&arguments.role))
                .await?
        }
        None => app.roles.find_any(&settings, &arguments.role).await?,
    };
    let paths = match (arguments.from_job, arguments.cases.as_slice()) {
        (None, places) => cases::find(places)?,
        (Some(job), [folder]) => {
            let path = save(&case_of(app, job)?, folder, job)?;
            terminal.note(format!(
                "Wrote {}. It holds the files that the role read.",
                path.display()
            ));
            vec![path]
        }
        (Some(_), _) => {
            return Err(
                Code::InvalidArgument.error("--from-job writes one case. Name one folder for it")
            );
        }
    };
    terminal.note(format!("Testing {} ({})", role.name, role.source));
    let mut reports = Vec::new();
    for path in paths {
        let (mismatches, error) = match Case::read(&path) {
            Ok(case) => (case.run(&role, settings.limits).await, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let passed = mismatches.is_empty() && error.is_none();
        reports.push(Report {
            path: path.display().to_string(),
            passed,
            mismatches,
            error,
        });
    }
    let passed = reports.iter().filter(|report| report.passed).count();
    let failed = reports.len() - passed;
    terminal.show(
        &json!({"role": role.name, "passed": passed, "failed": failed, "cases": reports}),
        || {
            reports.iter().map(Report::render).collect::<String>()
                + &format!("{passed} passed, {failed} failed")
        },
    );
    Ok(failed == 0)
}

#[derive(Serialize)]
struct Report {
    path: String,
    passed: bool,
    mismatches: Vec<Mismatch>,
    /// Why the case could not be read.
    error: Option<Error>,
}

impl Report {
    fn render(&self) -> String {
        let mismatches: String = self
            .mismatches
            .iter()
            .map(|mismatch| format!("{mismatch}\n"))
            .collect();
        let error: String = self
            .error
            .iter()
            .map(|error| format!("  {}\n", error.message))
            .collect();
        format!(
            "{} {}\n{mismatches}{error}",
            if self.passed { "ok    " } else { "FAILED" },
            self.path
        )
    }
}

fn case_of(app: &App, id: JobId) -> Result<Case> {
    let (job, spec, outcome) = (Job::find(app, id)?, id.spec(app)?, id.outcome(app)?);
    let (role, members, continues) = match &spec.work {
        Work::Answer { role, .. } => (role, &[][..], None),
        Work::Edit(edit) => (&edit.role, &edit.members[..], edit.continues),
        Work::Ask { .. } | Work::Direct { .. } => {
            return Err(Code::InvalidArgument.error(format!(
                "no role worked on {id}. Choose a job of a role or a glm team"
            )));
        }
    };
    let result = match (&outcome, &job.error) {
        (Some(outcome), _) => Ok(outcome.text.as_str()),
        (None, Some(error)) if !matches!(error.code, Code::Cancelled | Code::Interrupted) => {
            Err(error.code)
        }
        _ => {
            return Err(Code::InvalidArgument.error(format!(
                "{id} has not run to its end. Wait for it, or resume it"
            )));
        }
    };
    let mut state = None;
    if let Some(earlier) = continues
        && name::same(&earlier.spec(app)?.doer, &spec.doer)
    {
        state = earlier.outcome(app)?.and_then(|outcome| outcome.state);
    }
    let delegated = matches!(spec.work, Work::Edit(_));
    let task = Task {
        delegated,
        standards: role.standards.clone(),
        state,
        ..spec.role_task()
    };
    let members = members.iter().map(|member| member.name.clone()).collect();
    Case::record(
        &task,
        role.input_limit,
        members,
        calls_of(app, id, role)?,
        result,
    )
}

/// A lead's own calls, without those of its members.
fn calls_of(app: &App, id: JobId, role: &PinnedRole) -> Result<Vec<(Import, Answer)>> {
    let own = journal::steps(app, id)?
        .into_iter()
        .filter(|step| step.role == role.name);
    Ok(own.map(|step| (step.request, step.answer)).collect())
}

fn save(case: &Case, folder: &Path, id: JobId) -> Result<PathBuf> {
    let (path, source) = (folder.join(format!("{id}.toml")), case.to_toml()?);
    if path.exists() {
        return Err(Code::AlreadyExists.error(format!(
            "{} already exists. Rename or remove it",
            path.display()
        )));
    }
    fs::create_dir_all(folder)
        .and_then(|()| File::create_new(&path)?.write_all(source.as_bytes()))
        .context(format!("cannot write {}", path.display()))?;
    Ok(path)
}
