//! Each import that a job's roles called, with its answer. It serves as the transcript, as the source of role tests, and
//! for resuming: a second run is given the recorded answers and executes nothing until they run out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rusqlite::{Connection, params};
use serde::Serialize;

use crate::app::App;
use crate::db::Json;
use crate::error::{Code, Result};
use crate::jobs::JobId;
use crate::model::Message;
use crate::roles::{Answer, Import};
use crate::text;

/// What one run may add to the store.
const LARGEST_JOURNAL: usize = 256 << 20;

#[derive(Serialize)]
pub struct Step {
    pub role: String,
    /// A chat lacks its first `shared` messages, which are those of the chat before it.
    pub request: Import,
    pub shared: usize,
    pub answer: Answer,
}

/// A job's steps in order.
pub fn steps(app: &App, job: JobId) -> Result<Vec<Step>> {
    app.db.read(|connection| {
        let mut query = connection.prepare(
            "SELECT role, request, shared, answer FROM journal WHERE job = ? ORDER BY step",
        )?;
        let steps = query.query_map([job], |row| {
            let (Json(request), Json(answer)) = (row.get(1)?, row.get(3)?);
            Ok(Step {
                role: row.get(0)?,
                request,
                shared: row.get::<_, u32>(2)? as usize,
                answer,
            })
        })?;
        Ok(steps.collect::<rusqlite::Result<_>>()?)
    })
}

/// Takes back the failed chats at the end, so that a resumed job asks again instead of replaying the failure.
pub fn reopen(connection: &Connection, job: JobId) -> Result<()> {
    let after_last_settled = "DELETE FROM journal WHERE job = ?1
        AND step > coalesce((SELECT max(step) FROM journal WHERE job = ?1 AND settled), -1)";
    Ok(connection.execute(after_last_settled, [job]).map(drop)?)
}

/// A running job's place in its journal.
pub struct Cursor {
    job: JobId,
    next_step: u32,
    recorded: VecDeque<(String, Answer)>,
    last_chat: Vec<Message>,
    written: Arc<AtomicUsize>,
}

/// A step that is about to be executed.
pub struct Entry {
    job: JobId,
    step: u32,
    digest: String,
    shared: u32,
    request: String,
    written: Arc<AtomicUsize>,
}

pub enum Next {
    Replay(Answer),
    Execute(Entry),
}

impl Cursor {
    pub fn empty(job: JobId) -> Self {
        Self {
            job,
            next_step: 0,
            recorded: VecDeque::new(),
            last_chat: Vec::new(),
            written: Arc::default(),
        }
    }

    pub fn load(app: &App, job: JobId) -> Result<Self> {
        let recorded = app.db.read(|connection| {
            let mut query = connection
                .prepare("SELECT digest, answer FROM journal WHERE job = ? ORDER BY step")?;
            let rows =
                query.query_map([job], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })?;
        Ok(Self {
            recorded,
            ..Self::empty(job)
        })
    }

    pub fn advance(&mut self, import: &Import) -> Result<Next> {
        let mut request = serde_json::to_string(import)?;
        let (digest, step) = (text::sha256(&request), self.next_step);
        self.next_step += 1;
        let mut shared = 0;
        // Each chat repeats the conversation so far; stored whole, a journal would grow with the square of its length.
        if let Import::Chat { messages, tools } = import {
            shared = self
                .last_chat
                .iter()
                .zip(messages)
                .take_while(|(before, now)| before == now)
                .count();
            if shared > 0 {
                request = serde_json::to_string(&Import::Chat {
                    messages: messages[shared..].into(),
                    tools: tools.clone(),
                })?;
            }
            self.last_chat.truncate(shared);
            self.last_chat.extend_from_slice(&messages[shared..]);
        }
        match self.recorded.pop_front() {
            None if self.written.load(Ordering::Relaxed) > LARGEST_JOURNAL => {
                Err(Code::BudgetExceeded.error("the job has read and written over 256 MiB. Split the task"))
            }
            None => Ok(Next::Execute(Entry {
                job: self.job,
                step,
                digest,
                shared: shared as u32,
                request,
                written: self.written.clone(),
            })),
            Some((recorded, answer)) if recorded == digest => Ok(Next::Replay(answer)),
            Some(_) => Err(Code::Interrupted.error(format!(
                "at step {step} the role asked for something else than on its first run, so the job cannot be resumed. \
                 Its diff is kept: go on with `continue_job`"
            ))),
        }
    }
}

impl Entry {
    /// `settled` says that the step was paid for or changed the copy, so that it must never be taken back.
    pub fn write(
        &self,
        connection: &Connection,
        role: &str,
        answer: &Answer,
        settled: bool,
    ) -> Result<()> {
        let Self {
            job,
            step,
            digest,
            shared,
            request,
            written,
        } = self;
        let answer = serde_json::to_string(answer)?;
        written.fetch_add(request.len() + answer.len(), Ordering::Relaxed);
        let mut insert = connection.prepare_cached(
            "INSERT INTO journal (job, step, role, digest, shared, settled, request, answer)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        Ok(insert
            .execute(params![
                job, step, role, digest, shared, settled, request, answer
            ])
            .map(drop)?)
    }
}
