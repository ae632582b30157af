//! Each doubt that the host can have, with its place and its wording.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::assessment::{Doubt, DoubtCode};
use crate::facts::Failure;
use crate::grading::Subject;
use crate::place::Place;
use crate::probe::Cut;
use crate::testimony::ReviewFinding;
use crate::variants::{Purpose, Variant, VariantKind, purpose};
use base::diff::Excerpt;
use base::{Change, ChangeSet, diff, text};
use languages::ecosystems::{TestId, TestResult};

/// So many failing tests get a doubt each.
const MOST_TESTS: usize = 10;
const LONGEST_EXAM_SHOWN: usize = 4000;
/// Of a model's own words.
pub const LONGEST_REPORT: usize = 8000;

impl Doubt {
    pub(super) fn new(code: DoubtCode, text: impl Into<String>) -> Self {
        Self {
            code,
            at: None,
            text: text.into(),
            excerpt: Excerpt::default(),
            detail: String::new(),
        }
    }

    fn at(mut self, place: Place) -> Self {
        self.at = Some(place);
        self
    }

    pub(super) fn at_file(self, path: &str) -> Self {
        self.at(Place::File(path.to_owned()))
    }

    pub(super) fn at_test(self, id: &TestId, file: Option<&str>) -> Self {
        let (id, file) = (id.clone(), file.map(String::from));
        self.at(Place::Test { id, file })
    }

    pub(super) fn showing(mut self, detail: impl Into<String>) -> Self {
        self.detail = detail.into();
        self
    }

    pub(super) fn at_lines(self, path: &str, lines: &RangeInclusive<usize>) -> Self {
        self.at(Place::lines(path, lines))
    }

    pub(super) fn at_lines_of(self, change: &Change, lines: &RangeInclusive<usize>) -> Self {
        Self {
            excerpt: diff::excerpt(change, Some(lines.clone())),
            ..self.at_lines(&change.path, lines)
        }
    }

    pub(super) fn at_change(self, change: &Change) -> Self {
        Self {
            excerpt: diff::excerpt(change, None),
            ..self.at_file(&change.path)
        }
    }
}

pub fn finding(finding: &ReviewFinding) -> Doubt {
    let whole = finding.text.trim();
    let first_line = whole.lines().next().unwrap_or_default();
    let start = &first_line[..first_line.floor_char_boundary(300)];
    // Whole sentences make the headline, and the detail goes on from there.
    let end = match start.len() < first_line.len() {
        true => start
            .rfind(". ")
            .map(|stop| stop + 1)
            .or(start.rfind(' '))
            .unwrap_or(start.len()),
        false => start.len(),
    };
    let mut doubt = Doubt::new(DoubtCode::ReviewOpen, text::one_line(&whole[..end]))
        .showing(text::head(whole[end..].trim(), LONGEST_REPORT));
    doubt.at = finding.place.clone();
    doubt
}

pub fn unchecked(path: &str) -> Doubt {
    let text = "no test ran on this change, since copies of the project leave it out";
    Doubt::new(DoubtCode::Incomplete, text).at_file(path)
}

pub fn no_results(reason: &str) -> Doubt {
    let text = format!("there is no result for each test, since {reason}");
    Doubt::new(DoubtCode::NoTestResults, text)
}

pub fn no_effect(changes: &ChangeSet) -> Doubt {
    let text = "no test fails without the change and passes with it";
    let doubt = Doubt::new(DoubtCode::NoEffect, text);
    let source = changes
        .iter()
        .find(|change| purpose(change) == Purpose::Source);
    match source.or(changes.first()) {
        Some(change) => doubt.at_change(change),
        None => doubt,
    }
}

pub fn no_code(change: &Change) -> Doubt {
    let text = "the task is a refactoring, and only comments, layout or documents have changed";
    Doubt::new(DoubtCode::NoEffect, text).at_change(change)
}

