//! Review cycles. A finding stays open until a later look at the change says that it is settled.

use super::attempts::Delivery;
use super::editor::Editor;
use super::findings;
use crate::review::{self, Opinion};
use crate::text::{clip, paragraphs, section};
use crate::{Brief, Failure, progress, workspace};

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

/// The open findings of one series of reviews.
#[derive(Default)]
struct Thread {
    findings: String,
    /// Something has happened since they were raised that could settle them.
    is_answered: bool,
}

impl<E: Editor> Delivery<'_, E> {
    /// Runs up to `cycles` reviews, each with its revision, and then the closing look if one is
    /// due. A change that fails or is unfinished is not worth a review.
    ///
    /// A note that comes meanwhile changes the task, so the work and its reviews then go on.
    pub fn review_cycles(&mut self, brief: Brief, cycles: u8) -> Result<Vec<Review>, Failure> {
        self.catch_up()?;
        let mut reviews = self.review_as_it_stands(brief, cycles)?;
        while self.catch_up()? {
            self.reviews.inherited = std::mem::take(&mut self.reviews.open);
            reviews.extend(self.review_as_it_stands(brief, cycles)?);
        }
        Ok(reviews)
    }

    fn review_as_it_stands(&mut self, brief: Brief, cycles: u8) -> Result<Vec<Review>, Failure> {
        // The follow-up's task or its edits may have settled what the earlier job left open.
        let mut thread = Thread {
            findings: std::mem::take(&mut self.reviews.inherited),
            is_answered: true,
        };
        let mut reviews = Vec::new();
        while reviews.len() < cycles.into() && self.can_be_revised() {
            progress::report(&format!("Review {} of {cycles}", reviews.len() + 1));
            let review = self.cycle(brief, &mut thread)?;
            let revised = matches!(review, Review::Findings { revised: true, .. });
            reviews.push(review);
            if !revised {
                break;
            }
        }
        self.close(brief, thread)?;
        Ok(reviews)
    }

    /// One review of the diff, with its revision and closing look. Its approval does not close the
    /// findings of other reviews.
    pub fn review(&mut self, brief: Brief) -> Result<Review, Failure> {
        let mut thread = Thread::default();
        let review = self.cycle(brief, &mut thread)?;
        self.close(brief, thread)?;
        Ok(review)
    }

    /// The text of the findings that are open. It is empty if there are none.
    pub fn open_findings(&self) -> String {
        self.reviews.open_findings()
    }

    /// The extras `review` and `findings`, for the role's outcome.
    pub fn review_extras(&self) -> Vec<(String, String)> {
        let mut extras = vec![("review".into(), self.reviews.status().into())];
        let findings = self.open_findings();
        if !findings.is_empty() {
            extras.push(("findings".into(), findings));
        }
        extras
    }

    /// The reviewer is asked to repeat what is still open, so its findings replace the thread's.
    fn cycle(&mut self, brief: Brief, thread: &mut Thread) -> Result<Review, Failure> {
        let diff = workspace::diff()?;
        if diff.is_empty() {
            return Ok(Review::Skipped("nothing changed".into()));
        }
        let opinion = match review::full_review(brief, self.task, &diff, &self.describe(thread)) {
            Ok(opinion) => opinion,
            Err(failure) if failure.is_fatal() => return Err(failure),
            Err(failure) => {
                let cause = failure.explain();
                progress::warn(&format!(
                    "A review failed, so the change stands without it. {cause}"
                ));
                self.reviews.has_gap = true;
                return Ok(Review::Skipped(cause));
            }
        };
        self.reviews.was_reviewed = true;
        self.reviews.has_gap |= opinion.is_partial;
        *thread = Thread::default();
        let Some(findings) = opinion.findings else {
            return Ok(Review::Approved);
        };

        // Findings that are all `low` are not worth the cost and the risk of a revision.
        thread.findings = findings::serious(&findings);
        let mut revised = false;
        if !thread.findings.is_empty() && self.can_be_revised() {
            let earlier_disputes = self.disputes();
            revised = self.revise(&findings, diff)?;
            let disputes = self.disputes();
            thread.is_answered = revised || (!disputes.is_empty() && disputes != earlier_disputes);
        }
        Ok(Review::Findings { findings, revised })
    }

    /// Has the closing look if the findings were answered, and records those that stay open.
    fn close(&mut self, brief: Brief, thread: Thread) -> Result<(), Failure> {
        if thread.findings.is_empty() {
            return Ok(());
        }
        let mut remark = String::new();
        if thread.is_answered
            && self.can_be_revised()
            && let Some(opinion) = self.closing_look(brief, &thread)?
        {
            self.reviews.has_gap |= opinion.is_partial;
            let Some(reply) = opinion.findings else {
                return Ok(());
            };
            if reply.trim() != thread.findings {
                remark = format!("On a second look: {}", reply.trim());
            }
        }
        self.reviews.open = paragraphs(&[&self.reviews.open, &thread.findings, &remark]);
        Ok(())
    }

    /// Returns `None` if the look could not be had.
    fn closing_look(&self, brief: Brief, thread: &Thread) -> Result<Option<Opinion>, Failure> {
        progress::report("Checking the findings");
        let diff = workspace::diff()?;
        match review::closing_look(brief, self.task, &diff, &self.describe(thread)) {
            Ok(opinion) => Ok(Some(opinion)),
            Err(failure) if failure.is_fatal() => Err(failure),
            Err(failure) => {
                progress::warn(&format!(
                    "The review's findings could not be checked again, so they stay open. {}",
                    failure.explain()
                ));
                Ok(None)
            }
        }
    }

    /// The open findings and the author's case against them, as a reviewer is shown them.
    fn describe(&self, thread: &Thread) -> String {
        if thread.findings.is_empty() {
            return String::new();
        }
        paragraphs(&[
            &section("Earlier findings", &clip(&thread.findings, 8_000)),
            &section("What the author disputes", &clip(&self.disputes(), 2_000)),
        ])
    }

    fn disputes(&self) -> String {
        findings::disputes(self.summary().unwrap_or(""))
    }
}
