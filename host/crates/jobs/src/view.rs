//! All that is shown of a job. The receipt, the terminal and the report are each made from this.

use crate::changes::FileTotal;
use crate::id::JobId;
use crate::job::Job;
use crate::plans::Step;
use evidence::VerifySummary;

pub struct JobView {
    pub job: Job,
    /// What the role or team handed back, once it has.
    pub account: Option<String>,
    pub files: Vec<FileTotal>,
    /// Whether any of the diff is in the user's tree.
    pub applied: bool,
    /// Whether a direct team has made it there, so that glm-crew has nothing to take back.
    pub was_made_in_place: bool,
    /// Whether some of the diff is in the tree, and some is not.
    pub is_partly_applied: bool,
    /// The job whose diff this one has verified, and whose files it shows.
    pub verifies: Option<JobId>,
    /// Of a job with a ladder or candidates.
    pub attempt_count: u32,
    /// Of a plan, also while it runs.
    pub steps: Vec<Step>,
}

impl JobView {
    pub fn report_path(&self) -> Option<&str> {
        self.job.state.completion()?.report_path.as_deref()
    }

    /// The verify command and how it fared, if the job had one.
    pub fn verification(&self) -> Option<(&str, &VerifySummary)> {
        let verify = self.job.verify.as_ref()?;
        Some((verify.command.as_deref()?, verify))
    }
}
