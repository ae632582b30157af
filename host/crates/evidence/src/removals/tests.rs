use std::collections::BTreeSet;

use super::Removals;
use crate::Run;
use crate::tests::fake::{FakeLab, changes};
use crate::variants::renames::Renaming;

const SHOP: &str =
    "import json\n\ndef _spare():\n    return 0\n\ndef label(a):\n    return json.dumps(a)\n";
const README: &str = "The shop sells tea, and ships it for five pounds to anywhere.\n";

/// The places of what is still used, and then of the rest, after these replacements.
fn found(edits: &[(&str, &str, &str)]) -> String {
    let project = [
        ("shop.py", SHOP),
        ("main.py", "import shop\nshop.label(1)\n"),
        ("other.py", "import shop\nbutton.label(1)\n"),
        ("app/models.py", "from db.models import Q\n"),
        (
            "app/views.py",
            "from db import models\nfrom db.models import Q\nmodels.Q(Q)\n",
        ),
        ("app/__init__.py", "from . import views\n"),
        ("a.js", "export function f() {}\n"),
        ("b.js", "function g() {}\nexport { g };\n"),
        ("urls.py", "from app import views\n"),
        (
            "cart.py",
            "class A(B):\n    def _n(self): return 1\n    def f(self): self._n()\n",
        ),
        ("README.md", README),
        ("docs/a.md", "More.\n"),
        (".gitignore", ".env\r\n/dist\r\nkeys/a/b.pem"),
        ("requirements.txt", "flask==1\n"),
    ];
    let project = project
        .map(|(path, text)| (path.to_owned(), text.to_owned()))
        .into();
    let edited = |(path, old, new): &(&str, &str, &str)| {
        let text = std::collections::BTreeMap::<String, String>::get(&project, *path).unwrap();
        (path.to_string(), text.replace(old, new))
    };
    let work = changes(&project, &edits.iter().map(edited).collect());
    let lab = FakeLab::new(project, BTreeSet::new(), |_| Ok(Run::new("", None, "")));
    let Removals {
        unasked,
        still_used,
    } = Removals::of(&work, &Renaming::of(&work), &*lab);
    let places = [still_used, unasked].map(|doubts| {
        Vec::from_iter(doubts.iter().map(|it| it.at.as_ref().unwrap().to_string())).join(" ")
    });
    places.join("|")
}

#[test]
fn what_is_taken_away_is_found() {
    let label = "def label(a):\n    return json.dumps(a)\n";
    assert_eq!(found(&[("b.js", "export { g };", "")]), "|b.js:1");
    for (edits, expected) in [
        (
            &[("shop.py", "import json", "import math")][..],
            "shop.py:7|",
        ),
        (&[("shop.py", "label", "caption")], "main.py:2|"),
        (
            &[("shop.py", label, ""), ("main.py", "shop.label(1)", "")],
            "|shop.py:5",
        ),
        (
            &[("cart.py", "    def _n(self): return 1\n", "")],
            "cart.py:2|",
        ),
        (&[("a.js", "export ", "")], "|a.js:1"),
        (&[(".gitignore", ".env", "*.pyc")], "|.gitignore"),
        (&[(".gitignore", "a/b.pem", "*.pem")], "|.gitignore"),
        (
            &[("requirements.txt", "flask", "pytest")],
            "|requirements.txt",
        ),
        (&[("README.md", README, "Tea.\n")], "|README.md"),
    ] {
        assert_eq!(found(edits), expected, "{edits:?}");
    }
}

#[test]
fn what_only_moves_or_is_private_and_unused_is_not() {
    for edits in [
        &[
            ("shop.py", "label", "caption"),
            ("main.py", "label", "caption"),
        ][..],
        &[("shop.py", "def _spare():\n    return 0\n", "")],
        &[(".gitignore", ".env\r\n/dist\r\n", "dist/\n.env\n")],
        &[(".gitignore", ".env", ".env*")],
        &[("a.js", "export ", "export { f }\n")],
        &[("app/models.py", "from db.models import Q", "")],
        &[("app/__init__.py", "from . import views", "")],
        &[("requirements.txt", "flask==1", "Flask==2")],
        &[
            ("README.md", README, "See docs.\n"),
            ("docs/a.md", "More.\n", README),
        ],
    ] {
        assert_eq!(found(edits), "|", "{edits:?}");
    }
}
