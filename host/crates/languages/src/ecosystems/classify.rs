//! The one classifier of a project's files.

use std::sync::LazyLock;

use regex::Regex;

use super::all::{any_pattern, is_listed};
use base::text::pattern;

static RUNNER_FILE: LazyLock<Regex> = pattern!(&any_pattern(|ecosystem| ecosystem.runner_files));
static TEST_FILE: LazyLock<Regex> = pattern!(&any_pattern(|ecosystem| ecosystem.test_files));
static POSSIBLE_TEST_FILE: LazyLock<Regex> =
    pattern!(&any_pattern(|ecosystem| ecosystem.possible_test_files));
/// Markdown elsewhere may be a template or a prompt that the program loads.
static DOCUMENT: LazyLock<Regex> = pattern!(
    r"(?x)
    ( ^[^/]+ | ^docs?/.+ | (^|/)(README|CHANGELOG|CHANGES|CONTRIBUTING|LICENSE) )
    \.(md|rst)$"
);

/// What a file is to its project, as far as its path can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Anything that is not known to be of another kind.
    Source,
    /// Tests, or their data and helpers.
    Test,
    /// A test or a source, such as `src/spec/parser.py`. Callers must take it for whichever
    /// cannot earn a false pass: it is guarded as a test, and it is built as a source.
    PossibleTest,
    /// A file that only steers a test runner, or that would be loaded in its place.
    TestSettings,
    /// A file that declares a package. A part of it may steer tests.
    Manifest,
    Document,
}

impl FileKind {
    pub fn may_be_test(self) -> bool {
        matches!(self, Self::Test | Self::PossibleTest)
    }
}

/// Classifies a path that is relative to the root of a project or package.
pub fn classify(path: &str) -> FileKind {
    let name = path.rsplit('/').next().unwrap_or(path);
    if RUNNER_FILE.is_match(path) {
        FileKind::TestSettings
    } else if TEST_FILE.is_match(path) {
        FileKind::Test
    } else if POSSIBLE_TEST_FILE.is_match(path) {
        FileKind::PossibleTest
    } else if is_listed(name, |ecosystem| ecosystem.manifests) {
        FileKind::Manifest
    } else if DOCUMENT.is_match(path) {
        FileKind::Document
    } else {
        FileKind::Source
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::FileKind::*;
    use super::*;

    #[test]
    fn each_path_has_its_kind() {
        let table = [
            (
                Source,
                "calc.py src/spec_parser.py src/latest.rs contest/entry.go src/test_plan.java \
                 src/prompts/system.md src/docs/help.md docs/conf.py testing/tools.py",
            ),
            (
                Test,
                "test_calc.py shop/cart_test.py conftest.py tests/data/a.json test/a.js \
                 tests/package.json tests/expected.md src/a.test.ts src/a.spec.jsx \
                 src/__snapshots__/a.snap packages/core/test/helper.ts cart_test.go \
                 cart/testdata/in.txt src/test/java/Cart.java spec/cart_spec.rb",
            ),
            (
                PossibleTest,
                "src/spec/parser.py src/openapi_spec.py django/test/client.py spec/api.yaml \
                 src/tests.rs test-add.js src/main/java/AbTest.java app/tests.py test.sh",
            ),
            (
                TestSettings,
                "pytest.ini tests/pytest.ini web/vitest.config.ts .mocharc.json unittest.py \
                 pytest/__init__.py .cargo/config.toml .config/nextest.toml",
            ),
            (
                Manifest,
                "pyproject.toml web/package.json Cargo.toml go.mod pom.xml Gemfile Makefile",
            ),
            (Document, "NOTES.md docs/guide/a.rst src/README.md"),
        ];
        for (kind, paths) in table {
            for path in paths.split_whitespace() {
                assert_eq!(classify(path), kind, "{path}");
            }
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_test_stays_guarded_in_any_folder(
            folder in "([a-z._-]{1,8}/){0,3}",
            file in "(tests/|test_|spec/)[a-z]{1,4}\\.py|[a-z]{1,4}(\\.test\\.ts|_test\\.go)",
        ) {
            let kind = classify(&format!("{folder}{file}"));
            prop_assert!(kind.may_be_test());
        }

        #[test]
        fn a_word_inside_a_name_does_not_make_a_sure_test(
            path in "src/((spec|specs|test|tests|docs)/)?(spec_|a_spec_|a_test_)[a-z]\\.(py|ts|go)",
        ) {
            prop_assert!(matches!(classify(&path), Source | PossibleTest));
        }

        #[test]
        fn only_prose_is_a_document(path in "(docs/|README|\\PC{0,6}|/|\\.md|\\.rst){0,5}") {
            let is_prose = path.ends_with(".md") || path.ends_with(".rst");
            prop_assert!(classify(&path) != Document || is_prose);
        }
    }
}
