//! A role that misbehaves fails alone, or gets nothing.

use crate::support::*;

const SPIN: &str = "(loop $again (br $again))";

fn source(describe: &str, run: &str) -> String {
    include_str!("role.wat")
        .replace("DESCRIBE", describe)
        .replace("RUN", run)
}

fn install(project: &Project, name: &str, source: &str) {
    project.write(
        project.home.join(format!("roles/{name}.wasm")),
        wat::parse_str(source).unwrap(),
    );
}

fn run(project: &Project, client: &Client, body: &str) -> Outcome {
    install(project, "rogue", &source("", body));
    client.call("glm_rogue", json!({"task": "Misbehave"}))
}

#[test]
fn each_limit_ends_the_role_and_names_its_setting() {
    let project = Project::new();
    project.configure("[limits]\ncpu_seconds = 0.5\nimport_calls = 500\n[budget]\njob_calls = 7");
    let client = project.serve();
    let chat = format!("(call $chat {}(i32.const 128))", "(i32.const 0) ".repeat(6));
    for (body, setting) in [
        (SPIN, "cpu_seconds"),
        (
            "(call $block (call $timer (i64.const 0x7000000000000000)))",
            "cpu_seconds",
        ),
        (
            "(loop $again (drop (memory.grow (i32.const 100))) (br $again))",
            "memory_mib",
        ),
        (
            "(loop $again (call $report (i32.const 0) (i32.const 4)) (br $again))",
            "import_calls",
        ),
        (&format!("(loop $again {chat} (br $again))"), "job_calls"),
    ] {
        assert_contains(
            run(&project, &client, body).fails("BUDGET_EXCEEDED"),
            setting,
        );
    }
    assert_eq!(project.mock.count(), 7);
    assert_eq!(
        client.call("glm_backend", json!({"task": "x"})).answer(),
        "ok"
    );
}

#[test]
fn a_crash_names_the_role_and_its_panic_message() {
    let project = Project::new();
    let client = project.serve();
    let fail_as_cancelled = format!(
        "(i64.store (i32.const 200) (i64.const {})) (i32.store (i32.const 208) (i32.const 68))
         (i32.store (i32.const 64) (i32.const 1)) (i32.store (i32.const 68) (i32.const 200))
         (i32.store (i32.const 72) (i32.const 9))",
        u64::from_le_bytes(*b"CANCELLE")
    );
    for (body, cause) in [
        ("unreachable", "unreachable"),
        (
            "(call $panicking (i32.const 8) (i32.const 13)) unreachable",
            "out of cheese",
        ),
        ("(i32.store (i32.const 72) (i32.const 0x7fffffff))", "rogue"),
        (&fail_as_cancelled, "CANCELLED"),
    ] {
        assert_contains(
            run(&project, &client, body).fails("ROLE_FAILED: rogue"),
            cause,
        );
    }
    run(
        &project,
        &client,
        "(i32.store (i32.const 72) (i32.const 0))",
    )
    .fails("EMPTY_REPLY");
}

#[test]
fn the_environment_files_sockets_and_the_workspace_are_not_granted() {
    let project = Project::new();
    project.write("fine", "A file that a text call must not reach.");
    let client = project.serve();
    let list_is_filled = "(i32.load (i32.const 132))";
    let call_succeeded = "(i32.eqz (i32.load8_u (i32.const 128)))";
    for (attempt, got_something) in [
        ("(call $environment (i32.const 128))", list_is_filled),
        ("(call $directories (i32.const 128))", list_is_filled),
        (
            "(call $socket (i32.const 0) (i32.const 128))",
            call_succeeded,
        ),
        (
            "(call $read (i32.const 0) (i32.const 4) (i32.const 128))",
            call_succeeded,
        ),
    ] {
        let body = format!("{attempt} (if {got_something} (then unreachable))");
        assert_eq!(run(&project, &client, &body).answer(), "fine", "{attempt}");
    }
}

#[test]
fn what_a_role_prints_goes_nowhere() {
    let project = Project::new();
    let print = "(call $write (call $stdout) (i32.const 8) (i32.const 13) (i32.const 128))";
    install(&project, "rogue", &source(print, print));
    let done = project.cli(&["run", "rogue", "Print"]).success();
    assert_eq!(done.stdout, "fine\n");
    assert_lacks(done.stderr, "cheese");
}

#[test]
fn other_calls_go_on_while_more_roles_spin_than_there_are_cores() {
    let project = Project::new();
    project.configure("[limits]\ncpu_seconds = 600");
    install(&project, "rogue", &source("", SPIN));
    let client = project.serve();
    let count = std::thread::available_parallelism().unwrap().get() + 1;
    let spinning: Vec<_> = (0..count)
        .map(|_| client.start("glm_rogue", json!({"task": "Spin"})))
        .collect();
    let running = || {
        let jobs = client.call("glm_job", json!({"action": "list"})).json();
        jobs["jobs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|job| job["status"] == "running")
            .count()
    };
    eventually("the roles running", || running() == count.min(20));
    assert_eq!(
        client.call("glm_backend", json!({"task": "x"})).answer(),
        "ok"
    );
    for call in spinning {
        call.cancel();
    }
    eventually("the roles ending", || running() == 0);
}

#[test]
fn describe_and_its_text_are_bounded() {
    let project = Project::new();
    project.configure("[limits]\ncpu_seconds = 0.5");
    install(&project, "endless", &source(SPIN, ""));
    install(
        &project,
        "nosy",
        &source("(call $report (i32.const 0) (i32.const 4))", ""),
    );
    let wordy = "(memory.fill (i32.const 1000) (i32.const 97) (i32.const 90000))
        (i32.store (i32.const 40) (i32.const 1000)) (i32.store (i32.const 44) (i32.const 90000))";
    install(&project, "wordy", &source(wordy, ""));
    install(
        &project,
        "future",
        &source("", "").replace("model@1.0.0", "model@2.0.0"),
    );
    let client = project.serve();
    let listing = || client.call("glm_roles", json!({})).json();
    eventually("every file being looked at", || {
        listing()["compiling"] == json!([])
    });
    let errors = listing()["errors"].to_string();
    for cause in [
        "cpu_seconds",
        "`describe` called the host",
        "glm:crew/model@2.0.0",
    ] {
        assert_contains(&errors, cause);
    }
    let wordy = client
        .tools()
        .into_iter()
        .find(|tool| tool["name"] == "glm_wordy")
        .unwrap();
    assert_eq!(wordy["description"].as_str().unwrap().len(), 500);
}

#[test]
fn a_slow_load_blocks_neither_the_list_nor_other_roles() {
    let project = Project::new();
    project.configure("[limits]\ncpu_seconds = 600");
    install(&project, "endless", &source(SPIN, ""));
    let client = project.serve();
    assert!(client.tool_names().contains(&"glm_backend".into()));
    assert_eq!(
        client.call("glm_backend", json!({"task": "x"})).answer(),
        "ok"
    );
    assert_contains(
        client.call("glm_roles", json!({})).json()["compiling"].to_string(),
        "endless.wasm",
    );
}
