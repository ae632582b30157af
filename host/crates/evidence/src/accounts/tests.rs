use super::{Ledger, Proof};
use crate::terms::Terms;
use crate::variants::renames::Renaming;
use base::workspace::Blob;
use base::{Change, ChangeSet};

/// The unproven places, if independent tests run every step but those that begin with `missed`.
fn unproven(files: &[(&str, &str, &str)]) -> String {
    let side = |text: &str| (!text.is_empty()).then(|| Blob::new(text.to_owned(), 0o644));
    let change = |(path, before, after): &(&str, &str, &str)| Change {
        path: path.to_string(),
        before: side(before),
        after: side(after),
    };
    let changes: ChangeSet = files.iter().map(change).collect();
    let ledger = Ledger::of(&changes, &Renaming::of(&changes), &Terms::default());
    let mut run = ledger.steps();
    run.retain(|(path, start, _)| {
        let bytes = &changes.find(path).unwrap().after.as_ref().unwrap().bytes;
        !bytes[*start..].starts_with(b"missed")
    });
    let proof = Proof {
        has_independent_tests: true,
        run: Some(run),
        ..Proof::default()
    };
    let (_, found) = ledger.settle(&changes, &proof, &[]);
    let places: Vec<String> = found.iter().map(|it| it.at.to_string()).collect();
    places.join(" ")
}

#[test]
fn a_line_of_code_needs_all_of_its_steps_to_have_run() {
    let plain = "def f(a):\n    b()\n";
    for (path, before, after, expected) in [
        ("a.py", plain, "def f(a):\n    c()\n", ""),
        (
            "a.py",
            plain,
            "def f(a):\n    if a:\n        return\n    missed()\n",
            "a.py:4",
        ),
        (
            "a.py",
            plain,
            "def f(a):\n    return 1 if a else missed\n",
            "a.py:2",
        ),
        (
            "a.py",
            "def f(a):\n    missed()\n",
            "def f(a=1):\n    missed()\n",
            "a.py:1",
        ),
        (
            "a.py",
            "def f(a):\n    missed()\n",
            "def f(a: int):\n    # Why.\n    missed()\n",
            "",
        ),
        (
            "a.py",
            "try:\n    a()\nexcept A:\n    missed()\n",
            "try:\n    a()\nexcept B:\n    missed()\n",
            "a.py:3",
        ),
        (
            "a.py",
            "def f(a):\n    b()\n    missed()\n",
            "def f(a):\n    missed()\n",
            "a.py:2",
        ),
        (
            "a.js",
            "",
            "function f(a) {\n  if (a)\n    missed()\n}\n",
            "a.js:3",
        ),
        (
            "a.go",
            "",
            "package a\n\ntype T int\n\nfunc f() {\n\tmissed()\n}\n",
            "a.go:5-7",
        ),
        (
            "a.py",
            "def f(a):\n    if a:\n        missed()\n        b()\n    c()\n",
            "def f(a):\n    if a:\n        missed()\n    c()\n",
            "a.py:4",
        ),
        (
            "a.py",
            "def f(a):\n    if a:\n        missed()\n        b()\n    else:\n        c()\n",
            "def f(a):\n    if a:\n        missed()\n    else:\n        c()\n",
            "a.py:4",
        ),
        (
            "a.py",
            "def f(a):\n    if a:\n        b()\n    else:\n        c()\n    d()\n",
            "def f(a):\n    if a:\n        b()\n    d()\n",
            "a.py:4",
        ),
        (
            "a.py",
            "def f():\n    a()\n    b()\n",
            "def f():\n    a()\n",
            "",
        ),
        (
            "a.js",
            "function f() {\n  a();\n  b();\n}\n",
            "function f() {\n  a();\n}\n",
            "",
        ),
        ("a.py", "import signals\na()\n", "a()\n", "a.py:1"),
        (
            "a.py",
            "import signals\na()\n",
            "import math\na()\n",
            "a.py:1",
        ),
        (
            "a.py",
            "from a import b\nb()\n",
            "from a import b, c\nb()\n",
            "",
        ),
        (
            "a.py",
            "class A:\n    a: int\n    b: int\nclass B:\n    b: int\n",
            "class A:\n    a: int\nclass B:\n    b: int\n",
            "a.py:3",
        ),
        ("a.py", "import b\nimport c\nb()\n", "import c\nc()\n", ""),
        ("a.sh", "a\n", "# Why.\na\nb\n", "a.sh:3"),
        (
            "a.vue",
            "<style>\n</style>\n",
            "<style>\np {}\n</style>\n",
            "a.vue:2",
        ),
    ] {
        assert_eq!(unproven(&[(path, before, after)]), expected, "{after}");
    }
}

#[test]
fn other_files_go_by_their_kind() {
    let test = "def test_a():\n    assert a() == 1\n";
    for (path, before, after, expected) in [
        ("README.md", "a\n", "b\n", ""),
        (
            "pyproject.toml",
            "version = \"1\"\n",
            "version = \"2\"\n",
            "",
        ),
        (
            "pyproject.toml",
            "a = 1\n",
            "# Why.\na = 2\n",
            "pyproject.toml:2",
        ),
        ("requirements.txt", "a\n", "a\nb\n", "requirements.txt:2"),
        ("examples/a.py", "", "a()\n\nb()\n", "examples/a.py:1-3"),
        ("logo.png", "a\0", "b\0", "logo.png"),
        ("test_a.py", "", test, ""),
        ("tests/expected/a.sql", "", "a\n", ""),
        ("stats/expected/a.sql", "", "a\n", "stats/expected/a.sql:1"),
        (
            "test_a.py",
            test,
            "def test_a():\n    assert a()\n",
            "test_a.py:2",
        ),
    ] {
        assert_eq!(unproven(&[(path, before, after)]), expected, "{path}");
    }
}

#[test]
fn a_rename_leaves_its_lines_to_read_and_a_move_only_the_fact() {
    let (label, user) = ("def label():\n    missed()\n", "missed(label())\n");
    let renamed = [label, user].map(|text| text.replace("label", "caption"));
    assert_eq!(
        unproven(&[("a.py", label, &renamed[0]), ("b.py", user, &renamed[1])]),
        "a.py:1 b.py:1"
    );
    assert_eq!(
        unproven(&[("a.py", label, ""), ("b.py", "", label)]),
        "b.py"
    );
}