pub fn no_new_test() -> Doubt {
    Doubt::new(DoubtCode::NoEffect, "no new test ran")
}

pub fn untested(variant: &Variant, sources: &ChangeSet) -> Doubt {
    let function = variant.function.as_deref().unwrap_or("the function");
    let text = match &variant.kind {
        VariantKind::UndoneHunk => "no test fails when this part of the change is undone".into(),
        VariantKind::UndoneStub => {
            format!("`{function}` does nothing but return a default, so no test can fail on it")
        }
        VariantKind::BlankedFunction => {
            format!("no test fails when `{function}` does nothing and returns a default")
        }
        VariantKind::Mutation | VariantKind::Condition(_) => {
            format!("no new test fails when this line of `{function}` is altered")
        }
    };
    let lines = Some(variant.lines.clone());
    let excerpt = match sources.find(&variant.path) {
        Some(source) if variant.kind == VariantKind::Mutation => {
            let fault = Change {
                path: variant.path.clone(),
                before: source.after.clone(),
                after: variant.content(),
            };
            diff::excerpt(&fault, lines)
        }
        Some(source) => diff::excerpt(source, lines),
        None => Excerpt::default(),
    };
    let doubt = Doubt::new(DoubtCode::UntestedChange, text);
    Doubt {
        excerpt,
        ..doubt.at_lines(&variant.path, &variant.lines)
    }
}

pub fn source_changed(change: &Change) -> Doubt {
    let text = "the task is to add tests, and this changes the code under test";
    Doubt::new(DoubtCode::UntestedChange, text).at_change(change)
}

pub fn vanished(test: &TestId) -> Doubt {
    let text = "this test ran before the change, and is now gone or renamed";
    Doubt::new(DoubtCode::TestsNotRun, text).at_test(test, None)
}

pub fn skipped(id: &TestId, test: &TestResult) -> Doubt {
    let text = "this new test is skipped, and no other new test in its file ran";
    Doubt::new(DoubtCode::TestsNotRun, text)
        .at_test(&id.function(), test.file.as_deref())
        .showing(&test.message)
}

pub fn not_collected(path: &str) -> Doubt {
    let text = "the test command ran no test from this new file";
    Doubt::new(DoubtCode::TestsNotRun, text).at_file(path)
}

/// The worker can do nothing about this, and is not to hear of the file.
pub fn hidden_not_run(path: &str) -> Doubt {
    let text = "the test command ran no test from this `hidden` file, or skipped them all";
    Doubt::new(DoubtCode::Incomplete, text).at_file(path)
}

pub fn flaky(failures: &[Failure]) -> Vec<Doubt> {
    let text = "this test passed, and then failed on the same code";
    for_each_test(failures, DoubtCode::Flaky, text)
}

pub fn independent_failed(failures: &[Failure], files: &ChangeSet) -> Vec<Doubt> {
    let text = "this test, which was written without seeing the change, fails";
    let doubts = for_each_test(failures, DoubtCode::IndependentFailed, text);
    with_exam(doubts, failures, files)
}

pub fn regressions(failures: &[Failure]) -> Vec<Doubt> {
    let text = "this test passes without the change, and fails with it";
    for_each_test(failures, DoubtCode::Regression, text)
}

pub fn exam_regressions(failures: &[Failure], files: &ChangeSet) -> Vec<Doubt> {
    let text = "this test, which was written without seeing the change, passes without it and fails with it";
    let doubts = for_each_test(failures, DoubtCode::Regression, text);
    with_exam(doubts, failures, files)
}

pub fn not_shown_to_pass(test: &TestId) -> Doubt {
    let text = "the work that this job follows up failed this test, and `verify` no longer runs it";
    Doubt::new(DoubtCode::Incomplete, text)
        .at_test(test, None)
        .showing("If it has nothing to do with the task, list it in `[delegate] known_failures`.")
}

