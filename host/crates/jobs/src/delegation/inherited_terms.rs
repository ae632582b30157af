//! Holds a follow-up to what the work before it had to show, since that work is in its diff too.

use super::inheritance::Inheritance;
use super::lineage;
use crate::spec::Work;
use crate::{Job, JobId, JobStore};
use base::error::Result;
use evidence::Verdict;
use evidence::grading::Grading;
use languages::ecosystems::{FileKind, TestId, classify};

/// Adds to the `grading` of a job that has these `predecessors`, and the command `verify`.
pub fn add_inherited_terms(
    jobs: &JobStore,
    predecessors: &[JobId],
    verify: Option<&str>,
    grading: &mut Grading,
) -> Result<()> {
    for earlier in lineage::tips(jobs, predecessors) {
        if let Work::Edit(edit) = jobs.spec(earlier.id)?.work {
            let has_other_command = verify != edit.verify.as_deref();
            let failing = tests_left_failing(jobs, &earlier, &edit.grading, has_other_command)?;
            grading.must_pass.extend(failing);
        }
    }
    for (id, changes) in Inheritance::of(jobs, predecessors)?.missing {
        if let Work::Edit(edit) = jobs.spec(id)?.work {
            let mut paths: Vec<String> = changes.into_iter().map(|change| change.path).collect();
            paths.retain(|path| classify(path) != FileKind::Document);
            grading.inherit_intents(&edit.grading, paths);
        }
    }
    Ok(())
}

/// The same for a job that mends the change of this `check`.
pub fn add_terms_of_check(
    jobs: &JobStore,
    check: JobId,
    verify: Option<&str>,
    grading: &mut Grading,
) -> Result<()> {
    let spec = jobs.spec(check)?;
    let Some(graders) = spec.work.graders() else {
        return Ok(());
    };
    let has_other_command = verify != graders.verify.as_deref();
    grading.must_pass.extend(tests_left_failing(
        jobs,
        &jobs.find(check)?,
        &graders.grading,
        has_other_command,
    )?);
    let mut paths: Vec<String> = jobs
        .file_totals(check)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    paths.retain(|path| classify(path) != FileKind::Document);
    grading.inherit_intents(&graders.grading, paths);
    Ok(())
}

/// The project's own tests and the hidden ones that the earlier work failed, if `verify` may not run them.
fn tests_left_failing(
    jobs: &JobStore,
    earlier: &Job,
    grading: &Grading,
    has_other_command: bool,
) -> Result<Vec<TestId>> {
    let Some(evidence) = &earlier.evidence else {
        return Ok(Vec::new());
    };
    if earlier.has_cleared_its_failures() {
        return Ok(Vec::new());
    }
    let mut tests = grading.must_pass.clone();
    if earlier.verdict == Some(Verdict::Failed) && has_other_command {
        let files = jobs.file_totals(earlier.id)?;
        let is_workers_own = |id: &TestId| {
            let file = id.unit();
            files.iter().any(|changed| changed.path == file)
        };
        let broken = evidence.broken.first.iter();
        tests.extend(broken.filter(|id| !is_workers_own(id)).cloned());
        tests.extend(evidence.still_failing.first.iter().cloned());
        // No exam is held after a failed verdict, so these doubts are not an exam's.
        let doubts = evidence.doubts.iter();
        let failures = doubts.filter(|doubt| doubt.code.is_failing_test());
        tests.extend(failures.filter_map(|doubt| Some(doubt.at.as_ref()?.test()?.to_owned())));
    }
    tests.sort();
    tests.dedup();
    Ok(tests)
}
