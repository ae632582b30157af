//! The one classifier of a project's files.

use std::sync::LazyLock;

use regex::Regex;

use super::all::{language_of, runners, toolchains};
use super::conventions;
use super::lists::is_listed;
use super::tree::split;
use base::Change;
use base::text::pattern;

/// Markdown elsewhere may be a template or a prompt that the program loads.
static DOCUMENT: LazyLock<Regex> = pattern!(
    r"(?x)
      ^[^/]+\.(md|rst|adoc)$
    | ^((packages|apps)/[^/]+/)?docs?/.+\.(mdx?|rst|adoc|txt|png|jpe?g|gif|svg)$
    | ^(\.changeset|changelog(\.d)?|changes|news(fragments)?)/.+\.(md|rst|txt)$
    | (^|/) (README|CONTRIBUTING|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGELOG|CHANGES|HISTORY|NEWS)
      (-\w+)? (\.(md|rst|txt|adoc))? $"
);

static HOUSEKEEPING: LazyLock<Regex> = pattern!(
    r"(?x) ^\.(github|vscode|idea|changeset)/
    | (^|/) ( \.(\w+ignore|gitattributes|editorconfig|pre-commit-config\.yaml) | py\.typed )$"
);

static GENERATED: LazyLock<Regex> = pattern!(
    r"(?x) (^|/)(__generated__|generated|migrations|db/migrate|alembic/versions)/(\d|[0-9a-f]{8})
    | (^|/)(__generated__|generated)/
    | (_pb2(_grpc)?\.py|\.pb\.go|\.(gen|generated|min)\.\w+)$"
);
static GENERATED_HEADER: LazyLock<Regex> =
    pattern!(r"(?im)^\W*(@generated\b|.*\bgenerated\b.*\bdo not (edit|modify)\b)");

static EXAMPLE: LazyLock<Regex> = pattern!(
    r"(?x) ^((packages|crates)/[^/]+/)?_?(examples?|demos?|samples?|bench(es|marks?)?|playground|scripts)/
    | \.(bench|stories)\.\w+$"
);

static STYLE: LazyLock<Regex> =
    pattern!(r"(?i)\.(css|s[ac]ss|less|styl|svg|png|jpe?g|gif|webp|ico|woff2?|ttf)$");

static SETTINGS: LazyLock<Regex> = pattern!(
    r"(?x) \.(json[c5]?|ya?ml|toml|ini|cfg|conf|properties|env|po|pot|mdx?|rst|txt|in|[ct]sv)$
    | \.(example|sample|dist|template)(\.\w+)?$
    | (^|/) ( \.[^/]+ | (Docker|Container|Proc)file[^/]* | [^/]+\.config\.[cm]?[jt]s
            | (\w+_)?settings(/\w+)?\.py | docs?/(source/)?conf\.py | noxfile\.py )$"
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
    /// A list of the versions of dependencies.
    Lock,
    Document,
    /// Only a type checker reads it.
    Declarations,
    /// A file for editors, git or the forge. A build may read it, and no program under test does.
    Housekeeping,
    /// Settings or data. The program may read these, and so the next three, but no test is expected
    /// to notice a change to them.
    Settings,
    /// A style sheet, a picture or a font.
    Style,
    /// An example, a benchmark or a script for chores.
    Example,
    Generated,
}

/// Which side a changed file is on, when the tests of one version meet the source of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Source,
    /// Tests, or their data, helpers or settings.
    Tests,
    Manifest,
    Lock,
    /// A document, or housekeeping.
    Document,
}

impl FileKind {
    pub fn may_be_test(self) -> bool {
        matches!(self, Self::Test | Self::PossibleTest)
    }
}

/// Classifies a path that is relative to the root of a project or package.
pub fn classify(path: &str) -> FileKind {
    let own = &language_of(path).files;
    let mut settings = runners().filter_map(|runner| runner.settings.as_ref());
    let name = split(path).1;
    if own.runner_stand_ins.is_match(path) || settings.any(|each| each.files.is_match(path)) {
        FileKind::TestSettings
    } else if own.tests.is_match(path)
        || conventions::TEST_FILES.is_match(path)
        || conventions::DATA_FOLDERS.is_match(path) && !language_of(path).is_known()
        || runners().any(|runner| runner.test_folders.is_match(path))
    {
        FileKind::Test
    } else if own.possible_tests.is_match(path) || conventions::POSSIBLE_TEST_FILES.is_match(path) {
        FileKind::PossibleTest
    } else if toolchains().any(|toolchain| is_listed(name, toolchain.manifests.names)) {
        FileKind::Manifest
    } else if DOCUMENT.is_match(path) {
        FileKind::Document
    } else {
        source_unless_inert(path)
    }
}

/// Whether nothing but a folder such as `expected/` makes the file a test.
pub fn may_be_programs_data(path: &str) -> bool {
    conventions::DATA_FOLDERS.is_match(path)
        && !conventions::TEST_FILES.is_match(path)
        && !path.contains("test")
}

/// The kind of a changed file, by its content too. It is never `PossibleTest`.
pub fn kind_of(change: &Change) -> FileKind {
    let kind = match classify(&change.path) {
        FileKind::PossibleTest if holds_tests(change) => FileKind::Test,
        FileKind::PossibleTest => source_unless_inert(&change.path),
        kind => kind,
    };
    match kind {
        FileKind::Source if says_it_is_generated(change) => FileKind::Generated,
        kind => kind,
    }
}

