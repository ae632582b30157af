use super::super::{VariantKind, blanked_functions, faults};
use super::{blob, change, text};
use languages::syntax::parses;

/// Code in which `«` and `»` enclose what blanking its last function inserts.
#[rustfmt::skip]
const BLANKED: &[(&str, &str)] = &[
    ("a.py", "def a():\n    'Doc.'\n    «return None\n    »raise NotImplementedError\n"),
    ("a.py", "async def a(): «return None; »return 1\n"),
    ("a.py", "def a() -> list[int]:\r\n\t«return []\n\t»return b\r\n"),
    ("a.py", "@contextmanager\ndef a():\n    «yield; return\n    »yield 1\n"),
    ("a.py", "class A:\n    def __len__(self):\n        «return 0\n        »return 2\n"),
    ("a.js", "const a = b => «(true) ? undefined : »({ b })"),
    ("a.js", "class A extends B { constructor() { super()«; if (true) return;»\n a() } }"),
    ("a.js", "module.exports = { *a() {« if (true) return undefined;» yield 1 } }"),
    ("a.js", "class A { b = () => {« if (true) return undefined;» c() } }"),
    ("a.ts", "class A { get b(): number {« if (true as boolean) return 0 as never;» return 2 } }"),
    ("a.ts", "class A { set b(c) {«; if (true as boolean) return;» d = c } }"),
    ("a.tsx", "export const A = memo(() => «(true as boolean) ? undefined as never : »<b />)"),
    ("a.go", "func A() (b, c int, d error) {« if true { return 0, 0, nil };» return e() }\n"),
    ("a.go", "func (t T[U]) A() U {« if true { return *new(U) };»\n\treturn t.u\n}\n"),
    ("a.go", "func A() bool {« if true { return true };» return false }\n"),
    ("a.rs", "fn a() -> io::Result<Option<u8>> {« if true { return Ok(None); }» b() }"),
    ("a.rs", "fn a(b: &B) -> &str {« if true { return \"\"; }» &b.c }"),
    ("a.rs", "impl A { fn b(&mut self) -> &mut Self {« if true { return self; }» c(self) } }"),
    ("a.rs", "struct A(u8); impl A { fn b() -> Self {« if true { return Self { 0: 0 }; }» c() } }"),
    ("a.rs", "fn a() -> impl Iterator<Item = u8> {« let _ = || {» b() «}; core::iter::empty() »}"),
    ("A.java", "class A { long b() {« if (true) { return 0; }» return 2; } }"),
    ("A.java", "class A { final int b; A() { super();« if (true) { this.b = 0; return; }» b = 2; } }"),
];

#[test]
fn a_blanked_function_returns_a_default_at_once() {
    for (path, marked) in BLANKED {
        let source: String = marked.split(['«', '»']).step_by(2).collect();
        let found = blanked_functions(&[change(path, "", &source)].into());
        let content = text(found.last().expect(marked).content());
        assert_eq!(content, marked.replace(['«', '»'], ""));
        assert_eq!(parses(path, content.as_bytes()), Some(true), "{content}");
    }
}

#[test]
fn a_function_that_does_nothing_is_not_blanked() {
    for (path, source) in [
        (
            "a.py",
            "def a():\n    'Doc.'\ndef b(): ...\ndef c():\n    return\n",
        ),
        (
            "a.py",
            "@abstractmethod\ndef a():\n    raise NotImplementedError\n",
        ),
        (
            "a.ts",
            "abstract class A { abstract b(): void; constructor() { super() } c() {} }",
        ),
        ("a.go", "func A() {}\nfunc B() error { return nil }\n"),
        (
            "a.rs",
            "trait A { fn b(); }\nfn c() -> ! { d() }\n#[test]\nfn e() { f() }",
        ),
        (
            "A.java",
            "interface A { int b(); default A c() { return null; } }",
        ),
    ] {
        assert!(
            blanked_functions(&[change(path, "", source)].into()).is_empty(),
            "{source}"
        );
    }
}

#[test]
fn a_predicate_has_a_second_default() {
    let found = blanked_functions(&[change("a.py", "", "def a(b) -> bool: return b > 2")].into());
    assert!(text(found[0].content()).contains("return False; "));
    assert!(text(found[0].second_content()).contains("return True; "));
}

#[test]
fn faults_stay_within_their_lines() {
    let source =
        "def a(b):\n    return b < 5\ndef c(d):\n    return d * 2 if d == 0 else 'e' + d\n";
    let found = faults("a.py", &blob(source), Some(3..=4));
    assert_eq!(found[0].kind, VariantKind::BlankedFunction);
    let mutated: Vec<String> = found[1..]
        .iter()
        .map(|variant| text(variant.content()).lines().last().unwrap().to_owned())
        .collect();
    assert_eq!(
        mutated,
        [
            "    return d * 2 if d != 0 else 'e' + d",
            "    return d  +  2 if d == 0 else 'e' + d",
            "    return d * 3 if d == 0 else 'e' + d",
        ]
    );
    assert_eq!(faults("a.py", &blob(source), None).len(), 7);
    assert!(faults("a.ex", &blob(source), None).is_empty());
}

#[test]
fn a_syntax_error_is_told_from_an_unknown_language() {
    assert_eq!(parses("a.go", b"func A( {"), Some(false));
    assert_eq!(parses("a.py", b"def a():\nb = 1\n"), Some(false));
    assert_eq!(parses("a.rb", b"def"), Some(false));
    assert_eq!(parses("a.ex", b"def"), None);
}