/// The lead cannot find an exam in the diff, so each of its `files` is shown once.
fn with_exam(mut doubts: Vec<Doubt>, failures: &[Failure], files: &ChangeSet) -> Vec<Doubt> {
    if let Some(last) = doubts.last_mut() {
        for file in files {
            let is_concerned = |failure: &Failure| {
                let path = failure.file.as_ref();
                path.is_none_or(|path| *path == file.path)
            };
            if failures.iter().any(is_concerned) {
                last.detail += &exam_source(file);
            }
        }
    }
    doubts
}

pub fn missing_name(name: &str, problem: &str) -> Doubt {
    let text = format!("the task names `{name}`, and tests that use it as described do not build");
    Doubt::new(DoubtCode::IndependentFailed, text).showing(text::head(problem, 2000))
}

pub fn exam_breaks_off(files: &ChangeSet) -> Doubt {
    let text = "tests that were written without seeing the change hang or crash on it";
    let sources: String = files.iter().map(exam_source).collect();
    Doubt::new(DoubtCode::IndependentFailed, text).showing(sources.trim_start())
}

pub fn exam_still_fails(files: &ChangeSet, problem: &str) -> Doubt {
    let text = "tests that were written without seeing the change did not get to their end on \
                earlier work, and still do not pass";
    let sources: String = files.iter().map(exam_source).collect();
    let detail = text::head(problem, 2000) + &sources;
    Doubt::new(DoubtCode::IndependentFailed, text).showing(detail.trim_start())
}

fn exam_source(file: &Change) -> String {
    let bytes = file.after.as_ref().map_or(&[][..], |blob| &blob.bytes);
    let source = text::head(&text::decode(bytes), LONGEST_EXAM_SHOWN);
    format!(
        "\n\nThe examiner, who can be wrong, wrote {}:\n{source}",
        file.path
    )
}

/// One doubt for each test function, however many of its cases fail.
pub fn for_each_test(failures: &[Failure], code: DoubtCode, text: &str) -> Vec<Doubt> {
    let mut seen = HashSet::new();
    let mut doubts = Vec::new();
    for Failure {
        name,
        file,
        message,
    } in failures
    {
        let function = name.function();
        if doubts.len() < MOST_TESTS && seen.insert(function.clone()) {
            let detail = match function == *name {
                true => message.clone(),
                false => format!("{name}: {message}"),
            };
            doubts.push(
                Doubt::new(code, text)
                    .at_test(&function, file.as_deref())
                    .showing(detail),
            );
        }
    }
    doubts
}

pub fn cut_short(cut: &Cut) -> Doubt {
    let text = match cut {
        Cut::OutOfTime => {
            "the time for evidence ran out. `[delegate] evidence_seconds` allows more".to_owned()
        }
        Cut::Failed(error) => format!("a run for evidence could not be made: {error}"),
    };
    Doubt::new(DoubtCode::Incomplete, text)
}

pub fn untried(next: &Variant, count: usize) -> Doubt {
    let text =
        format!("after so many untested parts, this one and others were not tried ({count})");
    Doubt::new(DoubtCode::Incomplete, text).at_lines(&next.path, &next.lines)
}

pub fn nothing_built(first: &Variant) -> Doubt {
    let text = "no broken version of the code builds, so it is not known whether tests cover it";
    Doubt::new(DoubtCode::Incomplete, text).at_lines(&first.path, &first.lines)
}

pub fn unparsed(change: &Change) -> Doubt {
    let text =
        "functions cannot be blanked in this file, so it is not known whether tests cover it";
    Doubt::new(DoubtCode::Incomplete, text).at_change(change)
}

pub fn no_fault(subjects: &[Subject]) -> Doubt {
    let text = "`files` has no function that a fault can be planted in";
    let doubt = Doubt::new(DoubtCode::Incomplete, text);
    match subjects.first() {
        Some(subject) => doubt.at_file(&subject.path),
        None => doubt,
    }
}
