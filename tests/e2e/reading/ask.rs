//! A question about the project.

use crate::support::calc::*;
use crate::support::*;

fn ask(calc: &Calc, arguments: Value) -> Outcome {
    let question = json!({"question": "Where is the sum made?"});
    calc.client.call("glm_ask", merged(question, &arguments))
}

#[test]
fn a_question_reads_the_project_as_it_is_and_changes_nothing() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write(".env", "TOKEN=made-up-secret\n");
    project.write("draft.py", format!("total = 1  # {KEY}\n"));
    project.mock.work([
        calls([
            ("grep", json!({"pattern": "total|TOKEN"})),
            ("read_file", json!({"path": ".env"})),
            ("read_file", json!({"path": "../outside"})),
            ("write_file", json!({"path": "calc.py", "content": ""})),
            ("run", json!({"command": "touch ran"})),
        ]),
        say("At calc.py:2."),
    ]);
    let answer = ask(&calc, json!({}));
    assert_eq!(answer.answer(), "At calc.py:2.");
    assert_lacks(&answer.items[1], "warning");
    let last = project.mock.requests().pop().unwrap();
    assert_contains(&last.tool_results()[0], "draft.py:1: total = 1");
    assert_lacks(last.text(), "made-up-secret");
    assert_lacks(last.text(), KEY);
    assert_eq!(
        project.git(&["status", "--porcelain"]).trim(),
        "?? draft.py"
    );
    assert_contains(
        project.cli(&["job", "show", "task-1"]).text(),
        "total|TOKEN",
    );
}

#[test]
fn a_citation_that_does_not_hold_goes_back_once_and_is_then_flagged() {
    let calc = Calc::new();
    let mock = &calc.project.mock;
    mock.play([say("See sum.py:2."), say("See calc.py:2 and calc.py:999.")]);
    let answer = ask(&calc, json!({}));
    assert_eq!(mock.count(), 2);
    assert_contains(
        mock.requests()[1].text_of("user"),
        "sum.py:2 (no such file)",
    );
    assert_contains(
        &answer.items[1],
        "do not hold: calc.py:999 (the file has lines 1 to",
    );
}

#[test]
fn a_follow_up_keeps_the_conversation_and_the_model() {
    let calc = Calc::new();
    let mock = &calc.project.mock;
    mock.play([say("In add.")]);
    ask(&calc, json!({"model": "glm-5.2"})).answer();
    let first = mock.only_request();
    mock.play([say("Only the test.")]);
    let run = calc
        .project
        .cli(&["ask", "Who calls it?", "--continue-job", "task-1"]);
    assert_contains(run.success().text(), "Only the test.");
    let second = mock.only_request();
    assert!(second.messages().starts_with(first.messages()));
    assert_eq!(second.model(), "glm-5.2");

    calc.client
        .call("glm_generate", json!({"prompt": "Hello"}))
        .answer();
    let refusal = ask(&calc, json!({"continue_job": "task-3"})).fails("INVALID_ARGUMENT");
    assert_contains(refusal, "Ask without `continue_job`");
}

#[test]
fn a_question_is_bound_by_the_budget_and_can_become_a_role_test() {
    let calc = Calc::new();
    let project = &calc.project;
    let read = || call("read_file", json!({"path": "calc.py"}));
    project.mock.work([read(), say("At calc.py:2.")]);
    ask(&calc, json!({})).answer();
    let test = project.cli(&["role", "test", "ask", "--from-job", "task-1"]);
    assert_contains(test.success().text(), "1 passed");

    project.configure("[budget]\njob_calls = 1");
    project.mock.work([read()]);
    ask(&calc, json!({})).fails("BUDGET_EXCEEDED");
    assert_eq!(project.mock.count(), 1);
}

#[test]
fn a_users_role_of_the_same_name_keeps_its_tool() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write(
        "ask.md",
        "---\ndescription: Mine\n---\nYou answer riddles.\n",
    );
    project.cli(&["role", "add", "ask.md"]).success();
    let tools = calc.client.tools();
    let listed: Vec<_> = tools
        .iter()
        .filter(|tool| tool["name"] == "glm_ask")
        .collect();
    assert_eq!(
        (listed.len(), &listed[0]["description"]),
        (1, &json!("Mine"))
    );

    project.mock.play([say("A river.")]);
    let riddle = calc.client.call("glm_ask", json!({"task": "What runs?"}));
    assert_eq!(riddle.answer(), "A river.");
    project.cli(&["ask", "What runs?"]).success();
    let prompts: Vec<_> = project
        .mock
        .requests()
        .iter()
        .map(|request| request.text_of("system"))
        .collect();
    assert_contains(&prompts[0], "riddles");
    assert_contains(&prompts[1], "citation");
}
