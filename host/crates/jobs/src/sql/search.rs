//! Finds jobs for a person who looks through them.

use rusqlite::named_params;
use serde::Deserialize;

use super::rows::select;
use super::store::JobStore;
use crate::id::JobId;
use crate::job::Job;
use crate::spec::EVAL_AGENT;
use base::error::Result;

/// Work that is older than so many later changes no longer asks for a review.
const LATEST_CHANGES: u32 = 200;

pub struct Search {
    pub all_projects: bool,
    /// A job's id, or words of its subject, role or model, in their order.
    pub text: String,
    pub filter: Option<Filter>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Waiting,
    /// It has a diff that was not applied, continued or set aside.
    Review,
    Running,
    Strong,
    Fair,
    Weak,
    Failed,
}

impl Filter {
    /// Each is worded so that an index of `schema/3_page.sql` serves it.
    fn condition(self) -> String {
        let among = |index: &str, condition: &str| {
            format!("id IN (SELECT id FROM jobs INDEXED BY {index} WHERE {condition})")
        };
        let graded = |grade| format!("evidence IS NOT NULL AND evidence ->> 'grade' = '{grade}'");
        match self {
            Self::Waiting => among("waiting_jobs", "status = 'waiting'"),
            Self::Running => among("unfinished_jobs", "finished_at IS NULL"),
            Self::Strong => graded("strong"),
            Self::Fair => graded("fair"),
            Self::Weak => graded("weak"),
            Self::Failed => "(status IN ('failed', 'interrupted') OR verdict = 'failed')".into(),
            Self::Review => {
                let latest = format!(
                    "status = 'done' AND kind IN ('delegate', 'dispatch') AND parent IS NULL
                     AND +plan IS NULL AND (:all OR project = :project) ORDER BY id DESC LIMIT {LATEST_CHANGES}"
                );
                format!(
                    "{} AND set_aside_at = 0 AND verdict IS NOT 'failed'
                     AND EXISTS (SELECT 1 FROM changes WHERE job = id AND stage = 'diff')
                     AND NOT EXISTS (SELECT 1 FROM changes WHERE job = id AND stage = 'applied')
                     AND NOT EXISTS (SELECT 1 FROM links WHERE other = id
                         AND links.kind IN ('continues', 'after'))",
                    among("jobs_with_work", &latest)
                )
            }
        }
    }
}

impl JobStore {
    /// The newest jobs that match both the search and `group`.
    pub fn search(&self, search: &Search, group: Option<Filter>, limit: u32) -> Result<Vec<Job>> {
        // The plus signs keep SQLite from the indexes by project, which hold every job.
        let mut clause = String::from(
            r"(:all OR +project = :project) AND +parent IS NULL AND agent != :eval
              AND (+plan IS NULL OR id = :id)
              AND (:pattern = '%%' OR id = :id OR subject LIKE :pattern ESCAPE '\'
                  OR doer LIKE :pattern ESCAPE '\' OR model LIKE :pattern ESCAPE '\')",
        );
        let filter = search.filter.map(Filter::condition);
        clause += &match (group.map(Filter::condition), filter) {
            // A group is small, and a filter may match every job.
            (Some(group), Some(filter)) => format!(" AND {group} AND +({filter})"),
            (Some(only), None) | (None, Some(only)) => format!(" AND {only}"),
            (None, None) if search.all_projects => String::new(),
            (None, None) => " AND project = :project".to_owned(),
        };
        clause += " ORDER BY id DESC LIMIT :limit";
        let text = search.text.trim();
        let escaped = text
            .replace('\\', r"\\")
            .replace('%', r"\%")
            .replace('_', r"\_");
        let pattern = escaped.split_whitespace().collect::<Vec<_>>().join("%");
        let values = named_params! {
            ":all": search.all_projects,
            ":project": self.project,
            ":eval": EVAL_AGENT,
            ":pattern": format!("%{pattern}%"),
            ":id": text.parse::<JobId>().ok(),
            ":limit": limit,
        };
        self.db
            .read(|connection| select(connection, &clause, values))
    }

    /// Takes the job out of those that wait for a review. Its diff stays until it is pruned.
    pub fn set_aside(&self, id: JobId) -> Result<()> {
        self.db.write(|transaction| {
            let sql = "UPDATE jobs SET set_aside_at = ? WHERE id = ?";
            transaction.execute(sql, [base::now(), id.0])?;
            Ok(())
        })
    }
}
