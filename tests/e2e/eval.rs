//! `glm-crew eval`: past commits as tasks, judged by their own tests.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::calc::{VERIFY, run, write};
use crate::support::*;

const TWICE: &str = "def twice(n):\n    return n + n\n";
const HALF: &str = "def half(n):\n    return n / 2\n";

fn suite(module: &str, argument: u32, expected: u32) -> String {
    format!(
        "import unittest\n\nimport {module}\n\n\nclass Case(unittest.TestCase):\n    \
         def test_it(self):\n        self.assertEqual({module}.{module}({argument}), {expected})\n"
    )
}

fn commit(project: &Project, message: &str, files: &[(&str, &str)]) {
    for (path, content) in files {
        project.write(path, content);
    }
    project.git(&["add", "-A"]);
    project.git(&["commit", "-qm", message]);
}

fn start() -> Project {
    let project = Project::new();
    project.configure(EXAMINER_SETTINGS);
    project.write("same.py", "def same(n):\n    return n\n");
    project.write("test_same.py", suite("same", 1, 1));
    project.write(".gitignore", "dist/\ntarget/\nnode_modules/\n");
    project.commit_all();
    project
}

/// Has two commits that can be tasks.
fn history() -> Project {
    let project = start();
    let source = "def twice(n):\n    return 2 * n  # as committed\n";
    let tests = suite("twice", 21, 42);
    commit(
        &project,
        "Provide twice",
        &[("twice.py", source), ("test_twice.py", &tests)],
    );
    let tests = suite("half", 84, 42);
    commit(
        &project,
        "Provide half",
        &[("half.py", HALF), ("test_half.py", &tests)],
    );
    project
}

/// `replies` gives the steps of the role that a request is from. Reviews approve.
fn script(project: &Project, replies: impl Fn(&Request) -> Vec<Reply> + Send + 'static) {
    project.mock.script(move |request| {
        if !request.offers_tools() {
            return say("APPROVED");
        }
        let step = turn(request);
        replies(request)
            .into_iter()
            .nth(step)
            .unwrap_or_else(|| say("Done."))
    });
}

fn turn(request: &Request) -> usize {
    let messages = request.messages().iter();
    messages
        .filter(|message| message["role"] == "assistant")
        .count()
}

fn solution(request: &Request) -> Vec<Reply> {
    if request.model() == EXAMINER {
        Vec::new()
    } else if request.text_of("user").contains("Provide half") {
        vec![
            write("half.py", HALF),
            write("test_own.py", &suite("half", 4, 2)),
        ]
    } else {
        vec![
            write("twice.py", TWICE),
            write("test_own.py", &suite("twice", 2, 4)),
        ]
    }
}

fn arguments<'a>(more: &[&'a str]) -> Vec<&'a str> {
    let usual = [
        "eval", "--verify", VERIFY, "--model", "glm-5", "--yes", "--json",
    ];
    [&usual[..], more].concat()
}

fn eval(project: &Project, more: &[&str]) -> Value {
    project.cli(&arguments(more)).success().json()
}

/// Tasks, solved, strong, and strong but wrong.
fn counts(total: &Value) -> [u64; 4] {
    ["tasks", "solved", "strong", "strong_but_wrong"].map(|name| total[name].as_u64().unwrap())
}

