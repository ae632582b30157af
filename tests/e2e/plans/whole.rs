//! The exam and the review of the whole.

use super::*;
use crate::support::calc::{changed, write};
use crate::support::team::{source, step, test_of};

fn is_about_the_whole(request: &Request) -> bool {
    request
        .text()
        .contains("The work was divided into the steps")
}

fn is_mend(request: &Request) -> bool {
    team::is_worker(request) && request.text().contains("Mend what the check of the whole")
}

#[test]
fn parts_that_do_not_work_together_get_a_further_step() {
    let scene = Scene::new();
    let exam = test_of(&["a"], 5, 15)
        + "    def test_both(self):\n        import a, b\n        self.assertEqual(b.of_a(1), 9)\n";
    let mended = format!(
        "import a\n\n\n{}\n\ndef of_a(n):\n    return value(a.value(n))\n",
        source(3)
    );
    let test = test_of(&["b"], 2, 6) + "        self.assertEqual(b.of_a(2), 18)\n";
    scene.except(move |request| match request.tool_results().len() {
        0 if is_about_the_whole(request) && request.offers("note_requirement") => {
            Some(write("test_exam_whole.py", &exam))
        }
        _ if !is_mend(request) => None,
        0 => Some(write("b.py", &mended)),
        1 => Some(write("test_b.py", &test)),
        _ => Some(say("Joined them.")),
    });
    let receipt = scene.plan(json!({"task": "b.of_a(n) is b's value of a's.", "steps": [step("a", &[]), step("b", &[])]}));
    assert_eq!(
        outline(&receipt),
        "done strong a:landed b:landed mend-1:landed"
    );
    // Two are the whole's own, and two the steps'.
    assert_eq!(
        receipt["evidence"]["independent"],
        json!({"passed": 4, "ran": 4})
    );
    let requests = scene.project.mock.requests();
    let told = requests.iter().find(|it| is_mend(it)).unwrap().text();
    assert_contains(&told, "test_both");
    assert_lacks(&told, "of_a(1)");
    assert_eq!(
        requests
            .iter()
            .filter(|it| it.offers("note_requirement"))
            .count(),
        2 * 3
    );
}

#[test]
fn a_finding_that_no_step_mends_leaves_the_whole_weak_and_unapplied() {
    let scene = Scene::new();
    scene.except(|request| {
        let finding =
            json!({"path": "a.py", "line": 2, "severity": "high", "text": "It ignores the goal."});
        let is_review = is_about_the_whole(request) && request.offers("report_finding");
        (is_review && request.tool_results().is_empty()).then(|| call("report_finding", finding))
    });
    let receipt = scene.plan(json!({"steps": [step("a", &[])], "apply": true}));
    let outline = outline(&receipt);
    assert!(outline.contains(" weak a:landed mend-1:"), "{outline}");
    assert_eq!(
        receipt["evidence"]["doubts"][0],
        json!({"code": "review_open", "at": "a.py:2"})
    );
    assert!(!scene.project.exists("a.py"));
    let verified = scene.client.job("verify", &receipt["job_id"]).json();
    assert_eq!(verified["evidence"]["doubts"][0]["code"], "review_open");
}

#[test]
fn hidden_tests_bind_the_whole_and_no_step_sees_them() {
    let scene = Scene::new();
    scene
        .project
        .write("test_secret.py", test_of(&["a", "b"], 7, 21));
    scene.except(|request| {
        let has_written = team::is_worker(request) && request.tool_results().len() == 2;
        has_written.then(|| calc::run("cat test_secret.py; git show HEAD:test_secret.py"))
    });
    let receipt = scene
        .plan(json!({"steps": [step("a", &[]), step("b", &["a"])], "hidden": ["test_secret.py"]}));
    assert_eq!(outline(&receipt), "done strong a:landed b:landed");
    assert_eq!(changed(&receipt).len(), 4);
    scene
        .client
        .call("glm_apply", json!({"job_id": receipt["job_id"]}))
        .json();
    let arguments = json!({"task": "Write <c>.", "after": [receipt["steps"][1]["job_id"]]});
    scene
        .client
        .call(
            "glm_delegate",
            merged(arguments, &json!({"verify": VERIFY})),
        )
        .json();
    for request in scene.project.mock.requests() {
        assert_lacks(request.text(), "value(7)");
    }
}

