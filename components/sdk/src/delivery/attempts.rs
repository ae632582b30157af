//! Edits and their verification: retries, revisions, and taking back those that do harm.

use super::complaint;
use super::editor::{Editor, Ending};
use super::review_record::ReviewRecord;
use crate::text::{headline, paragraphs};
use crate::types::unless_fatal;
use crate::workspace::{self, Verification};
use crate::{Failure, Task, caller, progress};

const TAKEN_BACK: &str = "The latest edits made the change worse or were left unfinished, so they \
                          were taken back. Read files again before you edit them.";
const NEWS: &str = "Before your work is handed in, there is a message. Do what it asks, and then \
                    sum up the whole change.";

/// Takes a change from its first version to a verified, reviewed one.
pub struct Delivery<'a, E> {
    pub editor: E,
    /// How the latest edit that is still in the files ended.
    pub ending: Ending,
    /// The latest verification. `None` when the task leaves verifying to the caller.
    pub verification: Option<Verification>,
    pub(super) task: &'a Task,
    pub(super) reviews: ReviewRecord,
    retries_left: u8,
    /// The diffs whose verification the editor has been told about.
    handed_back: Vec<String>,
    /// The editor has yet to hear that its latest edits were taken back.
    was_taken_back: bool,
    /// The id of the last note for which the editor was called back, whether or not it can hear.
    announced: u64,
    summary: Option<String>,
    blocker: Option<String>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Standing {
    Failed,
    Unverified,
    Passed,
}

/// A finished change, to go back to if further edits make it worse.
struct Fallback {
    savepoint: u32,
    standing: Standing,
    ending: Ending,
    /// Going back would also undo what was done for any later note.
    heard: u64,
}

impl<'a, E: Editor> Delivery<'a, E> {
    /// Verifies the first edit, and hands back what is wrong with it while attempts are left.
    pub fn verify(editor: E, ending: Ending, task: &'a Task) -> Result<Self, Failure> {
        let mut delivery = Self {
            editor,
            ending: ending.clone(),
            verification: None,
            task,
            retries_left: task.max_attempts.saturating_sub(1),
            handed_back: Vec::new(),
            was_taken_back: false,
            announced: 0,
            summary: None,
            blocker: None,
            reviews: ReviewRecord::continuing(task),
        };
        delivery.record(ending);
        delivery.settle()?;
        Ok(delivery)
    }

    /// The summary of the latest finished edit that is still in the files.
    pub fn summary(&self) -> Option<&str> {
        self.summary.as_deref()
    }

    /// Why the editor gave up, even if the edit in which it did so was taken back.
    pub fn blocker(&self) -> Option<&str> {
        self.blocker.as_deref()
    }

    /// Hands over the notes that came after the editor's last request, and verifies what it does
    /// about them. Returns whether there were any.
    pub fn catch_up(&mut self) -> Result<bool, Failure> {
        if !self.pass_on_notes()? {
            return Ok(false);
        }
        self.settle()?;
        Ok(true)
    }

    /// The extra `heard`, for the role's outcome.
    pub fn heard_extra(&self) -> Option<(String, String)> {
        let heard = self.editor.heard();
        (heard > 0).then(|| ("heard".into(), heard.to_string()))
    }

    fn pass_on_notes(&mut self) -> Result<bool, Failure> {
        let notes = caller::notes(self.editor.heard().max(self.announced));
        let Some(last) = notes.last() else {
            return Ok(false);
        };
        self.announced = last.id;
        // The note may bring what was missing. If not, the editor stops again.
        self.blocker = None;
        self.edit(NEWS)?;
        Ok(true)
    }

    /// Verifies and retries. Retries that make a passing change worse for good are taken back.
    fn settle(&mut self) -> Result<(), Failure> {
        if self.task.max_attempts == 0 {
            return Ok(());
        }
        let mut last_pass = None;
        let result = self.retry_until_settled(&mut last_pass);
        let Some(fallback) = last_pass.filter(|pass| pass.heard == self.editor.heard()) else {
            return result;
        };
        let Some(setback) = self.setback(&fallback, &result) else {
            return Ok(());
        };
        self.take_back(
            fallback,
            &format!("The retry after a pass {setback}"),
            "",
            result,
        )
    }

