//! The merge queue, and what a plan leaves for its caller.

use super::*;
use crate::support::calc::{changed, edit, write};
use crate::support::team::{last_message, listed_step, step, test_of};

#[test]
fn a_backlog_lands_as_one_commit_for_each_step_with_one_completion() {
    let Scene { project, client } = Scene::new();
    let backlog = "\u{feff}Use whole cents.\r\n\r\n- [ ] gross: Write <gross>.\r\n  After: TAX\r\n- [ ] tax: Write <tax>.\r\n";
    let file = project.write(project.user.join("backlog.md"), backlog);
    let steps = [
        "--steps",
        file.to_str().unwrap(),
        "--verify",
        VERIFY,
        "--wait-seconds",
        "300",
    ];
    let shown = project.cli(&[&["dispatch", "crew", "A till for @all"], &steps[..]].concat());
    let shown = shown.success().stdout;
    assert_contains(&shown, "gross  task-2  landed  strong  Write <gross>.");
    assert_contains(&shown, "task-1 done, verdict passed, grade strong");
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    let requests = project.mock.requests();
    let heard = |name| requests.iter().find(|it| is_for(name, it)).unwrap().text();
    assert_contains(heard("gross"), "Use whole cents.");
    assert_contains(heard("gross"), "It changed tax.py, test_tax.py.\nWrote it.");
    assert_lacks(heard("tax"), "<gross>");
    assert_eq!(requests[0].model(), "glm-5.3-flash");

    let events = client.call("glm_inbox", json!({})).json();
    assert_eq!(column(&events["events"], "job_id"), ["task-1"]);
    let list = client.call("glm_job", json!({"action": "list"})).json();
    assert_eq!(column(&list["jobs"], "job_id"), ["task-1"]);
    let receipt = client.job("status", &json!("task-1")).json();
    assert_eq!(receipt["usage"]["prompt_tokens"], 1000 * requests.len());
    let refusal = client
        .call("glm_apply", json!({"job_id": "task-2"}))
        .fails("INVALID_ARGUMENT");
    assert_contains(refusal, "step of the plan task-1");

    project
        .cli(&["job", "apply", "task-1", "--branch", "till"])
        .success();
    let log = project.git(&[
        "log",
        "--reverse",
        "--format=%s",
        "--name-only",
        "main..till",
    ]);
    let expected =
        "tax: Write <tax> tax.py test_tax.py gross: Write <gross> gross.py test_gross.py";
    assert_eq!(
        log.split_whitespace().collect::<Vec<_>>().join(" "),
        expected
    );
    let summary = project.cli(&["job", "summary", "task-1"]).success().stdout;
    assert_contains(&summary, "2 of 2 steps landed.\n\n> A till for `@all`\n");
    assert_contains(&summary, "- [x] **tax**: Write `<tax>`.");

    project.cli(&["job", "forget", "task-1"]).success();
    let left: u32 = project
        .store()
        .query_row("SELECT count(*) FROM jobs", [], |row| row.get(0))
        .unwrap();
    assert_eq!(left, 0);
}

#[test]
fn each_conflict_is_resolved_once_and_in_the_same_conversation() {
    let scene = Scene::new();
    let receipt = scene.plan(json!({"steps": (["a", "b", "c"].map(listed_step)), "apply": true}));
    assert_eq!(outline(&receipt), "done strong a:landed b:landed c:landed");
    let names = scene.project.read("NAMES.md");
    let mut names: Vec<&str> = names.lines().collect();
    names.sort_unstable();
    assert_eq!(names, ["Names:", "a", "b", "c"]);

    let requests = scene.project.mock.requests();
    let told = requests
        .iter()
        .filter(|it| last_message(it).contains("Conflicts to resolve"));
    assert_eq!(
        told.map(|it| it.tool_results().len()).collect::<Vec<_>>(),
        [3, 3]
    );
    // A step keeps its exam when it is sent back. The whole has one more.
    let exams = requests.iter().filter(|it| it.offers("note_requirement"));
    assert_eq!(exams.count(), 2 * 4);
}

#[test]
fn a_step_that_fails_only_together_with_another_goes_back() {
    let scene = Scene::new();
    let gate = Gate::default();
    let held = gate.clone();
    // Its test holds only while there is no module `first`.
    let test = test_of(&["second"], 2, 6)
        + "        self.assertFalse(__import__('os').path.exists('first.py'))\n";
    scene.except(move |request| match request.tool_results().len() {
        _ if !is_for("second", request) => None,
        2 => Some(write("test_second.py", &test).after(&held)),
        _ if last_message(request).contains("Together they fall short") => {
            Some(edit("test_second.py", "assertFalse", "assertTrue"))
        }
        _ => None,
    });
    let id = scene
        .dispatch(json!({"steps": [step("first", &[]), step("second", &[])]}))
        .json()["job_id"]
        .clone();
    eventually("the first landing", || {
        outline(&scene.client.job("status", &id).json()).contains("first:landed")
    });
    gate.open();
    let receipt = scene.wait(&id);
    assert_eq!(outline(&receipt), "done strong first:landed second:landed");
    assert_eq!(receipt["steps"][1]["job_id"], "task-4");
    assert_contains(
        scene.requests_for("second").last().unwrap().text(),
        "AssertionError",
    );
}

#[test]
fn steps_never_see_what_the_user_edits_meanwhile_and_the_merge_is_verified() {
    let scene = Scene::new();
    let gate = Gate::default();
    let held = gate.clone();
    scene.except(move |request| Some(team::answer(request).after(&held)));
    let mut later = step("b", &["a"]);
    later["files"] = json!(["a.py"]);
    let id = scene
        .dispatch(json!({"steps": [step("a", &[]), later], "apply": true}))
        .json()["job_id"]
        .clone();
    eventually("the first request", || scene.project.mock.count() > 0);
    scene.project.write("mine.py", "half(");
    gate.open();
    let receipt = scene.wait(&id);
    assert_eq!(
        (outline(&receipt), &receipt["applied"]),
        ("done strong a:landed b:landed".into(), &json!(true))
    );
    assert_eq!(
        changed(&receipt),
        ["a.py", "b.py", "test_a.py", "test_b.py"]
    );
    let heard = scene.requests_for("b")[0].text();
    assert_contains(&heard, "return n * 3");
    assert_lacks(&heard, "mine.py");
}

#[test]
#[ignore = "needs the browser that scripts/test installs"]
fn the_page_draws_a_plan_as_it_goes() {
    let scene = Scene::new();
    let gate = Gate::default();
    let held = gate.clone();
    scene.except(move |request| match team::name_in(request)?.as_str() {
        "tax" => Some(team::answer(request).after(&held)),
        "fee" => Some(blocker()),
        _ => None,
    });
    let steps = [
        step("tax", &[]),
        step("fee", &[]),
        step("gross", &["tax"]),
        step("bill", &["gross", "fee"]),
    ];
    scene.dispatch(json!({"steps": steps})).json();
    let page = Page::start(&scene.project);
    let mut browser = Browser::open(&page);
    browser.click("Modules for the till.");
    browser.sees("at work");
    browser.sees("it follows `fee`, which did not land");
    let lines = browser.does(&[
        "evaluate",
        "document.querySelectorAll('.graph path').length",
    ]);
    assert_eq!(lines, 3);
    browser.audit();
    gate.open();
    browser.sees("2 of 4 steps landed.");
    browser.click("fee");
    browser.sees("A step of");
    browser.audit();
}
