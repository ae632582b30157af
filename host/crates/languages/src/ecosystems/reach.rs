//! Reads what guards have recorded: which tests entered each part of the source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::results::TestResults;
use super::test_id::TestId;
use super::tree::Tree;
use super::varying_ids::Renames;

/// A part that nothing entered is missing. One has `None` if it ran outside of any test that is
/// known, such as on import, and so may bear on all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reach(BTreeMap<usize, Option<BTreeSet<TestId>>>);

impl Reach {
    /// A line has the part, the test's file, and names of which one may be the test's. It may lack
    /// either of those. Tabs stand between them.
    pub(super) fn parse(record: &str, results: &TestResults, tree: &Tree) -> Self {
        let mut known: HashMap<String, Vec<&TestId>> = HashMap::new();
        for (id, test) in &results.tests {
            let function = id.function();
            let name = function.parts().map(|(_, name)| name);
            for key in [Some(&*function), name, test.file.as_deref()]
                .into_iter()
                .flatten()
            {
                known.entry(key.to_owned()).or_default().push(id);
            }
        }
        let mut reach = Self::default();
        for line in BTreeSet::from_iter(record.lines()) {
            let mut fields = line.split('\t');
            let Some(part) = fields.next().and_then(|part| part.parse().ok()) else {
                continue;
            };
            let file = fields.next().and_then(|file| tree.relative(file));
            let mut keys: Vec<String> = fields.map(String::from).collect();
            if let Some(file) = file {
                keys = vec![match keys.first() {
                    Some(name) => TestId::from(format!("{file}::{name}"))
                        .function()
                        .to_string(),
                    None => file,
                }];
            }
            let found = keys.iter().filter_map(|key| known.get(key)).flatten();
            let tests: BTreeSet<TestId> = found.map(|id| (*id).clone()).collect();
            reach.add(part, (!tests.is_empty()).then_some(tests));
        }
        reach
    }

    /// `None` if any test may depend on the part.
    pub fn tests_of(&self, part: usize) -> Option<BTreeSet<TestId>> {
        self.0.get(&part).cloned().unwrap_or(Some(BTreeSet::new()))
    }

    pub fn add(&mut self, part: usize, tests: Option<BTreeSet<TestId>>) {
        let entry = self.0.entry(part).or_insert(Some(BTreeSet::new()));
        match (entry.as_mut(), tests) {
            (Some(known), Some(tests)) => known.extend(tests),
            _ => *entry = None,
        }
    }

    pub fn rename(&mut self, renames: &Renames) {
        for tests in self.0.values_mut().flatten() {
            *tests = tests.iter().map(|id| renames.of(id).clone()).collect();
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (part, tests) in other.0 {
            self.add(part, tests);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tests_of(record: &str) -> Option<String> {
        let tree = Tree {
            folder: "/copy".into(),
            mounted_at: "/shop".into(),
            files: BTreeSet::new(),
            reader: Box::new(|_| None),
        };
        let results = TestResults::of(
            "t.py::a[1]+ t.py::a[2]+ t.py::b+ u.py::a+ shop::TestX/sub+ shop.CartTest::adds+",
        );
        let tests = Reach::parse(record, &results, &tree).tests_of(7)?;
        Some(Vec::from_iter(tests).join(" "))
    }

    #[test]
    fn a_test_is_known_by_its_file_its_name_or_both() {
        for (record, expected) in [
            ("8\t/shop/t.py\tb\n", Some("")),
            ("7\t/shop/t.py\ta[1]\n", Some("t.py::a[1] t.py::a[2]")),
            ("7\t/copy/u.py\n7\t/shop/t.py\tb\n", Some("t.py::b u.py::a")),
            ("7\t\tshop\tTestX\tfunc1\n", Some("shop::TestX/sub")),
            (
                "7\t\tx.TestCase::run\tshop.CartTest::adds\n",
                Some("shop.CartTest::adds"),
            ),
            ("7\t/shop/t.py\tb\n7\t\n", None),
            ("7\t\tmain\n", None),
        ] {
            assert_eq!(tests_of(record).as_deref(), expected, "{record}");
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn an_entered_part_never_counts_as_unreached(rest in "(\t|/shop/|t\\.py|a|::|é|\\[){0,6}") {
            prop_assert_ne!(tests_of(&format!("7\t{rest}\n")), Some(String::new()));
        }
    }
}
