//! Knows a test again whose id differs from run to run, as one does that holds the time or a seed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::results::TestResults;
use super::test_id::TestId;
use base::text::pattern;

/// Times, long numbers, UUIDs and addresses, which people seldom write into a title.
static BY_CHANCE: LazyLock<Regex> =
    pattern!(r"(?i)[\d:.T-]*\d\d:\d\d:\d\d[\d.]*|\d*\.?\d{6,}|\b(0x)?[0-9a-f]{8}[0-9a-f-]*\b");

/// From the ids of one run to those by which the tests are known.
#[derive(Default)]
pub struct Renames(BTreeMap<TestId, TestId>);

impl Renames {
    /// Pairs the ids of `run` that are `is_new` with those of `known` that it lacks. Ids are paired if
    /// they differ only by chance, or if they are all that differ in a function or a file that
    /// `is_unchanged`.
    pub fn between(
        run: &TestResults,
        known: &TestResults,
        is_new: impl Fn(&TestId) -> bool,
        is_unchanged: impl Fn(&str) -> bool,
    ) -> Self {
        let mut renames = Self::default();
        let mut new: Vec<&TestId> = run.tests.keys().collect();
        new.retain(|id| !known.tests.contains_key(*id) && is_new(id));
        if new.is_empty() {
            return renames;
        }
        let mut missing: Vec<&TestId> = known.tests.keys().collect();
        missing.retain(|id| !run.tests.contains_key(*id));
        renames.pair(&mut new, &mut missing, |id| {
            BY_CHANCE.replace_all(id, "#").into()
        });
        missing.retain(|id| known.tests[*id].file.as_deref().is_some_and(&is_unchanged));
        renames.pair(&mut new, &mut missing, |id| id.function().to_string());
        renames.pair(&mut new, &mut missing, |id| id.unit().to_owned());
        renames
    }

    /// Takes out the groups with one key that have as many ids on both sides.
    fn pair<'a>(
        &mut self,
        new: &mut Vec<&'a TestId>,
        missing: &mut Vec<&'a TestId>,
        key: impl Fn(&TestId) -> String,
    ) {
        let mut groups: BTreeMap<String, [Vec<&TestId>; 2]> = BTreeMap::new();
        for (side, ids) in [&mut *new, &mut *missing].into_iter().enumerate() {
            for id in ids.drain(..) {
                groups.entry(key(id)).or_default()[side].push(id);
            }
        }
        for [from, to] in groups.into_values() {
            if from.len() == to.len() {
                self.0
                    .extend(from.into_iter().cloned().zip(to.into_iter().cloned()));
            } else {
                new.extend(from);
                missing.extend(to);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply_to(&self, results: &mut TestResults) {
        for (from, to) in &self.0 {
            if let Some(test) = results.tests.remove(from) {
                results.tests.insert(to.clone(), test);
            }
        }
    }

    pub(super) fn of<'a>(&'a self, id: &'a TestId) -> &'a TestId {
        self.0.get(id).unwrap_or(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_again_only_where_nothing_else_explains_its_id() {
        for (known, run, expected) in [
            (
                "new::s1699999999+",
                "new::s1700000001-",
                "new::s1699999999-",
            ),
            (
                "new::x[0.4183744]+",
                "new::x[0.9911238]+",
                "new::x[0.4183744]+",
            ),
            (
                "new::at12:00:01.5+",
                "new::at12:00:02.25+",
                "new::at12:00:01.5+",
            ),
            ("new::of10+", "new::of50+", "new::of50+"),
            ("old::x[ann]+ old::y+", "old::x[bob]+", "old::x[ann]+"),
            (
                "old::ann+ old::y+",
                "old::bob+ old::y+",
                "old::ann+ old::y+",
            ),
            ("old::ann+ old::y+", "old::bob+", "old::bob+"),
            ("old::a+", "other::a+", "other::a+"),
        ] {
            let (known, mut run) = (TestResults::of(known), TestResults::of(run));
            Renames::between(&run, &known, |_| true, |file| file != "new").apply_to(&mut run);
            assert_eq!(run, TestResults::of(expected));
        }
    }
}
