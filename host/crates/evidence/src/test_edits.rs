//! What a change does to the tests that a file had. Runs decide whether they still hold; this finds
//! where they may ask less than they did.

use std::collections::{BTreeSet, HashSet};

use similar::{Algorithm, DiffTag};

use base::workspace::Blob;
use base::{Change, diff, text};
use languages::ecosystems::{FileKind, classify, kind_of, language_of};
use languages::syntax::{self, Kind, Outline, TestLine};

/// Lines are those of the new file, counted from 1. A removal has the line that follows it.
#[derive(Default)]
pub struct TestEdits {
    pub rewritten: Vec<usize>,
    /// Statements that were put into an old test, before one of its assertions.
    pub intruding: Vec<usize>,
    /// Where an assertion is gone with nothing in its place, or a new test hides one of its name.
    pub dropped: Vec<usize>,
    /// Whether some assertion is no longer there as it was, whatever has its place.
    pub alters_assertions: bool,
    /// The old tests and the new, without comments.
    code: [String; 2],
}

impl TestEdits {
    pub fn of(change: &Change) -> Self {
        Self::taking_for_tests(change, kind_of(change) == FileKind::Test)
    }

    /// A file that only may be one of tests is guarded as one.
    pub fn guarded(change: &Change) -> Self {
        Self::taking_for_tests(change, classify(&change.path).may_be_test())
    }

    fn taking_for_tests(change: &Change, is_test_file: bool) -> Self {
        let mut edits = Self::default();
        let tests_in = |file| tests_in(&change.path, file, is_test_file);
        let old = tests_in(&change.before);
        if old.is_empty() {
            return edits;
        }
        let new = tests_in(&change.after);
        let [old_code, new_code] =
            [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|it| &*it.code)));
        let kept: HashSet<&str> = new_code.iter().map(|line| line.trim_start()).collect();
        let imported: HashSet<&str> = new
            .iter()
            .filter(|it| it.is_import)
            .flat_map(|it| text::words(&it.code))
            .collect();
        // A diff that runs out of time reports lines as replaced, which is the safe answer.
        for step in diff::operations(Algorithm::Patience, &old_code, &new_code, diff::deadline()) {
            let (tag, removed, inserted) = step.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            let next = new
                .get(inserted.start)
                .or(new.last())
                .map_or(1, |line| line.number);
            let (removed, rest, inserted) = (&old[removed], &new[inserted.end..], &new[inserted]);
            // What follows the start of a further function is another test.
            let has_own_start = usize::from(removed.iter().any(|line| line.starts_function));
            let mut starts = (0..inserted.len()).filter(|index| inserted[*index].starts_function);
            let in_place = &inserted[..starts.nth(has_own_start).unwrap_or(inserted.len())];
            let is_still_imported = |line: &TestLine| {
                line.is_import && text::words(&line.code).all(|word| imported.contains(word))
            };
            if !removed.iter().all(is_still_imported) {
                edits
                    .rewritten
                    .extend(in_place.iter().map(|line| line.number));
                edits.rewritten.extend(in_place.is_empty().then_some(next));
            } else if is_intrusion(in_place, rest) {
                edits
                    .intruding
                    .extend(in_place.iter().map(|line| line.number));
            }
            let is_lost = |line: &TestLine| {
                line.asserts_for.is_some() && !kept.contains(line.code.trim_start())
            };
            let checks =
                |line: &TestLine| line.asserts_for.is_some() || line.calls && !line.starts_function;
            edits.alters_assertions |= removed.iter().any(is_lost);
            if removed.iter().any(is_lost) && !in_place.iter().any(checks) {
                edits.dropped.push(next);
            }
        }
        let hidden = |file| hiding_definitions(&change.path, file);
        let (before, after) = (hidden(&change.before), hidden(&change.after));
        if after.len() > before.len() {
            edits.dropped.extend(after);
        }
        edits.code = [old_code, new_code].map(|lines| lines.join("\n") + "\n");
        edits
    }

    /// The edit as a diff without comments, so that its author cannot argue in it.
    pub fn shown(&self) -> String {
        let [old, new] = &self.code;
        diff::unified(old.as_bytes(), new.as_bytes(), 4, diff::deadline())
    }

    pub fn altered_lines(&self) -> BTreeSet<usize> {
        let all = self
            .rewritten
            .iter()
            .chain(&self.intruding)
            .chain(&self.dropped);
        all.copied().collect()
    }
}

/// All of a file of tests, or else the tests inside a source file.
fn tests_in(path: &str, file: &Option<Blob>, is_test_file: bool) -> Vec<TestLine> {
    let bytes = diff::bytes(file);
    if is_test_file {
        return syntax::test_lines(path, bytes);
    }
    let definitions = Outline::parse(path, bytes)
        .map(|it| it.definitions)
        .unwrap_or_default();
    let tests = definitions.into_iter().filter(|it| it.kind == Kind::Test);
    let ranges: Vec<_> = tests.map(|test| test.range).collect();
    if ranges.is_empty() {
        return Vec::new();
    }
    syntax::test_lines(path, &syntax::blank_outside(bytes, ranges))
}

/// A further case, with an assertion of its own, is none.
fn is_intrusion(inserted: &[TestLine], rest: &[TestLine]) -> bool {
    let Some(first) = inserted
        .iter()
        .find(|line| line.starts_statement && !line.is_import)
    else {
        return false;
    };
    let function = rest.iter().find_map(|line| line.asserts_for);
    function.is_some_and(|start| 0 < start && start < first.number)
        && inserted.iter().all(|line| line.asserts_for.is_none())
}

/// The lines of the definitions that replace an earlier one of their name, where a language lets them.
fn hiding_definitions(path: &str, file: &Option<Blob>) -> Vec<usize> {
    let bytes = diff::bytes(file);
    let is_checked = classify(path).may_be_test() && language_of(path).is_interpreted();
    let Some(outline) = is_checked.then(|| Outline::parse(path, bytes)).flatten() else {
        return Vec::new();
    };
    let mut seen = HashSet::new();
    let mut lines = Vec::new();
    for definition in &outline.definitions {
        let is_test = definition.name.to_lowercase().starts_with("test")
            || definition.kind == Kind::Container;
        if is_test && !seen.insert((definition.parent, &definition.name)) {
            lines.push(diff::split(&bytes[..=definition.range.start]).len());
        }
    }
    lines
}
