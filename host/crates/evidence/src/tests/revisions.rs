//! Which variants are tried again on a later version of a change.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::fake::{FakeLab, Models, changes, graded};
use super::real::RealLab;
use super::sample::Files;
use crate::grading::Grading;
use base::ChangeSet;
use languages::ecosystems::RunMode;

const VERIFY: &str = "python3 -m unittest";
const FUNCTIONS: usize = 9;

/// Each test runs a function of its own, and `rate_0` passes on what `base` gives.
fn work() -> Files {
    let mut shop = "def base():\n    return 7\ndef rate_0():\n    return base()\n".to_owned();
    let mut tests = "import unittest, shop\nclass Rates(unittest.TestCase):\n".to_owned();
    for n in 0..FUNCTIONS {
        if n > 0 {
            shop += &format!("def rate_{n}():\n    return {n} + 7\n");
        }
        tests += &format!("    def test_{n}(self): self.assertEqual(shop.rate_{n}(), {n} + 7)\n");
    }
    Files::from([("shop.py".into(), shop), ("test_rates.py".into(), tests)])
}

#[tokio::test(flavor = "multi_thread")]
async fn a_catch_holds_until_its_test_meets_a_revision() {
    let project = Files::from([("shop.py".into(), String::new())]);
    let real = RealLab::of(&project).await;
    let tried = Arc::new(Mutex::new(BTreeSet::new()));
    let noted = tried.clone();
    let lab = FakeLab::new(project.clone(), BTreeSet::new(), move |spec| {
        if let RunMode::Reload(files) = &spec.test.mode {
            let contents = files.iter().flatten().filter_map(|file| file.after.clone());
            noted.lock().extend(contents.map(|blob| blob.bytes));
        }
        real.run(spec)
    });
    let models = Models {
        task: String::new(),
        exam: ChangeSet::default(),
    };
    let mut files = work();
    for (old, new, expected, count) in [
        ("", "", "passed fair", FUNCTIONS + 1),
        ("", "", "passed fair", 0),
        ("3 + 7", "7 + 3", "passed fair", 1),
        (
            "def base",
            "LIMIT = 1\ndef base",
            "passed weak untested_change",
            FUNCTIONS + 2,
        ),
        ("LIMIT = 1\n", "", "passed fair", FUNCTIONS + 1),
        // `base` is as it was, but no test needs it any more. Both of its blanks are tried.
        (
            "return base()",
            "return 7",
            "passed weak untested_change",
            3,
        ),
    ] {
        let shop = files["shop.py"].replacen(old, new, 1);
        files.insert("shop.py".into(), shop);
        let version = changes(&project, &files);
        let (outcome, _) = graded(lab.clone(), &version, VERIFY, Grading::default(), &models).await;
        let seen = std::mem::take(&mut *tried.lock()).len();
        assert_eq!((&*outcome, seen), (expected, count), "{new}");
    }

    // A test may lean on what is in another's file.
    for (old, new, expected) in [
        ("", "", "passed fair"),
        ("assert a == b", "pass", "passed weak untested_change"),
    ] {
        let tests = "import unittest, shop, test_a\nclass B(unittest.TestCase):\n    \
                     def test_b(self): test_a.check(shop.tax(), 2)\n";
        let helper = "import unittest\ndef check(a, b): assert a == b\n\
                      class A(unittest.TestCase):\n    def test_a(self): pass\n";
        let files = Files::from([
            ("shop.py".into(), "def tax():\n    return 2\n".into()),
            ("test_a.py".into(), helper.replacen(old, new, 1)),
            ("test_b.py".into(), tests.into()),
        ]);
        let version = changes(&project, &files);
        let (outcome, _) = graded(lab.clone(), &version, VERIFY, Grading::default(), &models).await;
        assert_eq!(outcome, expected);
    }
}
