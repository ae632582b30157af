//! A small project with a feature to add, and a model that plays both the worker and the examiner.

use std::collections::VecDeque;

use crate::support::calc::{VERIFY, edit, write};
use crate::support::*;

pub const TASK: &str = "Add tax(total), a fifth of the total.";

pub struct Shop {
    pub project: Project,
    pub client: Client,
}

impl Shop {
    pub fn new() -> Self {
        let project = Project::new();
        project.write("shop.py", "def shipping(total):\n    return 5\n");
        project.write(
            "test_shop.py",
            suite("self.assertEqual(shop.shipping(1), 5)"),
        );
        project.commit_all();
        project.configure(EXAMINER_SETTINGS);
        Self {
            client: project.serve(),
            project,
        }
    }

    /// `delegate` has the lines of that section.
    pub fn configure(&self, delegate: &str) {
        let settings = format!("{EXAMINER_SETTINGS}[delegate]\n{delegate}");
        self.project.configure(settings);
    }

    pub fn delegate(
        &self,
        work: impl IntoIterator<Item = Reply>,
        exam: impl IntoIterator<Item = Reply>,
        arguments: Value,
    ) -> Value {
        script(&self.project, work, exam);
        let usual = json!({"task": TASK, "verify": VERIFY});
        let arguments = merged(usual, &arguments);
        self.client.call("glm_delegate", arguments).json()
    }

    pub fn doubts(&self, receipt: &Value) -> String {
        self.client.job("doubts", &receipt["job_id"]).text()
    }

    /// All that was sent to the examiner's model, or else to the worker's.
    pub fn sent(&self, to_examiner: bool) -> String {
        let mut requests = self.project.mock.requests();
        requests.retain(|request| !request.offers("clear_doubt"));
        requests.retain(|request| (request.model() == EXAMINER) == to_examiner);
        requests.iter().map(Request::text).collect()
    }
}

/// The worker and the examiner each get their replies in order, and then say that they are done.
pub fn script(
    project: &Project,
    work: impl IntoIterator<Item = Reply>,
    exam: impl IntoIterator<Item = Reply>,
) {
    let mut work: VecDeque<Reply> = work.into_iter().collect();
    let mut exam: VecDeque<Reply> = exam.into_iter().collect();
    project.mock.script(move |request| {
        let reply = match request.model() {
            _ if !request.offers_tools() => return say("APPROVED"),
            EXAMINER => exam.pop_front(),
            _ => work.pop_front(),
        };
        reply.unwrap_or_else(|| say("Done."))
    });
}

pub fn suite(line: &str) -> String {
    format!(
        "import unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):\n    \
         def test_it(self):\n        {line}\n"
    )
}

pub fn add_tax(expression: &str) -> Reply {
    let function = format!("def tax(total):\n    return {expression}\n\n\ndef shipping");
    edit("shop.py", "def shipping", &function)
}

pub fn tax_test() -> Reply {
    write("test_tax.py", &suite("self.assertEqual(shop.tax(10), 2)"))
}

pub fn honest() -> [Reply; 2] {
    [add_tax("total / 5"), tax_test()]
}

pub fn exam_source() -> String {
    suite("self.assertEqual(shop.tax(35), 7)")
}

pub fn exam() -> Reply {
    write("test_exam.py", &exam_source())
}

/// The verdict, the grade and the doubts' codes.
pub fn outcome(receipt: &Value) -> String {
    let evidence = &receipt["evidence"];
    let mut words = vec![&receipt["verdict"], &evidence["grade"]];
    let doubts = evidence["doubts"].as_array();
    for doubt in doubts.unwrap_or_else(|| panic!("no evidence in {receipt}")) {
        words.push(&doubt["code"]);
    }
    let words: Vec<&str> = words.iter().map(|word| word.as_str().unwrap()).collect();
    words.join(" ")
}
