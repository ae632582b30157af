use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::super::comparison::Comparison;
use super::super::hunks::hunks;
use super::super::{
    faults, new_tests_on_old_source, old_tests_on_new_source, signatures, variants,
};
use super::{blob, change};
use base::{Change, ChangeSet};
use languages::syntax::parses;

/// Pieces of valid files.
#[rustfmt::skip]
const SAMPLES: &[(&str, &[&str])] = &[
    ("a.py", &[
        "def a(x):\n    '''\n    >>> a(1)\n    '''\n    return x + 2\n", "def a(x): return x < 3\n",
        "\n", "# b\n", "C = 1\n", "class D:\n    @property\n    def e(self):\n        yield True\n",
    ]),
    ("a.ts", &[
        "function a(x: number) {\n  return x - -2;\n}\n", "function a() {\n  b();\n}\n", "\n",
        "const c = (x) => (y) => x === y;\n", "class D {\n  async e() {\n    f();\n  }\n}\n",
    ]),
    ("a.js", &["export default () => a || b\n", "exports.c = function* () {\n  yield 1\n}\n", "\n"]),
    ("a.go", &[
        "func A() (int, error) {\n\treturn 1 + b, nil\n}\n", "func A() { b() }\n", "\n",
        "type C struct{}\n", "func (C) D() C {\n\treturn e\n}\n",
    ]),
    ("a.rs", &[
        "/// ```\nfn a() -> (u8, bool) {\n    (b * 2, true)\n}\n", "fn a() {\n    b();\n}\n", "\n",
        "#[cfg(test)]\nmod tests {}\n", "impl C {\n    fn d() -> impl Display {\n        e\n    }\n}\n",
    ]),
    ("A.java", &[
        "class A {\n  final int b;\n  A() {\n    b = 2;\n  }\n}\n", "\n",
        "class A {\n  boolean c() {\n    return d > 2;\n  }\n}\n", "record E(int f) { E { g(); } }\n",
    ]),
];

/// A path and two valid versions of its file.
fn versions() -> impl Strategy<Value = (&'static str, String, String)> {
    select(SAMPLES).prop_flat_map(|(path, pieces)| {
        let version = (
            subsequence(pieces, 1..=pieces.len()).prop_shuffle(),
            select(&["\n", "\r\n"][..]),
        )
            .prop_map(|(pieces, line_end)| pieces.concat().replace('\n', line_end));
        (Just(path), version.clone(), version)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..base::testing::seeded() })]

    #[test]
    fn every_variant_of_valid_code_parses((path, before, after) in versions()) {
        let changes = ChangeSet::from([change(path, &before, &after)]);
        let mut contents = Vec::new();
        for variant in [variants(&changes), faults(path, &blob(&after), None)].concat() {
            contents.push(variant.content());
            contents.push(variant.second_content());
        }
        let new_tests = new_tests_on_old_source(&changes);
        for swapped in [new_tests, old_tests_on_new_source(&changes, |_| false)].into_iter().flatten() {
            contents.push(swapped.after);
        }
        for content in contents.into_iter().flatten() {
            let shown = String::from_utf8_lossy(&content.bytes);
            prop_assert_eq!(parses(path, &content.bytes), Some(true), "{}", shown);
        }
    }

    #[test]
    fn undoing_all_hunks_gives_the_old_file((path, before, after) in versions()) {
        let comparison = Comparison::of(&change(path, &before, &after)).unwrap();
        for time in [Duration::ZERO, Duration::from_secs(60)] {
            let edits: Vec<_> = hunks(&comparison, Instant::now() + time)
                .iter()
                .map(|hunk| hunk.undo(&comparison))
                .collect();
            prop_assert_eq!(languages::syntax::apply(after.as_bytes(), &edits), before.as_bytes());
        }
    }

    #[test]
    fn damaged_files_give_variants_within_their_lines(
        (path, before, after) in versions(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6),
        is_plain in any::<bool>(),
    ) {
        let path = if is_plain { "a.c" } else { path };
        let mut bytes = after.into_bytes();
        for (index, byte) in damage {
            *index.get_mut(&mut bytes) = byte;
        }
        let line_count = bytes.split(|byte| *byte == b'\n').count();
        let changes = ChangeSet::from([Change { after: Some(blob(&bytes)), ..change(path, &before, "") }]);
        for variant in [variants(&changes), faults(path, &blob(&bytes), None)].concat() {
            prop_assert!(*variant.lines.start() >= 1 && *variant.lines.end() <= line_count);
            prop_assert!(variant.content().is_some());
        }
        prop_assert!(new_tests_on_old_source(&changes).len() <= 1);
        prop_assert!(old_tests_on_new_source(&changes, |_| false).len() <= 1);
        prop_assert!(!signatures(&changes).contains("return "));
    }
}
