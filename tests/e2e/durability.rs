//! Jobs outlive their servers and workers, wait their turn, and end when told to.

use std::fs;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::calc::*;
use crate::support::*;

fn start(client: &Client, verify: &str) -> Value {
    let arguments = json!({"task": "Do it", "verify": verify, "wait_seconds": 0});
    client.call("glm_delegate", arguments).json()["job_id"].take()
}

/// A model that makes the reply for its number of tool results so far, then says that it is done.
fn follow_steps(project: &Project, steps: Vec<Reply>) {
    project.mock.script(move |request| {
        if !request.offers_tools() {
            return say("APPROVED");
        }
        match steps.get(request.tool_results().len()) {
            Some(step) => step.clone(),
            None => say("Done."),
        }
    });
}

fn steps_asked(project: &Project) -> Vec<usize> {
    project
        .mock
        .requests()
        .iter()
        .filter(|request| request.offers_tools())
        .map(|request| request.tool_results().len())
        .collect()
}

/// Whether a process whose command line holds `mark` is alive, in a sandbox too.
fn is_running(mark: &str) -> bool {
    let mut ps = Command::new("ps");
    ps.args(["-A", "-ww", "-o", "args="]);
    Run::of(&mut ps, "").success().stdout.contains(mark)
}

/// A command that runs until it is killed, and is told from other tests' by its text.
fn endless() -> String {
    format!("sleep 1000.{}", rand::random::<u32>())
}

#[test]
fn a_job_outlives_its_server_and_the_next_client_hears_of_it() {
    let project = Project::new();
    let gate = Gate::default();
    follow_steps(&project, vec![write("made.txt", "made\n").after(&gate)]);
    let client = project.serve();
    let id = &start(&client, "test -f made.txt");
    eventually("the first request", || project.mock.count() == 1);
    client.kill();
    gate.open();
    eventually("the worker finishing", || project.processes().is_empty());
    let client = project.serve();
    assert_contains(
        client.call("glm_roles", json!({})).items.last().unwrap(),
        "task-1 done (passed)",
    );
    assert_eq!(changed(&client.job("result", id).json()), ["made.txt"]);
}

#[test]
fn a_killed_job_resumes_by_itself_and_pays_only_for_the_request_in_flight() {
    let project = Project::new();
    let gate = Gate::default();
    let role = project.write(
        project.home.join("roles/backend.md"),
        "---\ndescription: d\n---\nThe first version.",
    );
    follow_steps(
        &project,
        vec![
            run("echo 0 >> log.txt"),
            run("echo 1 >> log.txt"),
            run("echo 2 >> log.txt").after(&gate),
        ],
    );
    let id = &start(&project.serve(), "test -f log.txt");
    eventually("the third request", || project.mock.count() == 3);
    project.kill_all();
    fs::remove_file(role).unwrap();
    gate.open();

    let client = project.serve();
    let outcome = client.call("glm_inbox", json!({"wait_seconds": WAIT_SECONDS}));
    assert_eq!(outcome.json()["events"][0]["verdict"], "passed");
    assert_eq!(steps_asked(&project), [0, 1, 2, 2, 3]);
    assert_contains(
        project.mock.requests()[4].text_of("system"),
        "The first version.",
    );
    assert_contains(
        client.job("diff", id).text(),
        "@@ -0,0 +1,3 @@\n+0\n+1\n+2\n",
    );
}

#[test]
fn a_step_that_was_in_flight_starts_clean() {
    let project = Project::new();
    let sleep = endless();
    let command = format!(
        "echo once >> log.txt; {sleep} & echo $! > pid; \
         touch held; while [ -e held ]; do sleep 0.05; done; kill $(cat pid); rm pid"
    );
    follow_steps(&project, vec![run(&command)]);
    let id = &start(&project.serve(), "test -f log.txt");
    let held = project.home.join("copies/task-1/1/tree/held");
    eventually("the command writing", || held.exists());
    project.kill_all();
    fs::remove_file(&held).unwrap();

    let client = project.serve();
    eventually("the command running again", || held.exists());
    fs::remove_file(&held).unwrap();
    assert_eq!(
        client.job("wait", id).json()["files"],
        json!([{"path": "log.txt", "added": 1, "removed": 0}])
    );
    assert_eq!(steps_asked(&project), [0, 1]);
}

