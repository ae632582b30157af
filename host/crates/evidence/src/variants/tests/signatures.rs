use super::super::signatures;
use super::change;

/// New files and their listings. `SECRET` stands wherever nothing may be shown.
const LISTINGS: &[(&str, &str, &str)] = &[
    (
        "a.py",
        "RATE: int = SECRET
@dataclass(frozen=SECRET)
class A(B):
    'SECRET'
    c: list[int]
    _d = SECRET
    async def e(self, f=SECRET,  # SECRET
                *g) -> int: return SECRET
",
        "  RATE: int = ...
  @dataclass class A(B)
    c: list[int]
    async def e(self, f=..., *g) -> int
",
    ),
    (
        "a.ts",
        "export const RATE = SECRET, B = SECRET;
export const c = async (d: number = SECRET, { e = SECRET }): Promise<void> => SECRET;
export interface F { /** SECRET */ g: string }
export enum H { I = SECRET }
export default class J extends K { l = SECRET; private m = 1; static n() { SECRET } }
export const o = { p: SECRET, q() { SECRET } };
",
        "  export const RATE = ..., B = ...;
  export const c = async (d: number = ..., { e = ... }): Promise<void> =>
  export interface F { g: string }
  export enum H { I = ... }
  export default class J extends K
    l = ...
    static n()
  export const o =
    p: ...
    q()
",
    ),
    (
        "a.js",
        "const b = require('b');\nfunction a() { SECRET }\nmodule.exports = { a };\n",
        "  function a()\n  module.exports = { a };\n",
    ),
    (
        "a.go",
        "package a
const Rate = SECRET
type B struct {
	C int `SECRET` // SECRET
	d int
}
func (b *B) E() error { return SECRET }
",
        "  package a\n  const Rate = ...\n  type B struct { C int }\n  func (b *B) E() error\n",
    ),
    (
        "a.rs",
        "pub const RATE: u8 = SECRET;
/// SECRET
#[derive(Debug)]
pub struct A { b: u8, pub c: u8 }
impl A { pub fn d(&self) -> u8 { SECRET } }
#[cfg(test)]
mod tests { fn SECRET() {} }
",
        "  pub const RATE: u8 = ...;
  #[derive(Debug)] pub struct A { pub c: u8 }
  impl A
    pub fn d(&self) -> u8
",
    ),
    (
        "A.java",
        "package a;
public enum A { B(SECRET); static int C = SECRET; @D(SECRET) public int e() { return SECRET; } }
",
        "  package a;\n  public enum A\n    B\n    static int C = ...;\n    public int e()\n",
    ),
    ("a.rb", "def a; SECRET; end\n", "  def a\n"),
    ("a.ex", "def a, do: SECRET\n", ""),
];

#[test]
fn signatures_hold_no_body_comment_or_value() {
    for (path, source, listing) in LISTINGS {
        let listed = signatures(&[change(path, "", source)].into());
        assert_eq!(listed, format!("{path} (new)\n{listing}"));
    }
}

#[test]
fn only_new_signatures_outside_tests_are_listed() {
    let changes = [
        change(
            "a.py",
            "class A:\n    def b(self): c()\n    def d(self): e()\n",
            "class A:\n    def b(self): f()\n    def d(self, g): e()\n",
        ),
        change("b.py", "A = 1\n", "A = 2\n"),
        change("test_a.py", "", "def test_a(): pass\n"),
    ];
    assert_eq!(
        signatures(&changes.into()),
        "a.py\n  class A\n    def d(self, g)\n"
    );
}
