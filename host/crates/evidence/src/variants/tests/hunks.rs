use super::super::{VariantKind, blanked_functions, is_inert, variants};
use super::{blob, change, text};
use base::ChangeSet;

/// Each variant as `kind function lines`.
fn summary(changes: &ChangeSet) -> Vec<String> {
    let mut lines = Vec::new();
    for variant in variants(changes) {
        let kind = match variant.kind {
            VariantKind::UndoneHunk | VariantKind::UndoneStub => "undo",
            _ => "blank",
        };
        let function = variant.function.as_deref().unwrap_or("-");
        lines.push(format!("{kind} {function} {:?}", variant.lines));
    }
    lines
}

fn first_content(path: &str, before: &str, after: &str) -> String {
    text(variants(&[change(path, before, after)].into())[0].content())
}

#[rustfmt::skip]
const INERT: &[(&str, &str, &str)] = &[
    ("a.py", "def f(x):\n    return x\n", "def f(x):\n    \"\"\"Doc.\"\"\"\n    # Why.\n    return x\n"),
    ("a.py", "def f(x, y=1):\n    z = x\n", "def f(x: int, y: int = 1) -> None:\n    z: int = x\n"),
    ("a.py", "x = f('a', b)\n", "x = (\n    f(\n        \"a\",\n        b,\n    )\n)\n"),
    ("a.py", "x = 1\n", "import os\n__all__ = ['x']\nif TYPE_CHECKING:\n    T = int\nx = 1\n"),
    ("a.py", "x = '''a\nb'''\n", "\u{feff}x = '''a\r\nb'''\r\n"),
    ("a/__init__.py", "", "from .cart import Cart\n"),
    ("a.js", "const f = x => g('a')\n", "/** Doc. */\nconst f = (x) => g(\"a\");\nexport { f };\n"),
    ("a.js", "f()\n", "const fs = require('fs');\nf()\nmodule.exports = { f };\n"),
    ("a.ts", "function f(x) { return x }", "export function f<T>(x?: T): T { return x! as T; }"),
    ("a.ts", "", "export interface A { b: string }\nexport type C = A[];\nexport * from './d';\n"),
    ("a.tsx", "const a = <b />\n", "// Why.\nconst a: Element = <b />;\n"),
    ("a.go", "package a\nfunc F() {\n\tg(1)\n}\n", "package a\nimport \"os\"\n// F.\nfunc F() { g(1) }\n"),
    ("a.rs", "fn f() { let x = 1; }", "use a::B;\n/// Doc.\n#[inline]\npub fn f() {\n let x: u8 = 1;\n}"),
    ("a.rs", "fn f() {}\n", "fn f() {}\n#[cfg(test)]\nmod tests {\n    fn t() { f() }\n}\n"),
    ("A.java", "class A { void f() {} }", "import a.B;\n/** Doc. */\nclass A {\n  void f() {\n  }\n}"),
    ("a.c", "int a=1;\n", "#include <a.h>\n/* Two\n lines. */\nint a = 1; // Why.\n"),
    ("a.rb", "puts 1\n", "require 'a'\n# Why.\n  puts 1\n"),
    ("a.sh", "echo a\n", "# Why.\n\necho  a # And why.\n"),
    ("README.md", "a\n", "b\n"),
    ("web/package-lock.json", "{}", "{\"a\": 1}"),
    (".gitignore", "", "target\n"),
];

