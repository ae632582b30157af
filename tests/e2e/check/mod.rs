//! `check` grades a change that glm-crew did not make.

mod follow_ups;
mod formats;
mod hook;
mod models;
mod refusals;
mod sources;

use crate::evidence::shop::{Shop, outcome, suite};
use crate::support::calc::VERIFY;
use crate::support::*;

const SHIPPING: &str = "def shipping(total):\n    return 5\n";
const GOOD_TEST: &str = "self.assertEqual(shop.tax(10), 2)";
const IDLE_TEST: &str = "shop.tax(10)";

/// The user adds `tax`, with a test that has this line.
fn add_tax(project: &Project, formula: &str, test: Option<&str>) {
    project.write(
        "shop.py",
        format!("{SHIPPING}\n\ndef tax(total):\n    return {formula}\n"),
    );
    if let Some(line) = test {
        project.write("test_tax.py", suite(line));
    }
}

fn commit(project: &Project, message: &str) {
    project.git(&["add", "--all", "--force"]);
    project.git(&["commit", "--quiet", "--message", message]);
}

fn check(project: &Project, arguments: &[&str]) -> Run {
    project.cli(&[&["check", "--offline", "--verify", VERIFY], arguments].concat())
}

/// The exit status, the verdict, the grade and the doubts' codes.
fn checked(project: &Project, arguments: &[&str]) -> String {
    let run = check(project, &[arguments, &["--json"]].concat());
    format!("{} {}", run.code.unwrap(), outcome(&run.json()))
}
