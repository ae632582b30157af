//! How a job stands to other jobs.

use serde::{Deserialize, Serialize};

use crate::id::JobId;
use base::text::display_as_serialized;

/// A link lasts as long as the job that has it, even if the `other` job is deleted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JobLink {
    pub kind: LinkKind,
    pub other: JobId,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkKind {
    /// The job goes on with the other's conversation, and with its work if it has any.
    Continues,
    /// The job waits for the other to end, and begins with its work in a conversation of its own.
    After,
    /// The job verifies the other's diff on the project as it is now.
    Verifies,
    /// The job builds on the change that the other has checked, and is graded together with it.
    Mends,
}

display_as_serialized!(LinkKind);

impl LinkKind {
    /// A link of this kind to each of the `others`.
    pub fn to(self, others: impl IntoIterator<Item = JobId>) -> Vec<JobLink> {
        let link = |other| JobLink { kind: self, other };
        others.into_iter().map(link).collect()
    }
}

/// The jobs whose work a job with these `links` begins with.
pub fn predecessors(links: &[JobLink]) -> Vec<JobId> {
    let brings_work = |link: &&JobLink| matches!(link.kind, LinkKind::Continues | LinkKind::After);
    links
        .iter()
        .filter(brings_work)
        .map(|link| link.other)
        .collect()
}

/// How an `earlier` job's change to one file came into a follow-up's copy.
#[derive(Clone, Debug, PartialEq)]
pub struct BaseFile {
    pub earlier: JobId,
    pub path: String,
    /// Whether it became part of the follow-up's diff. Otherwise the snapshot had it already.
    pub is_taken_over: bool,
}
