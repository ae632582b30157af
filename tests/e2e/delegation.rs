//! `glm_delegate`: the flow, the copy and the receipt.

use crate::support::calc::*;
use crate::support::*;

#[test]
fn a_failure_goes_back_to_the_role_and_the_tree_stays_untouched() {
    let calc = Calc::new();
    let receipt = calc.receipt([
        edit("calc.py", "a - b", "a + b + 38"),
        say("Fixed."),
        edit("calc.py", " + 38", ""),
    ]);
    assert_eq!(receipt["status"], "done");
    assert_eq!(receipt["verdict"], "passed");
    assert_eq!(receipt["applied"], false);
    assert_eq!(
        receipt["files"],
        json!([{"path": "calc.py", "added": 1, "removed": 1}])
    );
    let verify = &receipt["verify"];
    assert_eq!(verify["baseline_exit_code"], 1);
    assert_eq!(verify["exit_code"], 0);
    assert_eq!(verify["attempts"], 2);
    let requests = calc.project.mock.requests();
    assert_contains(requests[0].text(), "0 != 4");
    assert_contains(requests[2].text(), "42 != 4");
    assert_contains(requests[4].text(), "You are an examiner");
    assert_contains(requests[5].text(), "+    return a + b");
    assert_eq!(requests.len(), 6);
    assert!(!requests[5].offers_tools());
    assert_eq!(
        calc.project.git(&["status", "--porcelain", "--ignored"]),
        ""
    );

    let copies = calc.project.home.join("copies");
    eventually("the copy being removed", || {
        copies.read_dir().unwrap().count() == 0
    });
    assert_eq!(
        calc.client.call("glm_inbox", json!({})).json()["events"],
        json!([])
    );
    calc.project.write(
        "../fix.diff",
        calc.project
            .cli(&["job", "diff", "task-1"])
            .success()
            .stdout,
    );
    calc.project.git(&["apply", "../fix.diff"]);
    assert_eq!(calc.project.read("calc.py"), fixed());
}

#[test]
fn attempts_run_out_as_a_failed_verdict() {
    let calc = Calc::new();
    let wrong = [
        edit("calc.py", "a - b", "1"),
        say("Done."),
        edit(
            "calc.py",
            "return 1\n\n\ndef spare_0",
            "return 2\n\n\ndef spare_0",
        ),
    ];
    let receipt = calc
        .delegate(wrong, json!({"max_attempts": 2, "apply": true}))
        .json();
    assert_eq!(receipt["status"], "done");
    assert_eq!(receipt["verdict"], "failed");
    assert_eq!(receipt["verify"]["attempts"], 2);
    assert_eq!(receipt["applied"], false);
    assert_contains(receipt["verify"]["tail"].to_string(), "2 != 4");
}

#[test]
fn the_copy_is_the_tree_as_it_is_now_without_its_secrets() {
    let calc = Calc::new();
    calc.project.write("untracked.py", "value = 4\n");
    calc.project.write(
        "test_calc.py",
        TEST.replace(", 4)", ", __import__('untracked').value)"),
    );
    calc.project.write(".env", "TOKEN=made-up-secret\n");
    calc.project
        .write("notes.txt", format!("My key is {KEY}\n"));
    let overwrite = run(&format!(
        "echo changed > {}/spare.py",
        calc.project.root.display()
    ));
    let receipt = calc.receipt([
        call("read_file", json!({"path": ".env"})),
        call("read_file", json!({"path": "notes.txt"})),
        run("cat .env notes.txt; env"),
        overwrite,
        run("rm -f spare.py"),
        write("notes.txt", "My key is [redacted]\n"),
        fix(),
    ]);
    assert_eq!(receipt["verdict"], "passed");
    assert_eq!(changed(&receipt), ["calc.py"]);
    let sent: String = calc
        .project
        .mock
        .requests()
        .iter()
        .map(Request::text)
        .collect();
    assert_contains(&sent, "My key is");
    assert_lacks(&sent, "made-up-secret");
    assert_lacks(&sent, KEY);
    assert!(!calc.project.exists("spare.py"));
}