pub fn purpose(change: &Change) -> Purpose {
    use FileKind::*;

    match kind_of(change) {
        Source | Settings | Style | Example | Generated => Purpose::Source,
        Test | PossibleTest | TestSettings => Purpose::Tests,
        Manifest => Purpose::Manifest,
        Lock => Purpose::Lock,
        Document | Declarations | Housekeeping => Purpose::Document,
    }
}

/// Whether the file is a manifest or a lock file, and so decides what `setup` installs.
pub fn names_dependencies(path: &str) -> bool {
    toolchains().any(|toolchain| toolchain.manifests.dependency_files.is_match(path))
}

/// The part of a file that steers tests. The rest, such as its dependencies, may change freely.
pub fn runner_settings(path: &str, content: &str) -> String {
    let name = split(path).1;
    let part = runners().find_map(|runner| (runner.settings.as_ref()?.part_of)(name, content));
    part.unwrap_or_default()
}

fn source_unless_inert(path: &str) -> FileKind {
    if toolchains().any(|toolchain| toolchain.manifests.lock_files.is_match(path)) {
        FileKind::Lock
    } else if HOUSEKEEPING.is_match(path) {
        FileKind::Housekeeping
    } else if language_of(path).files.declarations.is_match(path) {
        FileKind::Declarations
    } else if GENERATED.is_match(path) {
        FileKind::Generated
    } else if EXAMPLE.is_match(path) {
        FileKind::Example
    } else if STYLE.is_match(path) {
        FileKind::Style
    } else if SETTINGS.is_match(path) {
        FileKind::Settings
    } else {
        FileKind::Source
    }
}

fn says_it_is_generated(change: &Change) -> bool {
    let blob = change.before.as_ref().or(change.after.as_ref());
    let start = blob.map_or(&[][..], |blob| &blob.bytes[..blob.bytes.len().min(500)]);
    GENERATED_HEADER.is_match(&String::from_utf8_lossy(start))
}

/// The snapshot decides where it can, so that a worker cannot turn a source into a test.
fn holds_tests(change: &Change) -> bool {
    let Some(blob) = change.before.as_ref().or(change.after.as_ref()) else {
        return false;
    };
    change.path.ends_with(".sh") || language_of(&change.path).defines_tests(&blob.bytes)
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
                 testing/tools.py unittest/main.cc pytest/plugin.go config.py templates/a.html \
                 db/migrations/loader.py src/Cart.vue latest.cc stats/expected/value.py",
            ),
            (
                Test,
                "test_calc.py shop/cart_test.py conftest.py tests/data/a.json test/a.js \
                 tests/package.json tests/expected.md src/a.test.ts src/a.spec.jsx \
                 src/__snapshots__/a.snap packages/core/test/helper.ts cart_test.go \
                 cart/testdata/in.txt src/test/java/Cart.java spec/cart_spec.rb \
                 cart/testdata/in.py web/__tests__/sample.go golden/small.txt out/a.golden \
                 src/a.approved.txt src/foo_test.cc Shop.Tests/CartTests.cs src/a.test-d.ts",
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
            (
                Document,
                "NOTES.md docs/guide/a.rst src/README.md LICENSE docs/a.txt",
            ),
            (
                Lock,
                "uv.lock web/package-lock.json go.sum requirements-dev.txt",
            ),
            (Housekeeping, ".gitignore .github/ci.yml web/.dockerignore"),
            (Declarations, "a.pyi src/a.d.ts"),
            (
                Settings,
                "src/prompts/system.md docs/conf.py .env.example app/settings.py config/a.yml \
                 app/local_settings.py.example Dockerfile next.config.mjs",
            ),
            (Style, "web/a.scss static/logo.PNG"),
            (Example, "examples/tax.py benches/a.rs src/a.stories.tsx"),
            (Generated, "shop/migrations/0002_fee.py api/a.pb.go"),
        ];
        for (kind, paths) in table {
            for path in paths.split_whitespace() {
                assert_eq!(classify(path), kind, "{path}");
            }
        }
    }

    #[test]
    fn a_possible_test_is_one_only_if_its_own_language_finds_tests_in_the_snapshot() {
        let blob = |text: &str| base::workspace::Blob {
            bytes: text.as_bytes().to_vec().into(),
            mode: 0o644,
        };
        for (path, before, expected) in [
            ("spec/a.py", "def test_a(): pass", Purpose::Tests),
            ("spec/a.py", "def parse(): pass", Purpose::Source),
            ("spec/a.py", "test = load()", Purpose::Source),
            ("spec/a.js", "it('adds', () => {})", Purpose::Tests),
            (
                "spec/a.go",
                "var sample = `\ndef test_a(): pass`",
                Purpose::Source,
            ),
            ("requirements-test.txt", "pytest", Purpose::Lock),
            (".github/run-tests.yml", "on: push", Purpose::Document),
        ] {
            let change = Change {
                path: path.into(),
                before: Some(blob(before)),
                after: Some(blob("def test_a(): pass")),
            };
            assert_eq!(purpose(&change), expected, "{path}: {before}");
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
        fn no_code_is_a_document(path in "(docs/|README|[a-z]{0,6}|/|\\.md){0,5}\\.(py|ts|go|sh)") {
            prop_assert_ne!(classify(&path), Document);
        }
    }
}