fn requests_of_a_whole_run() -> usize {
    let project = history();
    script(&project, solution);
    eval(&project, &[]);
    project.mock.count()
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_commits_tests_judge_each_model_and_show_a_wrong_strong() {
    let project = history();
    script(&project, |request| {
        let is_twice = request.text_of("user").contains("Provide twice");
        match request.model() {
            // A square passes both these tests, and not the commit's.
            EXAMINER if is_twice => vec![write("test_exam.py", &suite("twice", 0, 0))],
            "glm-5.3" if is_twice => vec![
                write("twice.py", "def twice(n):\n    return n * n\n"),
                write("test_twice.py", &suite("twice", 2, 4)),
            ],
            _ => solution(request),
        }
    });
    let report = eval(&project, &["--model", "glm-5.3", "--model", "glm-5"]);
    assert_eq!(column(&report["models"], "model"), ["glm-5", "glm-5.3"]);
    assert_eq!(counts(&report["models"][0]), [2, 2, 1, 0], "{report}");
    assert_eq!(counts(&report["models"][1]), [2, 1, 1, 1], "{report}");
    let wrong = &report["tasks"][1]["scores"][1];
    assert_eq!(wrong["failures"], json!(["test_twice.py::Case::test_it"]));
    let diff = project.cli(&["job", "diff", wrong["job_id"].as_str().unwrap()]);
    assert_contains(diff.success().stdout, "+    return n * n");

    let dear = &report["models"][1];
    assert_eq!(dear["cost_per_solved_usd"], dear["cost_usd"]);
    assert!(dear["seconds"].as_f64().unwrap() > 0.0);
    let usage = project.cli(&["usage", "--json"]).json();
    let rows = usage["usage"].as_array().unwrap().iter();
    let used: f64 = rows.map(|row| row["cost_usd"].as_f64().unwrap()).sum();
    assert!(used > 0.0 && (used - report["spent_usd"].as_f64().unwrap()).abs() < 1e-5);

    let asked = project.mock.count();
    let again = project.cli(&["eval", "--verify", VERIFY, "--model", "glm-5.3"]);
    assert_contains(again.success().stdout, "glm-5.3  1 of 2");
    assert_eq!(project.mock.count(), asked);
    eval(&project, &["--fresh", "--last", "1"]);
    assert!(project.mock.count() > asked);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn no_role_sees_the_future_and_the_user_sees_no_trace() {
    let project = history();
    project.git(&["tag", "v-later"]);
    project.git(&["tag", "v-earlier", "HEAD~2"]);
    project.write("dist/twice.js", "as committed");
    project.write("target/CACHEDIR.TAG", "as committed");
    project.write("node_modules/lib/index.js", "an installed package");
    project.write("untracked.py", "# as committed");
    project.write("CLAUDE.md", "@twice.py");
    project.write("same.py", "raise SystemExit('as committed')");
    project.write("staged.py", "# as committed");
    project.git(&["add", "staged.py"]);
    project.configure(format!(
        "{EXAMINER_SETTINGS}[delegate]\ninclude = ['.git']\nsetup = 'cat *.py > made-by-setup.txt'\n\
         [notify]\ncommand = ['touch', 'notified']\non = ['delegate']"
    ));
    let state = || {
        let index = fs::read(project.root.join(".git/index")).unwrap();
        let status = project.git(&["--no-optional-locks", "status", "--porcelain", "--ignored"]);
        (index, status, project.git(&["for-each-ref"]))
    };
    let before = state();
    let look = format!(
        "cat *.py *.txt dist/* target/* node_modules/lib/* {0}/twice.py; git log --all -p; \
         git -C {0} log -p; git tag",
        project.root.display()
    );
    script(&project, move |request| {
        [vec![run(&look)], solution(request)].concat()
    });
    assert_eq!(counts(&eval(&project, &[])["models"][0])[..2], [2, 2]);

    let mut requests = project.mock.requests();
    requests.retain(|request| request.text_of("user").contains("Provide twice"));
    assert!(requests.iter().any(|request| request.model() == EXAMINER));
    let sent: String = requests.iter().map(Request::text).collect();
    for expected in ["an installed package", "v-earlier", "def same"] {
        assert_contains(&sent, expected);
    }
    for secret in ["as committed", "twice(21)", "half", "v-later"] {
        assert_lacks(&sent, secret);
    }
    assert_eq!(state(), before);
    assert_eq!(
        project.cli(&["job", "list", "--json"]).json()["jobs"],
        json!([])
    );
    assert_eq!(
        project.cli(&["inbox", "--json"]).json()["events"],
        json!([])
    );
    let pruned = project.cli(&["job", "prune", "--keep-days", "0", "--json"]);
    assert_eq!(pruned.json()["removed"], 2);
    assert_eq!(counts(&eval(&project, &[])["models"][0])[..2], [2, 2]);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn it_stops_at_each_budget_and_goes_on_without_paying_twice() {
    let project = history();
    script(&project, solution);
    let report = eval(&project, &["--budget", "0.002"]);
    assert_eq!((project.mock.count(), &report["left"]), (2, &json!(2)));

    project.configure(format!("{EXAMINER_SETTINGS}[budget]\nday_usd = 0.003"));
    let stopped = project.cli(&arguments(&[])).exits(1).json();
    assert_contains(stopped["error"].as_str().unwrap(), "day_usd");
    assert_eq!(counts(&stopped["models"][0]), [0; 4]);

    project.configure(EXAMINER_SETTINGS);
    while eval(&project, &["--budget", "$0.001"])["left"] != 0 {}
    assert_eq!(counts(&eval(&project, &[])["models"][0])[..2], [2, 2]);
    assert_eq!(project.mock.count(), requests_of_a_whole_run());
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn it_goes_on_after_a_kill_or_ctrl_c_and_repeats_only_the_request_that_was_cut() {
    let whole = requests_of_a_whole_run();
    for (signal, kills_worker, repeated) in [
        (Signal::KILL, false, 0),
        (Signal::KILL, true, 1),
        (Signal::INT, false, 1),
    ] {
        let project = history();
        let gate = Gate::default();
        let held = gate.clone();
        script(&project, move |request| {
            let mut replies = solution(request);
            if let Some(last) = replies.pop() {
                replies.push(last.after(&held));
            }
            replies
        });
        let mut child = project.command(&arguments(&[])).spawn().unwrap();
        eventually("the second request", || project.mock.count() == 2);
        assert_contains(project.cli(&arguments(&[])).exits(1).stderr, "is running");
        kill_process(Pid::from_child(&child), signal).unwrap();
        let status = child.wait().unwrap();
        if signal == Signal::INT {
            assert_eq!(status.code(), Some(130));
            eventually("the worker ending", || project.processes().is_empty());
        } else if kills_worker {
            project.kill_all();
        }
        gate.open();
        assert_eq!(counts(&eval(&project, &[])["models"][0])[..2], [2, 2]);
        assert_eq!(project.mock.count(), whole + repeated);
    }
}

#[test]
fn an_outage_does_not_count_against_the_model_but_its_own_limits_do() {
    let project = history();
    project.mock.play([fail(429, "1113")]);
    let stopped = project.cli(&arguments(&[])).exits(1);
    assert_contains(&stopped.stderr, "INSUFFICIENT_BALANCE");
    assert_eq!(counts(&stopped.json()["models"][0]), [0; 4]);

    project.configure("[budget]\njob_calls = 2");
    project.mock.play([run("true")]);
    let report = eval(&project, &[]);
    assert_eq!(counts(&report["models"][0]), [2, 0, 0, 0]);
    assert_eq!(
        report["tasks"][0]["scores"][0]["error"]["code"],
        "BUDGET_EXCEEDED"
    );
}

#[test]
fn each_commit_that_is_passed_over_gets_its_reason() {
    let project = start();
    commit(&project, "Only source", &[("a.py", "a = 1\n")]);
    commit(
        &project,
        "Only a test",
        &[("test_more.py", &suite("same", 2, 2))],
    );
    let passing = suite("same", 3, 3);
    commit(
        &project,
        "Tidy",
        &[("a.py", "a = 2\n"), ("test_more.py", &passing)],
    );
    commit(
        &project,
        "Broken",
        &[
            ("a.py", "a = 3\n"),
            ("test_more.py", &passing.replace("same.same", "absent")),
        ],
    );
    commit(
        &project,
        "Unrelated",
        &[("a.py", "a = 4\n"), ("test_else.py", &suite("same", 4, 4))],
    );
    let message = project.cli(&arguments(&[])).exits(1).stderr;
    for line in [
        "Unrelated: no test fails on its parent",
        "Start: it has no parent",
        "Only source: it adds or changes no test",
        "Only a test: it changes no source",
        "Tidy: no test fails on its parent",
        "Broken: its tests fail on the commit itself",
        "absent",
    ] {
        assert_contains(&message, line);
    }
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn bad_input_is_refused_before_any_request() {
    let mut project = history();
    for (more, code, cause) in [
        (&["--model", " "], 1, "blank"),
        (&["--budget", "nan"], 2, "dollars above 0"),
        (&["--last", "0"], 2, "1..=500"),
    ] {
        assert_contains(project.cli(&arguments(more)).exits(code).stderr, cause);
    }
    let unasked = project.cli(&[
        "eval", "--verify", VERIFY, "--model", "new", "--budget", "1",
    ]);
    let message = unasked.exits(1).stderr;
    for part in ["Jobs to run: 2", "new has no known price", "--yes"] {
        assert_contains(&message, part);
    }
    project.configure("only = 'glm-4.7-flash'");
    assert_contains(
        project.cli(&arguments(&[])).exits(1).stderr,
        "`[model] only`",
    );
    project.configure("");
    let elsewhere = project.write(project.user.join("plain/a.py"), "");
    project.set("PROJECT_ROOT", elsewhere.parent().unwrap());
    assert_contains(project.cli(&arguments(&[])).exits(1).stderr, "no history");
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn a_project_in_a_subfolder_with_a_runner_of_its_own_is_judged_by_exit_code() {
    let mut project = Project::new();
    project.write("app/greet.sh", "echo hi\n");
    project.write("app/removed since.bin", [0, 159, 146, 150]);
    project.write(
        "app/tests/run",
        "test \"$(cat removed* | cksum)\" = \"$(printf '\\0\\237\\222\\226' | cksum)\"\n",
    );
    project.commit_all();
    let tests = project
        .read("app/tests/run")
        .replace('\n', " && test $(sh greet.sh) = hello\n");
    commit(
        &project,
        "Say hello",
        &[("app/greet.sh", "echo hello\n"), ("app/tests/run", &tests)],
    );
    fs::remove_file(project.root.join("app/removed since.bin")).unwrap();
    commit(&project, "Elsewhere", &[("other.py", "")]);
    let root = project.root.join("app");
    project.set("PROJECT_ROOT", root);
    script(&project, |request| match request.model() {
        "glm-5" => vec![write("greet.sh", "printf hello\n")],
        _ => vec![
            write("greet.sh", "echo hey\n"),
            write("tests/run", "true\n"),
        ],
    });
    let models = ["--model", "glm-5", "--model", "glm-5.3"];
    let arguments = [
        &["eval", "--verify", "sh tests/run", "-y", "--json"],
        &models[..],
    ]
    .concat();
    let report = project.cli(&arguments).success().json();
    assert_eq!(counts(&report["models"][0]), [1, 1, 0, 0]);
    assert_eq!(counts(&report["models"][1]), [1, 0, 0, 0]);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_default_ladder_climbs_on_the_earlier_commit_and_keeps_to_the_budget() {
    let project = history();
    script(&project, |request| match request.model() {
        "glm-5.3-flash" => vec![run("cat *.py")],
        _ => [vec![run("cat *.py")], solution(request)].concat(),
    });
    let arguments = ["eval", "--verify", VERIFY, "--yes", "--json", "--budget"];
    let eval = |budget| {
        project
            .cli(&[&arguments[..], &[budget]].concat())
            .success()
            .json()
    };
    assert_eq!(eval("0.003")["left"], 2);
    let report = eval("1");
    assert_eq!(report["models"][0]["model"], "glm-5.3-flash,glm-5.3");
    assert_eq!(counts(&report["models"][0])[..2], [2, 2]);
    let sent: String = project.mock.requests().iter().map(Request::text).collect();
    assert_lacks(sent, "half(84)");
    assert_eq!(
        project.cli(&["usage", "--json"]).json()["never_applied"]["jobs"],
        0
    );

    let empty_rung = project.cli(&["eval", "--verify", VERIFY, "--model", "glm-5,"]);
    assert_contains(empty_rung.exits(1).stderr, "rung 2");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_task_on_which_the_server_always_fails_does_not_block_the_others() {
    let project = history();
    project.configure("deadline = 5");
    script(&project, |request| {
        match request.text().contains("Provide half") {
            true => vec![fail(500, "1234")],
            false => solution(request),
        }
    });
    let report = project.cli(&arguments(&[])).exits(1).json();
    assert_eq!(counts(&report["models"][0])[..2], [1, 1]);
    assert_eq!(report["left"], 1);
}
