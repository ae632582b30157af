//! The `caller` import: the notes that a job is given, and its questions.

use std::sync::atomic::Ordering;

use super::grants::Grants;
use super::journal::Next;
use super::state::Session;
use base::error::{Code, Result};
use roles::{Answer, CallerCall, Import, Reply};

/// As JSON, since it must fit a receipt.
const LONGEST_QUESTION: usize = 1600;

impl Session {
    /// An error with the code `Waiting` ends the run. Its step stays out of the journal, and so is
    /// executed again by the worker that the answer starts.
    pub(super) fn use_caller(
        &self,
        role: &str,
        grants: Grants,
        call: CallerCall,
    ) -> Result<Answer> {
        let import = Import::Caller(call.clone());
        let next = self.journal.lock().advance(role, &import)?;
        let answer = match next {
            Next::Replay(answer) => answer,
            Next::Execute(step) => {
                let answer = match call {
                    CallerCall::Notes { after } => self.notes_after(after, grants)?,
                    CallerCall::Ask { question } => self.ask(question.trim(), grants)?,
                };
                let row = self.journal.lock().complete(step, &answer, false)?;
                self.services.jobs.add_step(self.id, &row)?;
                answer
            }
        };
        if let Ok(Reply::Notes(notes)) = &answer
            && let Some(last) = notes.last()
        {
            self.last_note.fetch_max(last.id, Ordering::Relaxed);
        }
        Ok(answer)
    }

    fn notes_after(&self, after: u64, grants: Grants) -> Result<Answer> {
        let jobs = &self.services.jobs;
        // The answer to one candidate holds for all, so the others stop between two requests too.
        if grants.ask
            && let Some(question) = jobs.open_question(self.id)?
        {
            return Err(Code::Waiting.error(question));
        }
        Ok(Ok(Reply::Notes(jobs.notes(self.id, after)?)))
    }

    fn ask(&self, question: &str, grants: Grants) -> Result<Answer> {
        if !grants.ask {
            return Ok(Err(Code::Forbidden.error("this job may not ask")));
        }
        if question.is_empty() || serde_json::to_string(question)?.len() > LONGEST_QUESTION {
            return Ok(Err(Code::InvalidArgument.error(format!(
                "a question has 1 to {LONGEST_QUESTION} bytes. Ask only what you cannot find out"
            ))));
        }
        let last_note = self.last_note.load(Ordering::Relaxed);
        if self.services.jobs.notes(self.id, last_note)?.is_empty() {
            return Err(Code::Waiting.error(self.settings.redact(question)));
        }
        Ok(Ok(Reply::DONE))
    }
}