#[rustfmt::skip]
const TELLING: &[(&str, &str, &str)] = &[
    ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
    ("a.py", "x = (a + b) * c\n", "x = a + b * c\n"),
    ("a.py", "x = (a,)\n", "x = (a)\n"),
    ("a.py", "x = 'a b\\n'\n", "x = 'a  b\\n'\n"),
    ("a.py", "x = f'{a:.2f}'\n", "x = f'{a:.3f}'\n"),
    ("a.py", "x = '''\na\n# b\n'''\n", "x = '''\na\n# c\n'''\n"),
    ("a.py", "def f(x: int = 1): pass\n", "def f(x: int = 2): pass\n"),
    ("a.py", "A = 1\nb(A)\n", "A = 1\nb(A)\nA = 2\n"),
    ("a.js", "f(`a ${b}`)\n", "f(`a  ${b}`)\n"),
    ("a.js", "f(' ')\n", "f('')\n"),
    ("a.ts", "enum A { B = 1 }\n", "enum A { B = 2 }\n"),
    ("a.go", "type A struct {\n\tB int `json:\"b\"`\n}\n", "type A struct {\n\tB int\n}\n"),
    ("a.go", "package a\n", "//go:build never\n\npackage a\n"),
    ("a.rs", "fn f() -> u8 { g() }", "fn f() -> u8 { g(); }"),
    ("a.rs", "fn f() {}\n", "#[cfg(not(test))]\nfn f() {}\n"),
    ("a.c", "#define A 1\n", "#define A 2\n"),
    ("a.c", "char *a = \"a // b\";\n", "char *a = \"a // c\";\n"),
    ("a.css", "#a { color: red }\n", "#b { color: red }\n"),
    ("a.yaml", "a:\n  b: 1\n", "a:\nb: 1\n"),
    ("a.sh", "#!/bin/sh\n", "#!/bin/bash\n"),
];

#[test]
fn what_needs_no_test_yields_nothing() {
    for (path, before, after) in INERT {
        let changes = ChangeSet::from([change(path, before, after)]);
        assert!(is_inert(&changes[0]), "{after}");
        assert!(summary(&changes).is_empty(), "{after}");
    }
    let dependency = change("package.json", "{}", "{\"dependencies\": {\"a\": \"1\"}}");
    let test = change("test_a.py", "", "def test_a():\n    assert a\n");
    assert!(summary(&[dependency, test].into()).is_empty());
}

#[test]
fn a_change_of_behaviour_is_undone_however_small() {
    for (path, before, after) in TELLING {
        assert!(!is_inert(&change(path, before, after)), "{after}");
        assert_eq!(first_content(path, before, after), *before);
    }
}

#[test]
fn a_removal_beside_a_change_is_a_variant_of_its_own() {
    let before = "def a():\n    return 1\ndef b():\n    return f()\n";
    let after = "def a():\n    return 2\n";
    let changes = ChangeSet::from([change("a.py", before, after)]);
    assert_eq!(
        summary(&changes),
        ["undo b 2..=2", "undo a 2..=2", "blank a 1..=2"]
    );
    let restored = "def a():\n    return 2\ndef b():\n    return f()\n";
    assert_eq!(first_content("a.py", before, after), restored);
    assert_eq!(first_content("a.py", before, after.trim_end()), restored);
    assert_eq!(blanked_functions(&changes).len(), 1);
}

#[test]
fn a_new_function_is_only_blanked() {
    let before = "package a\n\nfunc A() {\n\ta()\n}\n";
    let added = "const c = 2\n\ntype T struct{}\n\n// B.\nfunc (t *T) B() {\n\tb(c)\n}\n";
    let changes = ChangeSet::from([change("a.go", before, &format!("{before}\n{added}"))]);
    assert_eq!(summary(&changes), ["blank T.B 12..=14"]);

    let class = "class A:\n    b = 1\n    def c(self):\n        raise NotImplementedError\n";
    assert_eq!(
        summary(&[change("a.py", "", class)].into()),
        ["blank A.c 3..=4"]
    );
    let empty = "def a():\n    pass\n";
    assert_eq!(
        summary(&[change("a.py", "", empty)].into()),
        ["undo a 1..=2"]
    );
}

#[test]
fn moving_and_tidying_up_are_no_removals() {
    let a = "def a():\n    return 1\n";
    let b = "def b():\n    return f(2)\n";
    assert!(summary(&[change("a.py", &[a, b].concat(), &[b, a].concat())].into()).is_empty());

    let moved = [change("a.py", &[a, b].concat(), a), change("b.py", "", b)];
    assert_eq!(summary(&moved.into()), ["blank b 1..=2"]);

    let helped = "def _h():\n    return 1\ndef a():\n    return _h()\n";
    let inlined = [change("a.py", helped, a)];
    assert_eq!(summary(&inlined.into()), ["undo a 2..=2", "blank a 1..=2"]);
}

#[test]
fn a_doctest_stays_when_the_code_beside_it_is_undone() {
    let version = |expected: u8, returned: u8| {
        format!("def a():\n    '''\n    >>> a()\n    {expected}'''\n    return {returned}\n")
    };
    assert_eq!(
        first_content("a.py", &version(1, 1), &version(2, 2)),
        version(2, 1)
    );
}

