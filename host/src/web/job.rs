//! The view of one job.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::Uri;
use serde_json::json;
use tokio::task::block_in_place;

use super::request::{Answer, Query, open_job};
use super::shapes::{self, Attempt, Details, Job, Mark, Work};
use super::{actions, changes, list};
use base::error::Result;
use base::text;
use jobs::app::App;
use jobs::attempt_list::AttemptList;
use jobs::delegation::InTree;
use jobs::link::LinkKind;
use jobs::review::ReviewReport;
use jobs::session::{journal, transcript};
use jobs::state::Attention;
use jobs::worker::{self, inbox};
use jobs::{JobId, JobStore, Reader, Warning};

/// Of a task, an answer or one entry of a transcript.
const SHOWN_BYTES: usize = 200_000;

pub(super) async fn show(State(app): State<Arc<App>>, Path(id): Path<String>) -> Answer<Job> {
    let (app, job) = open_job(&app, &id)?;
    let jobs = &app.jobs;
    let spec = jobs.spec(job.id)?;
    let view = worker::view(jobs, job)?;
    let job = &view.job;
    let review = jobs.outcome(job.id)?.as_ref().and_then(ReviewReport::of);
    let owner = view.verifies.unwrap_or(job.id);
    let files = match &review {
        Some(_) => changes::reviewed_files(jobs, job.id)?,
        None => jobs.file_totals(jobs.shown_diff(owner)?)?,
    };
    let mut applied_files = Vec::new();
    if view.applied && !view.is_partly_applied {
        applied_files.extend(files.iter().map(|file| file.path.clone()));
    } else if view.applied {
        let standing = InTree::new(jobs, jobs.project_folder()).standing(owner)?;
        let paths = files.iter().map(|file| file.path.clone());
        applied_files.extend(paths.filter(|path| standing.holds(path)));
    }
    let mut work = Work::of(files, job.evidence.as_ref());
    for finding in review.into_iter().flat_map(|review| review.findings) {
        work.marks.push(Mark {
            path: finding.path,
            lines: Some((finding.line as usize, finding.line as usize)),
            kind: finding.severity,
            text: finding.text,
            doubt: None,
        });
    }
    // The evidence, which the page shows just below, says in full why it is weak.
    let warnings = job
        .warnings
        .iter()
        .filter(|it| !matches!(it, Warning::Weak { .. }));
    let details = Details {
        task: text::ends(&spec.task, SHOWN_BYTES),
        account: view
            .account
            .as_ref()
            .map(|account| text::ends(account, SHOWN_BYTES)),
        warnings: warnings.map(|it| it.words(Reader::Page, job.id)).collect(),
        verify: job.verify.clone(),
        work,
        partly_applied: view.is_partly_applied,
        applied_files,
        attempts: attempts(jobs, AttemptList::of(jobs, job)?, job.id)?,
        steps: view.steps.iter().map(shapes::Step::of).collect(),
        plan: job.plan,
        actions: actions::available(&view, &spec, jobs.step_of(job.id)?.as_ref()),
        continues: spec.continues().or(spec.mends()),
        verifies: view.verifies,
        follow_ups: [
            jobs.follow_ups(job.id)?,
            jobs.linked_to(job.id, LinkKind::Mends)?,
        ]
        .concat(),
        tokens: job.spending.prompt_tokens + job.spending.completion_tokens,
    };
    // This is only for jobs that the page began. A lead still hears of its own.
    let completion = job.state.completion();
    if completion.is_some_and(|it| it.attention < Attention::Acknowledged) {
        inbox::mark_fetched(&app, job)?;
    }
    let row = list::row(job, view.applied);
    Ok(Json(Job { row, details }))
}

fn attempts(jobs: &JobStore, list: AttemptList, id: JobId) -> Result<Vec<Attempt>> {
    let mut shown = Vec::new();
    for (row, attempt) in list.rows.into_iter().zip(jobs.attempts(id)?) {
        let work = Work::of(jobs.file_totals(attempt.id)?, attempt.evidence.as_ref());
        shown.push(Attempt { row, work });
    }
    Ok(shown)
}

pub(super) async fn diff(State(app): State<Arc<App>>, Path(id): Path<String>, uri: Uri) -> Answer {
    let query = Query::of(&uri);
    let (app, id) = chosen_attempt(&app, &id, &query)?;
    let patch = changes::patch_of(&app.jobs, id, query.text("path"))?;
    Ok(Json(json!({"patch": patch})))
}

pub(super) async fn steps(State(app): State<Arc<App>>, Path(id): Path<String>, uri: Uri) -> Answer {
    let (app, id) = chosen_attempt(&app, &id, &Query::of(&uri))?;
    let rows = app.jobs.journal(id)?;
    let mut entries = block_in_place(|| journal::steps(rows).map(|it| transcript::entries(&it)))?;
    for entry in &mut entries {
        entry.detail = text::ends(&entry.detail, SHOWN_BYTES);
    }
    Ok(Json(json!({"entries": entries})))
}

fn chosen_attempt(app: &Arc<App>, id: &str, query: &Query) -> Result<(Arc<App>, JobId)> {
    let (app, job) = open_job(app, id)?;
    let id = match query.number("attempt", u8::MAX.into())? {
        Some(number) => AttemptList::of(&app.jobs, &job)?.chosen(Some(number as u8))?,
        None => job.id,
    };
    Ok((app, id))
}
