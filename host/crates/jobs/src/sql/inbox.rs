//! The completions that are addressed to the store's agent.

use rusqlite::params;

use super::columns::word_in;
use super::store::JobStore;
use crate::id::JobId;
use crate::inbox::InboxEntry;
use crate::job::Job;
use crate::state::{Attention, CompletionEvent, Event};
use base::error::{Code, Result};

impl JobStore {
    /// The completions that are not acknowledged, oldest first.
    pub fn open_completions(&self) -> Result<Vec<InboxEntry>> {
        self.completions(true)
    }

    /// The open completions of which the agent has not been told how they ended.
    pub fn unseen_completions(&self) -> Result<Vec<InboxEntry>> {
        self.completions(false)
    }

    /// Notes that the agent has been shown these completions, so that it can acknowledge them.
    pub fn mark_listed(&self, entries: &[InboxEntry]) -> Result<()> {
        let mut repeats: Vec<JobId> = self.db.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT job FROM events WHERE NOT acknowledged AND unheard_repeat",
            )?;
            let ids = query.query_map([], |row| row.get(0))?;
            Ok(ids.collect::<rusqlite::Result<_>>()?)
        })?;
        repeats.retain(|id| entries.iter().any(|entry| entry.job_id == *id));
        if repeats.is_empty() {
            return Ok(());
        }
        self.record_for_all(&repeats, &CompletionEvent::List)
    }

    /// Notes that the agent has been told how the job ended.
    pub fn mark_seen(&self, job: &Job) -> Result<()> {
        let is_unseen = job
            .state
            .completion()
            .is_some_and(|completion| completion.attention < Attention::Seen);
        if is_unseen && self.is_addressee(job) {
            self.record(job.id, Event::Completion(CompletionEvent::See))?;
        }
        Ok(())
    }

    /// Acknowledges all of the completions or, if one is not the agent's, none.
    pub fn acknowledge(&self, ids: &[JobId]) -> Result<()> {
        for &id in ids {
            let job = self.find(id)?;
            if !self.is_addressee(&job) {
                return Err(Code::InvalidArgument.error(format!(
                    "{id} is addressed to `{}`, who alone can acknowledge it",
                    job.agent
                )));
            }
            if !job.is_finished() {
                return Err(Code::InvalidArgument.error(format!(
                    "{id} is still {}, so there is nothing to acknowledge",
                    job.status()
                )));
            }
        }
        self.record_for_all(ids, &CompletionEvent::Acknowledge)
    }

    pub fn is_addressee(&self, job: &Job) -> bool {
        job.agent == self.agent
    }

    fn completions(&self, seen_too: bool) -> Result<Vec<InboxEntry>> {
        self.db.read_briefly(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT job, status, verdict, report_path, finished_at, evidence ->> 'grade',
                 question
                 FROM events CROSS JOIN jobs ON id = job
                 WHERE NOT acknowledged AND published AND (? OR NOT seen)
                 AND project = ? AND agent = ? ORDER BY job",
            )?;
            let entries = query.query_map(params![seen_too, self.project, self.agent], |row| {
                Ok(InboxEntry {
                    job_id: row.get(0)?,
                    status: row.get(1)?,
                    verdict: word_in(row, 2)?,
                    grade: word_in(row, 5)?,
                    question: row.get(6)?,
                    report_path: row.get(3)?,
                    finished_at: row.get(4)?,
                })
            })?;
            Ok(entries.collect::<rusqlite::Result<_>>()?)
        })
    }
}