#[test]
fn each_step_is_held_to_its_own_intent_and_a_plan_can_be_followed_up() {
    let scene = Scene::new();
    scene.except(|request| {
        let is_new = team::is_worker(request) && request.tool_results().is_empty();
        (is_new && request.text().contains("Describe it.")).then(|| write("a.md", "Thrice.\n"))
    });
    let notes = json!({"id": "notes", "task": "Describe it.", "after": ["a"], "intent": "other"});
    let receipt = scene.plan(json!({"steps": [step("a", &[]), notes]}));
    assert_eq!(outline(&receipt), "done strong a:landed notes:landed");
    assert_eq!(column(&receipt["steps"], "grade"), ["strong", "fair"]);

    scene.except(|request| {
        let mut own = request.clone();
        own.body["messages"][1]["content"] = "Write <c>.".into();
        team::is_worker(request).then(|| team::answer(&own))
    });
    let arguments =
        json!({"task": "Write <c>.", "continue_job": receipt["job_id"], "intent": "change"});
    let later = scene.client.call("glm_delegate", arguments).json();
    assert_eq!(
        changed(&later),
        ["a.md", "a.py", "c.py", "test_a.py", "test_c.py"]
    );
    assert_eq!(later["evidence"]["independent"]["passed"], 2, "{later}");
    let id = later["job_id"].as_str().unwrap();
    scene
        .project
        .cli(&["job", "apply", id, "--branch", "all"])
        .success();
    let log = scene
        .project
        .git(&["log", "--reverse", "--format=%s", "main..all"]);
    assert_eq!(log, "Write <a>\nDescribe it\nWrite <c>\n");
    assert_contains(
        scene.project.cli(&["job", "summary", id]).stdout,
        "- [x] Then: Write `<c>`.",
    );
}

#[test]
fn a_step_that_breaks_what_an_earlier_exam_checked_is_found_though_all_exams_share_a_name() {
    let scene = Scene::new();
    scene.except(|request| {
        let text = request.text_of("user");
        let own = if text.contains("Write <b>") { "b" } else { "a" };
        let spoiled = "def value(n):\n    return n * n + 2\n";
        match request.tool_results().len() {
            0 if request.offers("note_requirement") => {
                Some(write("test_exam.py", &test_of(&[own], 5, 15)))
            }
            _ if team::is_worker(request) && text.contains("Mend what") => Some(blocker()),
            2 if is_for("b", request) => Some(write("a.py", spoiled)),
            _ => None,
        }
    });
    let receipt =
        scene.plan(json!({"steps": [step("a", &[]), step("b", &["a"])], "require": "weak"}));
    let doubts = scene.client.job("doubts", &receipt["job_id"]).text();
    assert_eq!(receipt["evidence"]["grade"], "weak", "{receipt}");
    assert_contains(doubts, "independent_failed at test_exam1.py");

    let again = scene.client.job("verify", &receipt["job_id"]).json();
    assert_eq!(
        again["evidence"]["independent"],
        receipt["evidence"]["independent"]
    );
}

#[test]
fn a_step_is_spared_its_tests_only_if_both_its_words_and_its_diff_are_of_documents() {
    let scene = Scene::new();
    scene.except(|request| {
        let is_new = team::is_worker(request) && request.tool_results().is_empty();
        let text = request.text_of("user");
        let file = [("Describe it in the README", "a.md"), ("Lock it", "b.md")];
        let (_, file) = file.iter().find(|(task, _)| text.contains(task))?;
        is_new.then(|| write(file, "Words.\n"))
    });
    let steps = json!([
        {"id": "notes", "task": "Describe it in the README."},
        {"id": "lock", "task": "Lock it on Sundays."},
        {"id": "parser", "task": "README parser: Write <a>."},
    ]);
    let receipt = scene.plan(json!({"steps": steps}));
    assert_eq!(column(&receipt["steps"], "landed"), [true, false, true]);
    assert_eq!(
        column(&receipt["steps"], "grade"),
        ["fair", "weak", "strong"]
    );
}