#[test]
fn what_cannot_work_is_refused_before_any_request() {
    let calc = Calc::new();
    for (arguments, code, hint) in [
        (json!({"role": "backedn"}), "ROLE_NOT_FOUND", "`backend`"),
        (json!({"role": "lead"}), "ROLE_NOT_FOUND", "needs a worker"),
        (
            json!({"verify": "no-such-runner -q"}),
            "VERIFY_UNAVAILABLE",
            "no-such-runner",
        ),
        (
            json!({"verify": "python3 -m no_such_runner"}),
            "VERIFY_UNAVAILABLE",
            "no_such_runner",
        ),
        (json!({"max_attempts": 0}), "INVALID_ARGUMENT", "1 to 10"),
        (json!({"protect": ["a["]}), "INVALID_ARGUMENT", "glob"),
        (
            json!({"protect": ["*.py", "!calc.py"]}),
            "INVALID_ARGUMENT",
            "negated",
        ),
        (
            json!({"team": "crew"}),
            "INVALID_ARGUMENT",
            "no argument `team`",
        ),
        (json!({"protct": ["a"]}), "INVALID_ARGUMENT", "`protect`"),
        (
            json!({"varifi": "true"}),
            "INVALID_ARGUMENT",
            "no argument `varifi`",
        ),
        (
            json!({"continue_job": "task-99"}),
            "INVALID_ARGUMENT",
            "task-99",
        ),
    ] {
        assert_contains(calc.delegate([fix()], arguments).fails(code), hint);
        assert_eq!(calc.project.mock.count(), 0);
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_receipt_stays_small_and_the_diff_pages() {
    let calc = Calc::new();
    let generate = run(
        "mkdir 생성; for n in $(seq 300); do seq 20 > 생성/a_module_with_a_long_name_$n.txt; done",
    );
    let result = calc.delegate(
        [fix(), generate, say("\"긴\" account. ".repeat(2000))],
        json!({}),
    );
    let size = result.answer().len();
    let receipt = result.json();
    assert!(size <= 2048, "{size}");
    assert_eq!(
        changed(&receipt).len() as u64 + receipt["more_files"].as_u64().unwrap(),
        301
    );

    let mut diff = String::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let page = calc.client.call(
            "glm_job",
            json!({"action": "diff", "job_id": receipt["job_id"], "offset": offset}),
        );
        assert!(page.text().len() < 40_000);
        diff += &page.items[1];
        offset = page.json()["next_offset"].clone();
    }
    assert_eq!(
        diff,
        calc.project
            .cli(&["job", "diff", "task-1"])
            .success()
            .stdout
    );
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_budget_stops_the_job_with_its_diff_and_resume_goes_on_from_there() {
    for budget in [
        "job_usd = 0.0003",
        "day_usd = 0.0003",
        "job_calls = 2",
        "job_tokens = 2000",
    ] {
        let calc = Calc::new();
        calc.project.configure(format!("[budget]\n{budget}"));
        let receipt = calc
            .delegate(
                [fix(), write("a.txt", "a\n"), write("b.txt", "b\n")],
                json!({"apply": true}),
            )
            .json();
        assert_eq!(receipt["status"], "failed");
        assert_eq!(changed(&receipt), ["a.txt", "calc.py"]);
        assert_eq!(calc.project.mock.count(), 2);
        let error = receipt["error"].as_str().unwrap();
        assert!(
            error.starts_with("BUDGET_EXCEEDED")
                && error.contains(budget.split(' ').next().unwrap()),
            "{error}"
        );

        calc.project.configure("");
        calc.client.job("resume", &receipt["job_id"]);
        let receipt = calc.client.job("wait", &receipt["job_id"]).json();
        assert_eq!(receipt["verdict"], "passed", "{receipt}");
        assert_eq!(
            changed(&receipt),
            ["a.txt", "b.txt", "calc.py"],
            "{receipt}"
        );
        // The worker has three edits and says twice that it is done, and then comes the review.
        assert_eq!(calc.project.mock.count(), 6);
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_terminal_shows_the_transcript_and_the_demo_needs_no_key() {
    let mut calc = Calc::new();
    calc.project
        .mock
        .work([run("echo from the sandbox"), fix()]);
    let done = calc
        .project
        .cli(&[
            "delegate",
            "Fix add",
            "--verify",
            VERIFY,
            "--max_attempts",
            "1",
        ])
        .success();
    assert_contains(done.stdout, "task-1 done, verdict passed");
    let shown = calc.project.cli(&["job", "show", "1"]).success().stdout;
    for part in [
        "Fix add",
        "from the sandbox",
        "+a + b",
        "APPROVED",
        "$0.0010",
    ] {
        assert_contains(&shown, part);
    }
    let one_attempt = [
        "delegate",
        "Fix add",
        "--verify",
        VERIFY,
        "--max-attempts",
        "1",
    ];
    calc.project.mock.work([edit("calc.py", "a - b", "0")]);
    calc.project.cli(&one_attempt).exits(1);
    calc.project.mock.work([]);
    calc.project.cli(&one_attempt).exits(1);

    calc.project.mock.play([]);
    let demo = calc.project.unset("ZAI_API_KEY").cli(&["demo"]).success();
    assert_contains(&demo.stderr, "scripted");
    let (_, shown) = include_str!("../../README.md")
        .split_once("```text\n")
        .unwrap();
    let mut printed = demo.stdout.lines();
    for line in shown.lines().take_while(|line| *line != "```") {
        assert!(printed.any(|found| found == line), "{line}");
    }
    assert_eq!(calc.project.mock.count(), 0);
}

#[test]
fn the_diff_holds_what_the_role_wrote_and_not_what_commands_leave() {
    let calc = Calc::new();
    calc.project.write("pyproject.toml", "[project]\n");
    let verify = format!("touch app.db; {VERIFY}");
    let replies = [
        write("build/release.sh", "true\n"),
        write("local_notes.txt", "x\n"),
        run(&format!("touch build/out.o; {verify}")),
        fix(),
    ];
    let receipt = calc
        .delegate(
            replies,
            json!({"verify": verify, "role": "", "continue_job": " "}),
        )
        .json();
    assert_eq!(receipt["verdict"], "passed");
    assert_eq!(changed(&receipt), ["build/release.sh", "calc.py"]);
    assert_contains(
        &calc.project.mock.requests()[2].tool_results()[1],
        "ignored by git",
    );
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn files_keep_their_encoding_through_a_rewrite_and_a_revision_that_is_taken_back() {
    let calc = Calc::new();
    let korean =
        |value: u8| format!("# 오늘의 날씨와 내일의 날씨를 알려 줍니다\nvalue = {value}\n");
    let saved = |value| encoding_rs::EUC_KR.encode(&korean(value)).0.into_owned();
    let files = [
        ("rewritten.py", saved(1), saved(2)),
        ("revised.py", saved(1), saved(1)),
        (
            "marked.py",
            "\u{feff}a = 1\n".into(),
            "\u{feff}a = 2\n".into(),
        ),
    ];
    for (path, before, _) in &files {
        calc.project.write(path, before);
    }
    calc.project.mock.play([
        fix(),
        write("rewritten.py", &korean(2)),
        write("marked.py", "a = 2\n"),
        say("Done."),
        say("Use 3."),
        edit("revised.py", "= 1", "= 3"),
        say("Revised."),
    ]);
    let verify = format!("grep -aq '= 1' revised.py && {VERIFY}");
    let receipt = calc
        .client
        .call(
            "glm_delegate",
            json!({"task": "x", "verify": verify, "max_attempts": 1}),
        )
        .json();
    calc.apply(&receipt["job_id"]).json();
    for (path, _, after) in files {
        assert_eq!(
            std::fs::read(calc.project.root.join(path)).unwrap(),
            after,
            "{path}"
        );
    }
}

#[test]
#[ignore = "waits for ten seconds"]
fn a_long_wait_without_a_terminal_names_its_job() {
    let project = Calc::new().project;
    project.mock.play([stall()]);
    let waited = project.cli(&[
        "delegate",
        "Fix add",
        "--verify",
        VERIFY,
        "--wait-seconds",
        "12",
    ]);
    assert_contains(waited.stderr, "Waiting for task-1.");
}
