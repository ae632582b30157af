//! What follows the first edit, for workers and leads alike: verifying, handing failures back, and
//! reviewing.

use crate::checkpoint::Checkpoint;
use crate::text::{headline, paragraphs, section};
use crate::types::unless_fatal;
use crate::workspace::{self, Verification};
use crate::{Brief, Failure, Task, progress, project, review};

/// Takes a change from its first version to a verified, reviewed one.
pub struct Delivery<'a, E> {
    pub editor: E,
    /// How the latest edit that is still in the files ended.
    pub ending: Ending,
    /// The latest verification. `None` when the task leaves verifying to the caller.
    pub verification: Option<Verification>,
    task: &'a Task,
    retries_left: u8,
}

/// Whoever changes the files when asked to.
pub trait Editor {
    fn edit(&mut self, request: &str) -> Result<Ending, Failure>;
}

/// How an edit ended.
#[derive(Clone)]
pub enum Ending {
    /// With this summary.
    Done(String),
    /// Early, for this reason. Asking again would not help.
    Stopped(String),
}

pub enum Review {
    Approved,
    /// The review did not take place, for this reason.
    Skipped(String),
    Findings {
        findings: String,
        /// Whether the files hold a revision made for them.
        revised: bool,
    },
}

impl<'a, E: Editor> Delivery<'a, E> {
    /// Verifies the first edit, and hands back what is wrong with it while attempts are left.
    pub fn verify(editor: E, ending: Ending, task: &'a Task) -> Result<Self, Failure> {
        let retries_left = task.max_attempts.saturating_sub(1);
        let mut delivery = Self {
            editor,
            ending,
            verification: None,
            task,
            retries_left,
        };
        delivery.settle()?;
        Ok(delivery)
    }

    /// Runs up to `cycles` reviews, each with its revision. A change that fails or is unfinished
    /// is not worth one.
    pub fn review_cycles(&mut self, brief: Brief, cycles: u8) -> Result<Vec<Review>, Failure> {
        let mut reviews = Vec::new();
        while reviews.len() < cycles.into() && self.can_be_revised() {
            progress::report(&format!("Review {} of {cycles}", reviews.len() + 1));
            let review = self.review(brief)?;
            let revised = matches!(review, Review::Findings { revised: true, .. });
            reviews.push(review);
            if !revised {
                break;
            }
        }
        Ok(reviews)
    }

    /// One review of the diff and, if it has findings, a revision.
    pub fn review(&mut self, brief: Brief) -> Result<Review, Failure> {
        let diff = workspace::diff()?;
        if diff.is_empty() {
            return Ok(Review::Skipped("nothing changed".into()));
        }
        match review::critique_diff(brief, self.task, &diff) {
            Ok(None) => Ok(Review::Approved),
            Ok(Some(findings)) => {
                let revised = self.can_be_revised() && self.revise(&findings, diff)?;
                Ok(Review::Findings { findings, revised })
            }
            Err(failure) if failure.is_fatal() => Err(failure),
            Err(failure) => {
                progress::warn(&format!(
                    "A review failed, so the change stands without it. {}",
                    failure.explain()
                ));
                Ok(Review::Skipped(failure.explain()))
            }
        }
    }

    fn settle(&mut self) -> Result<(), Failure> {
        if self.task.max_attempts == 0 {
            return Ok(());
        }
        let mut disputed_diff = None;
        loop {
            progress::report("Verifying");
            let verification = self.verification.insert(workspace::verify()?);
            let diff = workspace::diff()?;
            // An editor that heard the objections and changed nothing stands by its work.
            let insists = verification.verdict != "failed" && disputed_diff.as_ref() == Some(&diff);
            if self.retries_left == 0 || insists || matches!(self.ending, Ending::Stopped(_)) {
                return Ok(());
            }
            let Some(complaint) = complaint(verification, &diff) else {
                return Ok(());
            };
            self.retries_left -= 1;
            progress::report(&format!(
                "Attempt {} of {}",
                self.attempt(),
                self.task.max_attempts
            ));
            disputed_diff = Some(diff);
            self.ending = self.editor.edit(&complaint)?;
        }
    }

    /// Returns whether the findings led to a revision that was kept. One that makes things worse
    /// is taken back.
    fn revise(&mut self, findings: &str, diff: String) -> Result<bool, Failure> {
        progress::report("Revising");
        let checkpoint = Checkpoint::of(diff)?;
        let standing = self.standing();
        let ending = self.ending.clone();
        let request = paragraphs(&[include_str!("prompts/revise_change.md"), findings]);
        let attempt = self.edit_and_settle(&request);
        let cause = match &attempt {
            Err(failure) => format!("failed ({})", failure.explain()),
            Ok(()) if matches!(self.ending, Ending::Stopped(_)) => "was not finished".into(),
            Ok(()) if self.standing() < standing => "did not pass verification".into(),
            Ok(()) => return Ok(!checkpoint.is_current()?),
        };
        let restored = checkpoint.restore();
        let result = if let Ok(true) = restored {
            "was taken back"
        } else {
            "could not be taken back in full"
        };
        progress::warn(&format!(
            "The revision after review {cause} and {result}. Still open: {}",
            headline(findings)
        ));
        unless_fatal(attempt)?;
        unless_fatal(restored)?;
        self.ending = ending;
        if self.verification.is_some() {
            self.verification = Some(workspace::verify()?);
        }
        Ok(false)
    }

    fn edit_and_settle(&mut self, request: &str) -> Result<(), Failure> {
        self.ending = self.editor.edit(request)?;
        self.settle()
    }

    fn attempt(&self) -> u8 {
        self.task.max_attempts - self.retries_left
    }

    fn can_be_revised(&self) -> bool {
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

#[derive(PartialEq, PartialOrd)]
enum Standing {
    Failed,
    Unverified,
    Passed,
}

/// What to tell the editor about a verification, or `None` if there is nothing for it to fix.
fn complaint(verification: &Verification, diff: &str) -> Option<String> {
    let failure = match &verification.command {
        Some(command) if verification.verdict == "failed" => paragraphs(&[
            &format!("`{command}` failed."),
            &project::excerpt(&verification.output, 12_000),
        ]),
        _ => String::new(),
    };
    let unchanged = if diff.is_empty() {
        "No file has changed. Code in a reply is not saved: use the tools."
    } else {
        ""
    };
    let objections: String = verification
        .objections
        .iter()
        .map(|objection| format!("- {objection}\n"))
        .collect();
    let problems = paragraphs(&[unchanged, &failure, &section("Objections", &objections)]);
    if problems.is_empty() {
        return None;
    }
    Some(paragraphs(&[&problems, include_str!("prompts/retry.md")]))
}