#[test]
fn a_role_that_strays_from_its_journal_is_interrupted_with_its_diff_kept() {
    let project = Project::new();
    follow_steps(&project, vec![write("made.txt", "made\n"), stall()]);
    let id = &start(&project.serve(), "true");
    eventually("the second request", || project.mock.count() == 2);
    project.kill_all();
    project
        .store()
        .execute(
            "UPDATE journal SET digest = 'of another request' WHERE step = 1",
            [],
        )
        .unwrap();
    let receipt = project.serve().job("wait", id).json();
    assert_eq!(receipt["status"], "interrupted");
    assert_eq!(changed(&receipt), ["made.txt"]);
    assert_eq!(project.mock.count(), 2);
}

#[test]
fn a_direct_job_is_never_run_again_unasked() {
    let project = Project::new();
    let command = json!([
        "sh",
        "-c",
        "echo x >> runs; until [ -e go ]; do sleep 0.05; done"
    ]);
    project.configure(format!(
        "[teams.dev1]\ntype = 'direct'\ncommand = {command}"
    ));
    project.cli(&["dispatch", "dev1", "Do it"]).success();
    eventually("the command running", || project.exists("runs"));
    project.kill_all();
    project.write("go", "");
    let output = project.cli(&["job", "wait", "task-1", "--json"]).exits(1);
    assert_eq!(output.json()["status"], "interrupted");
    assert_eq!(project.read("runs"), "x\n");
    project.cli(&["job", "resume", "task-1"]).success();
    project.cli(&["job", "wait", "task-1"]).success();
    assert_eq!(project.read("runs"), "x\nx\n");
    assert_contains(
        project.read(".glm-crew/memory/events/task-1.done"),
        r#""status": "done""#,
    );
}

#[test]
fn a_text_job_whose_server_died_is_interrupted() {
    let mut project = Project::new();
    project.mock.play([stall()]);
    let client = project.set("GLM_CREW_WAIT", "0").serve();
    let id = &client.call("glm_generate", json!({"prompt": "x"})).json()["job_id"];
    client.kill();
    let client = project.serve();
    assert_eq!(client.job("status", id).json()["status"], "interrupted");
    client.job("result", id).fails("INTERRUPTED");
}

#[test]
fn cancel_ends_the_whole_process_tree_and_keeps_the_diff() {
    let project = Project::new();
    let sleep = endless();
    project.write(
        "stubborn.sh",
        format!("trap '' TERM; setsid {sleep} & {sleep}"),
    );
    project.configure("[teams.dev1]\ntype = 'direct'\ncommand = ['sh', 'stubborn.sh']");
    follow_steps(
        &project,
        vec![write("made.txt", "made\n"), run("sh stubborn.sh")],
    );
    let client = project.serve();
    let jobs = [
        ("glm_delegate", json!({"task": "x", "wait_seconds": 0}), 1),
        ("glm_dispatch", json!({"task": "x", "team": "dev1"}), 0),
    ];
    for (tool, arguments, files) in jobs {
        let id = &client.call(tool, arguments).json()["job_id"];
        eventually("the command running", || is_running(&sleep));
        let receipt = client.job("cancel", id).json();
        assert_eq!(receipt["status"], "cancelled");
        assert_eq!(changed(&receipt).len(), files);
        eventually("the tree ending", || {
            !is_running(&sleep) && project.processes().len() == 1
        });
    }
    let outcome = client.call("glm_inbox", json!({}));
    assert_eq!(outcome.json()["events"].as_array().unwrap().len(), 2);
}

