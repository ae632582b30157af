//! Messages to a running worker, and its questions.

use std::fs;

use crate::support::calc::*;
use crate::support::*;

const NOTE: &str = "Leave the names alone.";
const QUESTION: &str = "Integers only?";

fn ask_lead() -> Reply {
    call("ask_lead", json!({"question": QUESTION}))
}

fn tell(calc: &Calc, message: &str, more: Value) -> Outcome {
    let usual = json!({"action": "tell", "job_id": "task-1", "message": message});
    calc.client.call("glm_job", merged(usual, &more))
}

fn wait(calc: &Calc) -> Value {
    calc.client.job("wait", &json!("task-1")).json()
}

fn requests_by(project: &Project, prompt: &str) -> Vec<Request> {
    let mut requests = project.mock.requests();
    requests.retain(|request| request.offers_tools() && request.text_of("system").contains(prompt));
    requests
}

fn worker_requests(project: &Project) -> Vec<Request> {
    requests_by(project, "## How to work\n\nYou are in a private copy")
}

#[test]
fn a_message_is_heard_once_even_across_a_kill_and_by_the_reviewer_and_examiner_too() {
    let calc = Calc::new();
    let project = &calc.project;
    let (first, second) = (Gate::default(), Gate::default());
    let list = || call("list_files", json!({}));
    let replies = [list().after(&first), list().after(&second), fix()];
    calc.delegate(replies, json!({"wait_seconds": 0})).answer();
    eventually("the first request", || project.mock.count() == 1);
    let told = project.cli(&["job", "tell", "task-1", NOTE, "--wait-seconds", "0"]);
    told.success();
    first.open();
    eventually("the second request", || project.mock.count() == 2);
    project.kill_all();

    let receipt = project
        .cli(&["job", "wait", "task-1", "--json"])
        .success()
        .json();
    assert_eq!(receipt["verdict"], "passed");
    assert_lacks(receipt.to_string(), "your message");
    let requests = project.mock.requests();
    assert_eq!(requests[1].messages(), requests[2].messages());
    for request in &requests[1..] {
        assert_eq!(
            request.text().matches(NOTE).count(),
            1,
            "{}",
            request.text()
        );
    }
    assert!(!requests_by(project, "You are an examiner").is_empty());
    assert_contains(project.cli(&["job", "show", "task-1"]).text(), NOTE);
    let test = project.cli(&["role", "test", "backend", "--from-job", "task-1"]);
    assert_contains(test.success().text(), "1 passed");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_message_during_the_review_still_changes_the_work() {
    let calc = Calc::new();
    let project = &calc.project;
    let gate = Gate::default();
    let (held, mut replies) = (
        gate.clone(),
        vec![write("NEWS", "Fixed.\n"), say("Done."), fix()],
    );
    project
        .mock
        .script(move |request| match request.offers_tools() {
            true => replies.pop().unwrap_or_else(|| say("Done.")),
            false => say("APPROVED").after(&held),
        });
    project.configure("[delegate]\nexam = false");
    let arguments = json!({"task": "Fix add", "verify": VERIFY, "wait_seconds": 0, "apply": true});
    let arguments = merged(arguments, &json!({"require": "weak"}));
    calc.client.call("glm_delegate", arguments).answer();
    eventually("the review", || project.mock.count() == 3);
    tell(&calc, "Add a line to NEWS.", json!({"wait_seconds": 0})).answer();
    gate.open();
    assert_eq!(wait(&calc)["applied"], true);
    assert_eq!(project.read("NEWS"), "Fixed.\n");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_waiting_job_holds_nothing_and_goes_on_in_its_own_snapshot() {
    let mut calc = Calc::new();
    let log = calc.project.user.join("notices");
    calc.project.configure(format!(
        "[jobs]\nworkers = 1\n[notify]\non = ['delegate']\n\
         command = ['sh', '-c', 'echo \"$0\" >>{}', '{{message}}']",
        log.display()
    ));
    let options = json!({"may_ask": true, "wait_seconds": 0});
    calc.delegate([ask_lead()], options).answer();
    let events = calc
        .client
        .call("glm_inbox", json!({"wait_seconds": 60}))
        .json();
    let event = &events["events"][0];
    assert_eq!(
        (&event["status"], &event["question"]),
        (&json!("waiting"), &json!(QUESTION))
    );
    eventually("the worker leaving", || calc.project.processes().len() == 1);
    assert_contains(fs::read_to_string(&log).unwrap(), QUESTION);

    let id = json!("task-1");
    for refused in [calc.apply(&id), calc.client.job("resume", &id)] {
        assert_contains(refused.fails("INVALID_ARGUMENT"), "waiting for an answer");
    }
    assert_eq!(calc.receipt([fix()])["verdict"], "passed");
    calc.project
        .cli(&["job", "prune", "--keep-days", "0"])
        .success();
    calc.project.kill_all();
    calc.project.write("calc.py", "broken(\n");

    calc.client = calc.project.serve();
    assert_eq!(wait(&calc)["question"], QUESTION);
    calc.project.mock.work([fix()]);
    assert_eq!(
        tell(&calc, "Floats too.", json!({})).json()["verdict"],
        "passed"
    );
    let requests = worker_requests(&calc.project);
    assert_eq!(requests.len(), 2);
    assert_contains(
        requests[0].text(),
        format!("Asked: {QUESTION}\nAnswer: Floats too."),
    );
}

#[test]
fn candidates_pause_together_and_all_hear_the_answer() {
    let calc = Calc::new();
    let project = &calc.project;
    project.configure("[delegate]\nexam = false");
    let gate = Gate::default();
    let slow = call("list_files", json!({})).after(&gate);
    let options = json!({"may_ask": true, "candidates": 2, "wait_seconds": 0});
    calc.delegate([slow, ask_lead()], options).answer();
    eventually("the question", || {
        let sql = "SELECT count(*) FROM jobs WHERE status = 'waiting'";
        project.store().query_row(sql, [], |row| row.get(0)) == Ok(1)
    });
    gate.open();
    assert_eq!(wait(&calc)["question"], QUESTION);
    assert_eq!(project.mock.count(), 2);

    project
        .mock
        .script(|request| match request.tool_results().len() {
            0 => say("APPROVED"),
            1 => fix(),
            _ => say("Done."),
        });
    assert_eq!(
        tell(&calc, "Floats too.", json!({})).json()["verdict"],
        "passed"
    );
    for request in project.mock.requests() {
        assert_eq!(request.text().matches("Floats too.").count(), 1);
    }
}

#[test]
fn a_team_member_asks_and_a_waiting_job_can_be_cancelled() {
    let calc = Calc::new();
    let project = &calc.project;
    project.mock.work([ask_lead(), ask_lead()]);
    let arguments =
        json!({"task": "Fix add", "verify": VERIFY, "may_ask": true, "wait_seconds": 60});
    assert_eq!(
        calc.client.call("glm_dispatch", arguments).json()["question"],
        QUESTION
    );
    let done_file = ".glm-crew/memory/events/task-1.done";
    assert_contains(project.read(done_file), QUESTION);

    let asked_again = project.cli(&["job", "tell", "task-1", "--message", "Why?"]);
    assert_contains(asked_again.exits(1).text(), "glm-crew job tell task-1");
    assert_eq!(
        calc.client.job("cancel", &json!("task-1")).json()["status"],
        "cancelled"
    );
    assert_contains(project.read(done_file), "cancelled");
    let events = calc.client.call("glm_inbox", json!({})).json();
    assert_eq!(events["events"][0]["status"], "cancelled");
    assert_contains(
        tell(&calc, "Late", json!({})).fails("INVALID_ARGUMENT"),
        "continue_job",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn in_a_terminal_the_person_is_asked() {
    let calc = Calc::new();
    let project = &calc.project;
    project.mock.work([ask_lead(), fix()]);
    let delegate = format!("'{BINARY}' delegate 'Fix add' --verify '{VERIFY}' --may-ask");
    let mut terminal = project.program("script");
    terminal.args(["--quiet", "--return", "--command", &delegate, "/dev/null"]);
    let shown = Run::of(&mut terminal, "Floats too.\n").success().text();
    assert_contains(shown, format!("task-1 asks: {QUESTION}"));
    assert_contains(worker_requests(project)[1].text(), "Answer: Floats too.");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_goes_on_when_its_question_is_answered_elsewhere() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let calc = Calc::new();
    let project = &calc.project;
    project.mock.work([ask_lead(), fix()]);
    let delegate = format!("'{BINARY}' delegate 'Fix add' --verify '{VERIFY}' --may-ask");
    let mut terminal = project.program("script");
    terminal.args(["--quiet", "--return", "--command", &delegate, "/dev/null"]);
    let piped = terminal.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let _keyboard = child.stdin.take();
    let screen = BufReader::new(child.stdout.take().unwrap());
    let mut lines = screen.lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("task-1 asks")));
    tell(&calc, "Floats too.", json!({})).answer();
    assert_contains(lines.collect::<String>(), "settled elsewhere");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_role_that_cannot_hear_says_so() {
    let calc = Calc::new();
    let project = &calc.project;
    let old = fs::read(repository().join("tests/released/wit-1.0.0/old-worker.wasm"));
    project.write(project.home.join("roles/old.wasm"), old.unwrap());
    let refusal = calc.delegate([], json!({"role": "old", "may_ask": true}));
    assert_contains(refusal.fails("INVALID_ARGUMENT"), "cannot hear");

    let gate = Gate::default();
    calc.delegate(
        [fix().after(&gate)],
        json!({"role": "old", "wait_seconds": 0}),
    )
    .answer();
    assert_contains(
        tell(&calc, NOTE, json!({})).fails("INVALID_ARGUMENT"),
        "cannot hear",
    );
    assert_contains(
        tell(&calc, " ", json!({})).fails("INVALID_ARGUMENT"),
        "blank",
    );

    // A role may import `caller` and never call it. Then the receipt says so.
    let pretend = "UPDATE specs SET spec = json_set(spec, '$.work.role.hears', json('true'))";
    project.store().execute(pretend, []).unwrap();
    tell(&calc, NOTE, json!({"wait_seconds": 0})).answer();
    gate.open();
    let warning = wait(&calc)["warnings"][0].to_string();
    assert_contains(
        warning,
        format!("without hearing your message. Give it to a follow-up: {NOTE}"),
    );
}

#[test]
fn a_job_that_was_stopped_hands_on_its_conversation() {
    let calc = Calc::new();
    let project = &calc.project;
    let read = call("read_file", json!({"path": "test_calc.py"}));
    let replies = [read, write("notes.txt", "A plan.\n"), stall()];
    calc.delegate(replies, json!({"wait_seconds": 0})).answer();
    eventually("the third request", || project.mock.count() == 3);
    tell(&calc, NOTE, json!({"wait_seconds": 0})).answer();
    let cancelled = calc.client.job("cancel", &json!("task-1"));
    assert_contains(cancelled.answer(), "without hearing your message");

    let options = json!({"task": "Go on", "continue_job": "task-1"});
    let receipt = calc.delegate([fix()], options).json();
    assert_eq!(changed(&receipt), ["calc.py", "notes.txt"]);
    assert_lacks(receipt.to_string(), "conversation");
    let first = &worker_requests(project)[0];
    assert_contains(&first.tool_results()[0], "def test_add");
    assert_contains(first.text_of("user"), "Fix add");
    assert_eq!(first.text().matches(NOTE).count(), 1);
}

#[test]
fn an_exam_from_before_a_message_is_written_anew() {
    let calc = Calc::new();
    let project = &calc.project;
    project.configure(EXAMINER_SETTINGS);
    let gate = Gate::default();
    let held = gate.clone();
    let corrected = "a + b + 10 * (a // 31)";
    let mut work = vec![edit("calc.py", "a + b", corrected), say("Done."), fix()];
    project.mock.script(move |request| {
        let sum = if request.text().contains("Add 10") {
            52
        } else {
            42
        };
        let exam = TEST.replace("(2, 2), 4", &format!("(31, 11), {sum}"));
        match request.model() {
            _ if !request.offers_tools() => say("APPROVED").after(&held),
            "glm-5.2" if request.tool_results().is_empty() => write("test_exam.py", &exam),
            "glm-5.2" => say("Done."),
            _ => work.pop().unwrap_or_else(|| say("Done.")),
        }
    });
    let arguments = json!({"task": "Fix add", "verify": VERIFY, "wait_seconds": 0});
    calc.client.call("glm_delegate", arguments).answer();
    eventually("the review", || project.mock.count() == 5);
    tell(&calc, "Add 10 above 30.", json!({"wait_seconds": 0})).answer();
    gate.open();
    let receipt = wait(&calc);
    assert_eq!(receipt["evidence"]["grade"], "strong", "{receipt}");
    project
        .cli(&["job", "apply", "task-1", "--branch", "sum"])
        .success();
    assert_contains(project.git(&["log", "-1", "sum"]), "Add 10 above 30.");
}

#[test]
fn a_wait_for_several_jobs_ends_with_the_first_question() {
    let calc = Calc::new();
    calc.delegate([ask_lead()], json!({"may_ask": true}))
        .answer();
    calc.delegate([stall()], json!({"wait_seconds": 0}))
        .answer();
    let arguments = json!({"action": "wait", "job_ids": ["task-2", "task-1"]});
    let jobs = calc.client.call("glm_job", arguments).json()["jobs"].take();
    assert_eq!(jobs[1]["question"], QUESTION);
    let kept = calc.project.cli(&["job", "forget", "task-1"]).exits(1);
    assert_contains(kept.stderr, "Cancel it first");
}