#[test]
fn a_new_variable_is_undone_with_its_uses() {
    let before = "def a():\n    b(1)\n    c()\n    d(1)\n    c()\n    e(1)\n";
    let after = "def a():\n    x = 2\n    c()\n    d(x)\n    c()\n    e(2)\n";
    assert_eq!(
        summary(&[change("a.py", before, after)].into()),
        ["undo a 2..=4", "undo a 6..=6", "blank a 1..=6"]
    );
}

#[test]
fn a_value_is_undone_with_the_branch_on_it() {
    let before = "def a():\n    x = b(1)\n    if x:\n        c(1)\n";
    let after = before.replace('1', "2");
    assert_eq!(first_content("a.py", before, &after), before);

    let before = "def a():\n    d()\n    x = b(1)\n    if x:\n        c(1)\n";
    let after = "def a():\n    y = 2\n    d()\n    x = b(2)\n    if x:\n        c(y)\n";
    assert_eq!(first_content("a.py", before, after), before);
}

#[test]
fn a_moved_line_is_undone_in_one_step() {
    let before = "def a():\n    b(1)\n    c(1)\n    d(1)\n";
    let after = "def a():\n    c(1)\n    d(1)\n    b(1)\n";
    assert_eq!(first_content("a.py", before, after), before);
}

#[test]
fn half_of_a_block_is_undone_with_the_other_half() {
    let before = "function a() {\n  b();\n}\n";
    let after = "function a() {\n  if (c) {\n  b();\n  }\n}\n";
    assert_eq!(first_content("a.js", before, after), before);
}

#[test]
fn an_undone_go_hunk_imports_what_it_uses() {
    let before = "package a\nimport \"os\"\nfunc A() {\n\tos.B()\n}\n";
    let after = "package a\nimport \"net/url\"\nfunc A() {\n\turl.B()\n}\n";
    assert_eq!(
        first_content("a.go", before, after),
        "package a; import \"os\"\nimport _ \"net/url\"\nfunc A() {\n\tos.B()\n}\n"
    );
}

#[test]
fn some_files_are_undone_as_a_whole() {
    for (path, before, after) in [
        ("a.rb", "", "a\n\nb\n"),
        ("a.py", "def a():\n    b()\ndef c():\n    d()\n", ""),
        ("a.bin", "a\0", "b\0"),
    ] {
        let found = variants(&[change(path, before, after)].into());
        assert_eq!(found.len(), 1, "{path}");
        assert_eq!(text(found[0].content()), before);
    }
    let mut executable = change("a.sh", "a\n", "a\n");
    executable.after.as_mut().unwrap().mode = 0o755;
    assert!(!is_inert(&executable));
    assert_eq!(
        variants(&[executable].into())[0].content(),
        Some(blob("a\n"))
    );
}

#[test]
fn large_and_deep_files_are_still_questioned() {
    let many = |value: u8| -> String {
        (0..1000)
            .map(|index| format!("def f{index}():\n    return {value}\n"))
            .collect()
    };
    assert_eq!(
        variants(&[change("a.py", &many(1), &many(2))].into()).len(),
        2000
    );

    let deep = format!(
        "function a() {{ {}{} }}",
        "[".repeat(20_000),
        "]".repeat(20_000)
    );
    assert_eq!(
        summary(&[change("a.js", "", &deep)].into()),
        ["blank a 1..=1"]
    );

    let comment = format!("# {}\n", "a".repeat(1 << 20));
    let version = |value: u8| format!("{comment}def a():\n    return {value}\n");
    assert_eq!(
        summary(&[change("a.py", &version(1), &version(2))].into()),
        ["undo - 3..=3"]
    );
}

#[test]
fn a_variable_that_goes_with_its_last_use_needs_no_test() {
    for (first, expected) in [
        ("held = None", false),
        ("held = lock()", true),
        ("self.held = 1", true),
    ] {
        let before = format!("def f():\n    {first}\n    a()\n    b(held)\n");
        let found = variants(&[change("a.py", &before, "def f():\n    a()\n    b(1)\n")].into());
        let removal = found.iter().find(|it| it.lines == (2..=2)).unwrap();
        assert_eq!(removal.is_required, expected, "{first}");
    }
}
