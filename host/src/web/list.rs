//! The views of many jobs: their list, and what they have cost.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::Uri;
use serde_json::{Value, json};

use super::request::{Answer, Query, project_of};
use base::error::{Code, Result};
use jobs::app::App;
use jobs::delegation::InTree;
use jobs::worker::recovery;
use jobs::{Filter, Job, JobKind, Search};

const LISTED: u32 = 50;
const MOST_LISTED: u32 = 2000;
const MOST_DAYS: u32 = 366;
/// These come before all other jobs, in this order.
const GROUPS: [(&str, Filter); 3] = [
    ("waiting", Filter::Waiting),
    ("review", Filter::Review),
    ("running", Filter::Running),
];

pub(super) async fn jobs(State(app): State<Arc<App>>, uri: Uri) -> Answer {
    let query = Query::of(&uri);
    let limit = query.number("limit", MOST_LISTED)?.unwrap_or(LISTED);
    let search = Search {
        all_projects: query.has_all_projects(),
        text: query.text("search").to_owned(),
        filter: filter(query.text("filter"))?,
    };
    let mut page = json!({"project": app.jobs.project()});
    for job in app.jobs.search(&search, Some(Filter::Running), limit)? {
        // One project's trouble must not hide the jobs of the others.
        if let Err(error) = recovery::recover(&project_of(&app, &job), job.id) {
            tracing::warn!("{error}");
        }
    }

    let mut trees = HashMap::new();
    let mut is_applied = |job: &Job| -> Result<bool> {
        if !job.is_finished() || job.kind == JobKind::Text {
            return Ok(false);
        }
        let tree = trees
            .entry(job.project.clone())
            .or_insert_with(|| InTree::new(&app.jobs, job.project.as_ref()));
        tree.is_applied(job.id)
    };
    let mut shown = HashSet::new();
    let mut has_more = false;
    let groups = GROUPS.map(|(name, group)| (name, Some(group)));
    for (name, group) in groups.into_iter().chain([("others", None)]) {
        let mut found = app.jobs.search(&search, group, limit + 1)?;
        has_more |= found.len() > limit as usize;
        found.truncate(limit as usize);
        let mut rows = Vec::new();
        for job in found {
            let is_applied = is_applied(&job)?;
            // Git may have brought in a diff that no apply did.
            let is_misplaced = name == "review" && is_applied;
            if !is_misplaced && shown.insert(job.id) {
                rows.push(row(&job, is_applied));
            }
        }
        page[name] = rows.into();
    }
    page["has_more"] = (has_more && limit < MOST_LISTED).into();
    Ok(Json(page))
}

fn filter(word: &str) -> Result<Option<Filter>> {
    if word.is_empty() {
        return Ok(None);
    }
    serde_json::from_value(word.into())
        .map_err(|error| Code::InvalidArgument.error(format!("`filter`: {error}")))
}

/// What the list shows of a job, and what the job's own view begins with.
pub(super) fn row(job: &Job, is_applied: bool) -> Value {
    let cost = job.spending.cost();
    json!({
        "id": job.id,
        "project": job.project,
        "subject": job.subject,
        "doer": job.doer,
        "status": job.status(),
        "verdict": job.verdict,
        "grade": job.grade(),
        "applied": is_applied,
        "model": job.spending.model,
        "cost_usd": cost.usd,
        "cost_is_lower_bound": cost.is_lower_bound,
        "progress": job.progress,
        "question": job.question,
        "error": job.error.as_ref().map(ToString::to_string),
        "created_at": job.created_at,
    })
}

pub(super) async fn spending(State(app): State<Arc<App>>, uri: Uri) -> Answer {
    let query = Query::of(&uri);
    let count = query.number("days", MOST_DAYS)?.unwrap_or(30);
    // The store's days are those of this machine, and a browser may be in another time zone.
    let today = jiff::ZonedDateTime::now().date();
    let days = today.series(jiff::Span::new().days(-1));
    let mut days: Vec<_> = days.take(count as usize).collect();
    days.reverse();
    let spent = app.jobs.daily_usage(count, query.has_all_projects())?;
    Ok(Json(json!({"days": days, "spent": spent})))
}
