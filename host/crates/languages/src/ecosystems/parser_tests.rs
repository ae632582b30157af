//! The readers of reports, on output that real runners gave for small projects.

use std::collections::HashMap;

use proptest::prelude::*;

use super::results::{Outcome, Selection, TestResults};
use super::steps::{Ending, ending};
use super::test_id::TestId;
use super::tree::Tree;
use super::{events, go, junit, jvm, rust};

const CARGO: &str = include_str!("captured/cargo.txt");
const GO: &str = include_str!("captured/go.txt");
const GO_UNBUILT: &str = include_str!("captured/go-unbuilt.txt");
const OLD_GO_UNBUILT: &str = include_str!("captured/go-1.19-unbuilt.txt");
const PYTEST_XML: &str = include_str!("captured/pytest.xml");
const UNITTEST: &str = include_str!("captured/unittest.txt");

fn tree(files: &[(&'static str, &'static str)]) -> Tree {
    let texts: HashMap<&str, &str> = files.iter().copied().collect();
    Tree {
        folder: "/copy".into(),
        mounted_at: "/shop".into(),
        files: texts.keys().map(|path| (*path).to_owned()).collect(),
        reader: Box::new(move |path| texts.get(path).map(|text| (*text).to_owned())),
    }
}

fn outcomes(results: &TestResults) -> Vec<String> {
    let tests = results.tests.iter();
    tests
        .map(|(id, test)| format!("{:?} {id}", test.outcome))
        .collect()
}

#[test]
fn runs_that_cargo_tests_start_or_print_are_not_counted() {
    let tree = tree(&[("src/lib.rs", "")]);
    let results = rust::results::parse(CARGO, &tree, false).unwrap();
    let expected = [
        "Passed src/lib.rs::inner",
        "Failed src/lib.rs::loud",
        "Passed src/lib.rs::nested",
        "Passed src/lib.rs::total (doctest)",
        "Failed src/lib.rs::total (doctest) #2",
    ];
    assert_eq!(outcomes(&results), expected);
    assert_eq!(
        results.tests["src/lib.rs::loud"].message.trim(),
        "off by one"
    );
    assert!(!results.stopped_early && results.broken.is_empty());
}

#[test]
fn a_stray_line_in_cargos_list_gives_no_results() {
    let tree = tree(&[]);
    let mixed = CARGO.replace("test loud ...", "test stray ... ok\ntest loud ...");
    assert!(rust::results::parse(&mixed, &tree, false).is_err());
}

#[test]
fn go_subtests_have_their_own_ids_and_their_functions_file() {
    let tree = tree(&[
        ("api/go.mod", "module shop // The API.\n"),
        ("api/cart/a_test.go", "func TestAdds(t *testing.T) {"),
    ]);
    let results = go::results::parse(GO, &tree, false);
    let subtest = &results.tests["shop/cart::TestAdds/two"];
    assert_eq!(subtest.outcome, Outcome::Failed);
    assert_eq!(subtest.file.as_deref(), Some("api/cart/a_test.go"));
    assert_eq!(results.tests.len(), 6);
    assert!(!results.stopped_early && results.broken.is_empty());

    let cut = &GO[..GO.find("TestNested").unwrap()];
    assert!(go::results::parse(cut, &tree, false).stopped_early);
}

#[test]
fn a_go_package_that_does_not_build_is_a_broken_unit() {
    let tree = tree(&[("broken/broken_test.go", "")]);
    for output in [GO_UNBUILT, OLD_GO_UNBUILT] {
        let results = go::results::parse(output, &tree, false);
        let [unit] = &results.broken[..] else {
            panic!("{results:?}");
        };
        assert_eq!(unit.name, "shop/broken");
        assert_eq!(unit.file.as_deref(), Some("broken/broken_test.go"));
        assert!(unit.does_not_compile && unit.message.contains("undefined: missing"));
    }
}

#[test]
fn junit_xml_is_read_or_refused_whole() {
    let tree = tree(&[]);
    let expected = [
        "Passed test_x::test_a[1]",
        "Failed test_x::test_a[<]",
        "Skipped test_x::test_b",
    ];
    assert_eq!(
        outcomes(&junit::parse(PYTEST_XML, &tree).unwrap()),
        expected
    );
    assert!(
        junit::parse("<testsuites/>", &tree)
            .unwrap()
            .tests
            .is_empty()
    );

    let deep = "<testsuite>".repeat(50_000);
    let entity = r#"<!DOCTYPE a [<!ENTITY b "c">]><testsuite name="&b;"/>"#;
    let cut = PYTEST_XML.trim().trim_end_matches("</testsuites>");
    for bad in ["", "ok", "<html/>", &deep, entity, cut] {
        assert!(junit::parse(bad, &tree).is_err());
    }
}

#[test]
fn events_without_an_end_are_incomplete_and_other_text_is_refused() {
    let tree = tree(&[]);
    let whole = events::parse(UNITTEST, &tree).unwrap();
    assert!(!whole.stopped_early);
    let cut = events::parse(&UNITTEST[..UNITTEST.len() - 5], &tree).unwrap();
    assert!(cut.stopped_early);
    assert_eq!(cut.tests, whole.tests);
    assert!(events::parse("passed\n", &tree).is_err());
}

#[test]
fn a_selection_puts_only_plain_names_in_cargos_command() {
    let tree = tree(&[("Cargo.toml", "[package]")]);
    let narrowed = |ids: &[&str]| {
        let selection = Selection {
            files: Vec::new(),
            ids: ids.iter().map(|id| (*id).into()).collect(),
        };
        let files = rust::targets::narrow(&selection, &tree);
        Vec::from_iter(files.into_iter().map(|(_, words)| words))
    };
    let both = ["src/lib.rs::a::b", "tests/c.rs::d"];
    assert_eq!(narrowed(&both), ["--lib --test=c", "a::b d"]);
    assert_eq!(narrowed(&["src/lib.rs::a", "src/lib.rs::--help"]), ["", ""]);
    assert_eq!(narrowed(&["README.md::(doctest)"]), ["", ""]);
    assert!(narrowed(&["test_a.py::b"]).is_empty());
}

