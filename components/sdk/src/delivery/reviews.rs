//! Review cycles. A finding stays open until a later look at the change says that it is settled.

use super::attempts::Delivery;
use super::editor::Editor;
use crate::findings::{self, Proof, ReviewFinding};
use crate::review::{self, Opinion};
use crate::text::{clip, paragraphs, section};
use crate::{Brief, Failure, progress, workspace};

const NO_VERDICT: &str = "the reviewer did not come to a verdict";

pub enum Review {
    Approved,
    /// The review did not take place, for this reason.
    Skipped(String),
    Findings {
        findings: Vec<ReviewFinding>,
        /// Whether the files hold a revision made for them.
        revised: bool,
    },
}

/// The open findings of one series of reviews.
#[derive(Default)]
struct Thread {
    findings: Vec<ReviewFinding>,
    /// Something has happened since they were raised that could settle them.
    is_answered: bool,
    /// The latest full review came to no verdict, which only another full review makes up for.
    lacks_verdict: bool,
}

impl Thread {
    /// A reviewer is asked to repeat what is still open, so the findings of one who came to a
    /// verdict replace the earlier ones. Those that are `low` never stay open.
    fn take_in(&mut self, opinion: &Opinion) {
        if opinion.has_verdict {
            // What a test has shown, only that test can settle.
            self.findings
                .retain(|finding| finding.proof.as_ref().is_some_and(Proof::still_holds));
        }
        for finding in &opinion.findings {
            if finding.is_serious() {
                findings::add(&mut self.findings, finding.clone());
            }
        }
    }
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
            lacks_verdict: false,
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

    pub fn open_findings(&self) -> Vec<ReviewFinding> {
        self.reviews.open_findings()
    }

    /// The extras `review`, `open-findings` and `findings`, for the role's outcome.
    pub fn review_extras(&self) -> Vec<(String, String)> {
        let mut extras = vec![("review".into(), self.reviews.status().into())];
        extras.extend(findings::extras(&self.open_findings()));
        extras
    }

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
        thread.take_in(&opinion);
        thread.lacks_verdict = !opinion.has_verdict;
        let findings = opinion.findings;
        if findings.is_empty() {
            return Ok(match opinion.has_verdict {
                true => Review::Approved,
                false => Review::Skipped(NO_VERDICT.into()),
            });
        }

        // Findings that are all `low` are not worth the cost and the risk of a revision.
        let mut revised = false;
        thread.is_answered = false;
        if findings.iter().any(ReviewFinding::is_serious) && self.can_be_revised() {
            let earlier_disputes = self.disputes();
            revised = self.revise(&findings::list(&findings), &diff)?;
            let disputes = self.disputes();
            thread.is_answered = revised || (!disputes.is_empty() && disputes != earlier_disputes);
        }
        Ok(Review::Findings { findings, revised })
    }

    /// Has the closing look if the findings were answered, and records those that stay open.
    fn close(&mut self, brief: Brief, mut thread: Thread) -> Result<(), Failure> {
        if thread.lacks_verdict {
            progress::warn(&format!("A review is incomplete: {NO_VERDICT}."));
            self.reviews.has_gap = true;
        }
        if !thread.findings.is_empty()
            && thread.is_answered
            && self.can_be_revised()
            && let Some(opinion) = self.closing_look(brief, &thread)?
        {
            self.reviews.has_gap |= opinion.is_partial;
            thread.take_in(&opinion);
        }
        for finding in thread.findings {
            findings::add(&mut self.reviews.open, finding);
        }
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
        let earlier = findings::list(&thread.findings);
        paragraphs(&[
            &section("Earlier findings", &clip(&earlier, 8_000)),
            &section("What the author disputes", &clip(&self.disputes(), 2_000)),
        ])
    }

    fn disputes(&self) -> String {
        disputes_in(self.summary().unwrap_or(""))
    }
}

/// The lines of a summary in which the author disputes a finding.
fn disputes_in(summary: &str) -> String {
    let mut disputes = String::new();
    for line in summary.lines() {
        if line.replace('*', "").to_lowercase().contains("disputed:") {
            disputes += line;
            disputes.push('\n');
        }
    }
    disputes
}

#[cfg(test)]
mod tests {
    use super::disputes_in;

    #[test]
    fn only_marked_lines_are_disputes() {
        let dispute = "- **Disputed**: 50 is in the task.\n";
        assert_eq!(disputes_in(&format!("Fixed the sum.\n{dispute}")), dispute);
        assert_eq!(disputes_in("I disagree."), "");
    }
}
