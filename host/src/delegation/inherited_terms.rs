//! Holds a follow-up to what the work before it had to show, since that work is in its diff too.

use std::path::Path;

use super::follow_up;
use super::in_tree::InTree;
use crate::ecosystems::{FileKind, classify};
use crate::error::Result;
use crate::jobs::assessment::DoubtCode;
use crate::jobs::grading::{Grading, Intent};
use crate::jobs::spec::{Edit, Work};
use crate::jobs::{Job, JobId, JobStore, Verdict};

/// Files of these kinds hold styling, settings or prose. Any other source is taken for a program.
const NOT_PROGRAMS: [&str; 14] = [
    "css", "scss", "sass", "less", "html", "svg", "json", "yaml", "yml", "toml", "ini", "cfg",
    "txt", "md",
];

/// Adds to the `grading` of a job that `continues` another, and that has the command `verify`.
pub fn add_inherited_terms(
    jobs: &JobStore,
    continues: JobId,
    verify: Option<&str>,
    grading: &mut Grading,
) -> Result<()> {
    // A job that never got its copy took nothing over.
    let chain = [jobs.find(continues)?].into_iter();
    let mut chain = chain.chain(follow_up::earlier_jobs(jobs, continues));
    let Some(earlier) = chain.find(|job| job.snapshot_at.is_some()) else {
        return Ok(());
    };
    let Work::Edit(edit) = jobs.spec(earlier.id)?.work else {
        return Ok(());
    };
    grading.must_pass = tests_left_failing(&earlier, &edit, verify);

    let standing = InTree::new(jobs, jobs.project_folder()).standing(earlier.id)?;
    let mut paths = Vec::new();
    for file in jobs.file_totals(earlier.id)? {
        if !standing.is_delivered(&file.path) && classify(&file.path) != FileKind::Document {
            paths.push(file.path);
        }
    }
    let evidence = earlier.evidence.as_ref();
    let had_no_effect = evidence.is_some_and(|found| found.has(DoubtCode::NoEffect));
    if let Some(earlier_grading) = &edit.grading
        && !(had_no_effect && is_fit_for(grading.intent, &paths))
    {
        grading.inherit_intents(earlier_grading, paths);
    }
    Ok(())
}

/// Whether work that no test told from the old code may simply have had the wrong `intent`.
fn is_fit_for(intent: Intent, paths: &[String]) -> bool {
    let is_program = |path: &String| {
        let extension = Path::new(path).extension().unwrap_or_default();
        matches!(classify(path), FileKind::Source | FileKind::PossibleTest)
            && !NOT_PROGRAMS
                .iter()
                .any(|kind| extension.eq_ignore_ascii_case(kind))
    };
    intent == Intent::Refactor || !paths.iter().any(is_program)
}

/// The project's own tests and the hidden ones that the earlier work failed, if `verify` may not run them.
fn tests_left_failing(earlier: &Job, edit: &Edit, verify: Option<&str>) -> Vec<String> {
    let (Some(grading), Some(evidence)) = (&edit.grading, &earlier.evidence) else {
        return Vec::new();
    };
    if earlier.has_cleared_its_failures() {
        return Vec::new();
    }
    let mut tests = grading.must_pass.clone();
    // No exam is held after a failed verdict, so these doubts are not an exam's.
    if earlier.verdict == Some(Verdict::Failed) && verify != edit.verify.as_deref() {
        let doubts = evidence.doubts.iter();
        let failures = doubts.filter(|doubt| doubt.code.is_failing_test());
        tests.extend(failures.filter_map(|doubt| doubt.at.clone()));
    }
    tests.sort();
    tests.dedup();
    tests
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_no_test_noticed_can_only_have_been_a_refactoring() {
        for (intent, paths, expected) in [
            (Intent::Refactor, "shop.py", true),
            (Intent::Other, "shop.py", false),
            (Intent::Other, "site.CSS run", false),
            (Intent::Other, "site.CSS package.json", true),
            (Intent::Tests, "test_shop.py", true),
            (Intent::Tests, "test_shop.py shop.rb", false),
        ] {
            let paths: Vec<String> = paths.split(' ').map(String::from).collect();
            assert_eq!(is_fit_for(intent, &paths), expected, "{intent} {paths:?}");
        }
    }
}