    fn retry_until_settled(&mut self, last_pass: &mut Option<Fallback>) -> Result<(), Failure> {
        loop {
            while self.pass_on_notes()? {}
            progress::report("Verifying");
            let verification = self.verification.insert(workspace::verify()?);
            let diff = workspace::diff()?;
            if self.retries_left == 0 || matches!(self.ending, Ending::Stopped(_)) {
                return Ok(());
            }
            let Some(complaint) = complaint::about(verification, &diff) else {
                return Ok(());
            };
            // An editor that has heard this and changed nothing stands by its work. In a team, a
            // failure may still be another member's to mend.
            if self.handed_back.contains(&diff) {
                let has_failed = self.standing() == Standing::Failed;
                if !has_failed || !self.editor.has_another_to_ask(&complaint) {
                    return Ok(());
                }
            }
            if self.standing() == Standing::Passed {
                *last_pass = Some(self.fallback()?);
            }
            self.handed_back.push(diff);
            self.retries_left -= 1;
            let attempts = self.task.max_attempts;
            progress::report(&format!(
                "Attempt {} of {attempts}",
                attempts - self.retries_left
            ));
            self.edit(&complaint)?;
        }
    }

    /// Returns whether the findings led to a revision that was kept. One that makes things worse
    /// is taken back.
    pub(super) fn revise(&mut self, findings: &str, diff: &str) -> Result<bool, Failure> {
        progress::report("Revising");
        let fallback = self.fallback()?;
        let request = paragraphs(&[include_str!("../prompts/revise_change.md"), findings]);
        let result = self.edit_and_settle(&request);
        if fallback.heard != self.editor.heard() {
            return result.map(|()| true);
        }
        let Some(setback) = self.setback(&fallback, &result) else {
            return Ok(workspace::diff()? != diff);
        };
        let cause = format!("The revision after review {setback}");
        let remark = format!(" Still open: {}", headline(findings));
        self.take_back(fallback, &cause, &remark, result)?;
        Ok(false)
    }

    fn edit_and_settle(&mut self, request: &str) -> Result<(), Failure> {
        self.edit(request)?;
        self.settle()
    }

    fn edit(&mut self, request: &str) -> Result<(), Failure> {
        let notice = if self.was_taken_back { TAKEN_BACK } else { "" };
        self.was_taken_back = false;
        let ending = self.editor.edit(&paragraphs(&[notice, request]))?;
        self.record(ending);
        Ok(())
    }

    fn record(&mut self, ending: Ending) {
        match &ending {
            Ending::Done(summary) => self.summary = Some(summary.clone()),
            Ending::Stopped(reason) => {
                let earlier = self.blocker.as_deref().unwrap_or("");
                if !earlier.contains(reason) {
                    self.blocker = Some(paragraphs(&[earlier, reason]));
                }
            }
        }
        self.ending = ending;
    }

    fn fallback(&self) -> Result<Fallback, Failure> {
        Ok(Fallback {
            savepoint: workspace::save()?,
            standing: self.standing(),
            ending: self.ending.clone(),
            heard: self.editor.heard(),
        })
    }

    /// How the edits since `fallback`, which ended in `result`, left the change worse, if they did.
    fn setback(&self, fallback: &Fallback, result: &Result<(), Failure>) -> Option<String> {
        if let Err(failure) = result {
            return Some(format!("failed ({})", failure.explain()));
        }
        if matches!(self.ending, Ending::Stopped(_)) {
            return Some("was not finished".into());
        }
        if self.standing() < fallback.standing {
            return Some("did not pass verification".into());
        }
        None
    }

    /// Restores the files and warns of it. That is tried even if `result` ends the job.
    fn take_back(
        &mut self,
        fallback: Fallback,
        cause: &str,
        remark: &str,
        result: Result<(), Failure>,
    ) -> Result<(), Failure> {
        let restored = workspace::restore(fallback.savepoint);
        let effect = match &restored {
            Ok(()) => "was taken back".into(),
            Err(failure) => format!("could not be taken back ({})", failure.explain()),
        };
        progress::warn(&format!("{cause} and {effect}.{remark}"));
        unless_fatal(result)?;
        // The files still hold work that failed or is unfinished, and nothing may say otherwise.
        restored?;
        self.was_taken_back = true;
        self.record(fallback.ending);
        if self.verification.is_some() {
            self.verification = Some(workspace::verify()?);
        }
        Ok(())
    }

    pub(super) fn can_be_revised(&self) -> bool {
        self.standing() > Standing::Failed && matches!(self.ending, Ending::Done(_))
    }

    fn standing(&self) -> Standing {
        match &self.verification {
            Some(verification) if verification.verdict == "passed" => Standing::Passed,
            Some(verification) if verification.verdict == "failed" => Standing::Failed,
            _ => Standing::Unverified,
        }
    }
}