#[test]
fn the_last_step_is_found_behind_wrappers() {
    use Ending::{TestsLast, TestsNotLast, Unknown};
    let tree = tree(&[
        (
            "web/package.json",
            r#"{"scripts": {"test": "eslint . && jest", "ci": "jest && tsc"}}"#,
        ),
        (
            "Makefile",
            "PY = python3\ntest: lint\n\t@$(PY) -m pytest\nlint:\n\truff check\nloop: loop\n",
        ),
        (
            "bin/check",
            "#!/bin/sh\n# It's short.\npytest \\\n -q\nmypy .\n",
        ),
    ]);
    for (command, starts, expected) in [
        ("pytest -k 'a && b' 2>&1", 1, TestsLast),
        ("uv run --frozen pytest && go test ./...", 2, TestsLast),
        ("pytest && go test ./...", 1, TestsNotLast),
        ("pytest && ruff check", 1, TestsNotLast),
        ("cd web && npm test -- --ci", 1, TestsLast),
        ("cd web && pnpm run ci", 1, TestsNotLast),
        ("cd web && pnpm -r test", 1, Unknown),
        ("make test", 1, TestsLast),
        ("make loop", 1, Unknown),
        ("bin/check", 1, TestsNotLast),
        ("pytest | tee log", 1, Unknown),
        ("pytest && ./deploy", 1, Unknown),
        ("python3 suite.py && pytest", 1, Unknown),
        ("mvn verify", 1, Unknown),
        ("mvn -q test </dev/null &>log", 1, TestsLast),
        ("cd web && npm test --silent", 1, TestsLast),
        ("cd web && npm test --workspaces", 1, Unknown),
        ("go vet ./... && bundle exec rspec", 1, TestsLast),
        ("pytest $(ARGS)", 1, Unknown),
        ("pytest 'unclosed", 1, Unknown),
    ] {
        assert_eq!(
            ending(command, "", &tree, starts, false),
            expected,
            "{command}"
        );
    }
}

/// Lines of real output in any order, some of them cut, with other text between.
fn damaged_output() -> impl Strategy<Value = String> {
    let samples = [CARGO, GO, GO_UNBUILT, OLD_GO_UNBUILT, UNITTEST];
    let mut lines: Vec<&str> = samples.iter().flat_map(|sample| sample.lines()).collect();
    lines.extend(PYTEST_XML.split_inclusive('>'));
    let real = prop::sample::select(lines);
    let cut =
        (real.clone(), 0..80_usize).prop_map(|(line, keep)| line.chars().take(keep).collect());
    let line = prop_oneof![6 => real.prop_map(str::to_owned), 2 => cut, 1 => "\\PC{0,12}"];
    prop::collection::vec(line, 0..30).prop_map(|lines| lines.join("\n"))
}

proptest! {
    #![proptest_config(base::testing::seeded())]

    #[test]
    fn no_output_makes_a_reader_panic_or_name_a_file_outside(text in damaged_output()) {
        let tree = tree(&[("src/lib.rs", "")]);
        let all = [
            events::parse(&text, &tree).ok(),
            junit::parse(&text, &tree).ok(),
            Some(go::results::parse(&text, &tree, false)),
            jvm::results::parse(&text, &tree).ok(),
            jvm::results::read_output(&text, &tree),
            rust::results::parse(&text, &tree, false).ok(),
            rust::nextest::parse(&text, None, &tree).ok(),
        ];
        for test in all.iter().flatten().flat_map(|results| results.tests.values()) {
            let file = test.file.as_deref().unwrap_or_default();
            prop_assert!(!file.starts_with('/') && !file.contains("../"));
        }
    }

    #[test]
    fn an_id_less_its_parameters_is_its_start(id in "([aé.:/\\[( #1]|::){0,16}") {
        prop_assert!(id.starts_with(&*TestId::from(id.as_str()).function()));
    }

    #[test]
    fn a_command_that_started_no_runner_never_ends_in_tests(
        command in "(pytest|npm|make|sh|cd|-c|[é= '\"\\\\&;#\n]){0,12}",
    ) {
        let tree = tree(&[]);
        prop_assert_ne!(ending(&command, "", &tree, 0, false), Ending::TestsLast);
    }
}

#[test]
fn a_junit_report_is_read_in_its_own_encoding() {
    let xml = |encoding: &str| {
        format!(
            "<?xml version='1.0' encoding='{encoding}'?>\
             <testsuite><testcase name='Größe'><failure>ä</failure></testcase></testsuite>"
        )
    };
    let wide = |order: fn(u16) -> [u8; 2]| -> Vec<u8> {
        let text = format!("\u{feff}{}", xml("UTF-16"));
        text.encode_utf16().flat_map(order).collect()
    };
    let latin = |encoding| encoding_rs::WINDOWS_1252.encode(&xml(encoding)).0.to_vec();
    for bytes in [
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        latin("ISO-8859-1"),
        xml("UTF-16").into_bytes(),
        format!("\u{feff}{}", xml("UTF-8")).into_bytes(),
    ] {
        let cases = junit::cases(bytes).unwrap();
        assert_eq!((&*cases[0].name, &*cases[0].message), ("Größe", "ä"));
    }
    assert!(junit::cases(latin("UTF-8")).is_err());
}