#[test]
fn the_queue_holds_across_servers_and_a_job_waits_out_a_concurrency_limit() {
    let project = Project::new();
    let gate = Gate::default();
    project.configure("retries = 0\n[jobs]\nworkers = 1");
    let mut replies = vec![write("a.txt", "a\n").after(&gate)];
    replies.extend(vec![fail(429, "1302"); 5]);
    replies.extend([say("Done."), write("b.txt", "b\n")]);
    project.mock.work(replies);
    let one = project.serve();
    let other = project.serve();
    let first = &start(&one, "true");
    eventually("the first request", || project.mock.count() == 1);
    let second = &start(&other, "true");
    eventually("the second job waiting", || {
        other
            .job("status", second)
            .text()
            .contains("waiting for a free place on glm-5")
    });
    assert_eq!(other.job("status", second).json()["status"], "queued");
    assert_eq!(project.mock.count(), 1);
    gate.open();
    assert_eq!(
        [first, second].map(|id| changed(&one.job("wait", id).json()).join("")),
        ["a.txt", "b.txt"]
    );
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn pruning_keeps_unapplied_work_and_unacknowledged_completions() {
    let calc = Calc::new();
    calc.client.call("glm_generate", json!({"prompt": "x"}));
    calc.receipt([write("unapplied.txt", "x\n"), fix()]);
    calc.delegate([fix()], json!({"apply": true, "require": "fair"}));
    let unheard = &start(&calc.client, "true");
    eventually("the job ending", || {
        calc.client.job("status", unheard).json()["status"] == "done"
    });
    calc.client.job("wait", &start(&calc.client, "true"));
    let output = calc.project.cli(&["job", "prune", "--json"]).success();
    assert_eq!(output.json()["removed"], 0);
    calc.project
        .cli(&["job", "prune", "--keep-days", "0"])
        .success();
    let left = || -> Vec<Value> {
        let listed = calc
            .project
            .cli(&["job", "list", "--json"])
            .success()
            .json();
        column(&listed["jobs"], "job_id")
    };
    assert_eq!(left(), ["task-4", "task-2"]);
    calc.project.cli(&["job", "forget", "task-2"]).success();
    assert_eq!(left(), ["task-4"]);
    assert_contains(
        calc.project.cli(&["usage"]).success().stdout,
        "glm_generate",
    );
}

#[test]
fn a_dead_job_is_not_resumed_against_another_endpoint() {
    let mut project = Project::new();
    let elsewhere = Mock::start();
    follow_steps(&project, vec![stall()]);
    start(&project.serve(), "true");
    eventually("the first request", || project.mock.count() == 1);
    project.kill_all();
    let receipt = project
        .set("GLM_BASE_URL", &elsewhere.url)
        .cli(&["job", "wait", "task-1", "--json"])
        .exits(1)
        .json();
    assert_eq!(receipt["status"], "interrupted");
    assert_eq!(elsewhere.count(), 0);
    assert_contains(receipt["error"].as_str().unwrap(), &project.mock.url);
    assert_contains(
        project.cli(&["job", "resume", "task-1"]).exits(1).stderr,
        &project.mock.url,
    );
}

#[test]
fn a_job_that_runs_too_long_is_stopped_and_once_applied_is_not_resumed() {
    let id = &json!("task-1");
    let (_project, client) = with_enough_time("the job's first edit", |seconds| {
        let project = Project::new();
        project.configure(format!("[budget]\njob_seconds = {seconds}"));
        follow_steps(&project, vec![write("made.txt", "made\n"), run(&endless())]);
        let client = project.serve();
        start(&client, "true");
        let receipt = client.job("wait", id).json();
        assert_contains(receipt["error"].to_string(), "job_seconds");
        // The second request shows that the edit was made.
        if project.mock.count() < 2 {
            return None;
        }
        Some((project, client))
    });
    client.call("glm_apply", json!({"job_id": id})).answer();
    assert_contains(
        client.job("resume", id).fails("INVALID_ARGUMENT"),
        "Undo it first",
    );
}

#[test]
fn a_wait_that_ends_before_the_job_is_no_success() {
    let project = Project::new();
    follow_steps(&project, vec![stall()]);
    let mut waiting = project
        .command(&["delegate", "Do it"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the first request", || project.mock.count() == 1);
    kill_process(Pid::from_child(&waiting), Signal::INT).unwrap();
    assert_eq!(waiting.wait().unwrap().code(), Some(130));
    let output = project
        .cli(&["job", "wait", "task-1", "--wait-seconds", "0"])
        .exits(1);
    assert_contains(output.stdout, "is running");
}
