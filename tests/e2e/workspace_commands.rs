//! `glm_code_run` and `glm_shell_exec`.

use std::fs::{File, TryLockError};

use crate::support::*;

fn python(code: &str) -> Value {
    json!({"code": code, "timeout": WAIT_SECONDS})
}

fn command(line: &str) -> Value {
    json!({"command": line, "timeout": WAIT_SECONDS})
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn python_runs_in_the_root_and_reports_its_exit() {
    let project = workspace_project();
    project.write("answer.py", "VALUE = '사십이'");
    let server = project.serve();
    let ran = server.data(
        "code_run",
        python("import answer; print(answer.VALUE); open('made', 'w')"),
    );
    assert_eq!(
        ran,
        json!({"stdout": "사십이", "stderr": "", "exit_code": 0, "timeout": false})
    );
    assert!(project.exists("made"));
    let failed = server.envelope("code_run", python("import sys; sys.exit('no')"));
    assert_eq!(failed["code"], "INTERNAL_ERROR");
    assert_eq!(
        failed["data"],
        json!({"stdout": "", "stderr": "no", "exit_code": 1, "timeout": false})
    );
    let late = server.envelope(
        "code_run",
        json!({"code": "while True: pass", "timeout": 1}),
    );
    assert_eq!(late["code"], "INTERNAL_ERROR");
    assert_eq!(late["data"], json!({"timeout": true}));
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_command_is_split_into_words_and_never_sees_a_shell_or_the_key() {
    let project = workspace_project();
    project.write("sub/only.txt", "");
    let server = project.serve();
    let stdout = |arguments| server.data("shell_exec", arguments)["stdout"].take();
    assert_eq!(
        stdout(command("echo 'a  b' $HOME $(id) > x")),
        "a  b $HOME $(id) > x"
    );
    assert_eq!(
        stdout(json!({"command": "ls", "cwd": "sub", "timeout": WAIT_SECONDS})),
        "only.txt"
    );
    assert_lacks(stdout(command("env")).to_string(), "API_KEY");
    let quiet = server.envelope(
        "shell_exec",
        json!({"command": "ls none", "capture_stderr": false, "timeout": WAIT_SECONDS}),
    );
    assert_eq!(quiet["code"], "INTERNAL_ERROR");
    assert_eq!(quiet["data"]["stderr"], "");
    server.refusal("shell_exec", command("echo 'open"), "INVALID_PARAMS");
    server.refusal(
        "shell_exec",
        json!({"command": "ls", "cwd": ".."}),
        "SANDBOX_VIOLATION",
    );
    server.refusal(
        "shell_exec",
        json!({"command": "ls", "cwd": "none"}),
        "FILE_NOT_FOUND",
    );
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn the_allow_list_matches_words_and_is_a_setting() {
    let project = workspace_project();
    let server = project.serve();

    assert_eq!(
        server.data("shell_exec", command("echo pseudocode"))["stdout"],
        "pseudocode"
    );
    server.data("shell_exec", command("git --version"));
    assert_ne!(
        server.envelope("shell_exec", command("pytest --version"))["code"],
        "SANDBOX_VIOLATION"
    );
    for line in ["true", "sudo true", "find none -exec rm -rf {} +"] {
        assert_contains(
            server.refusal("shell_exec", command(line), "SANDBOX_VIOLATION"),
            "extra_commands",
        );
    }
    project.configure("[workspace]\ncommands = ['true']\nextra_commands = ['not-installed']");
    server.data("shell_exec", command("true"));
    server.refusal("shell_exec", command("not-installed"), "FILE_NOT_FOUND");
    server.refusal("shell_exec", command("echo a"), "SANDBOX_VIOLATION");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn commands_reach_neither_secrets_nor_the_home_folder() {
    let project = workspace_project();
    project.write(".env", "made-up-secret");
    let private = project.write("../user/private.txt", "made-up-secret");
    let server = project.serve();
    for path in [".env", private.to_str().unwrap()] {
        let cat = server.envelope("shell_exec", command(&format!("cat {path}")));
        assert_eq!(cat["data"]["exit_code"], 1);
        assert_eq!(cat["data"]["stdout"], "");
        assert_lacks(
            server
                .envelope("code_run", python(&format!("print(open({path:?}).read())")))
                .to_string(),
            "made-up",
        );
    }
    server.envelope(
        "code_run",
        python(&format!("open({private:?}, 'w').write('changed')")),
    );
    assert_eq!(project.read(private), "made-up-secret");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_command_that_lacks_the_network_says_so() {
    let project = workspace_project();
    let server = project.serve();
    let fetch = python(&format!(
        "import urllib.request; urllib.request.urlopen({:?})",
        project.mock.origin
    ));
    assert_contains(
        server.refusal("code_run", fetch.clone(), "INTERNAL_ERROR"),
        "ports = [",
    );
    assert_eq!(project.mock.count(), 0);
    project.configure(format!("[projects.{:?}]\nnetwork = true", project.root));
    server.data("code_run", fetch);
    assert_eq!(project.mock.count(), 1);
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn cat_does_not_read_the_clients_requests() {
    let project = workspace_project();
    let server = project.serve();
    let cat = server.start("glm_shell_exec", command("cat"));
    server.data("memory_list", json!({}));
    let expected =
        json!({"command": "cat", "stdout": "", "stderr": "", "exit_code": 0, "timeout": false});
    assert_eq!(cat.finish().json()["data"], expected);
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_child_that_holds_the_output_does_not_hold_the_call() {
    let project = workspace_project();
    let script = python("import subprocess; subprocess.Popen(['sleep', '1000']); print('left')");
    assert_eq!(project.serve().data("code_run", script)["stdout"], "left");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_time_out_or_a_cancellation_ends_a_child_that_ignores_sigterm() {
    let project = workspace_project();
    let child = "import fcntl, signal, time\nsignal.signal(15, signal.SIG_IGN)\n\
                 held = open('lock')\nfcntl.flock(held, fcntl.LOCK_EX)\nopen('started', 'w')\n\
                 time.sleep(1000)";
    project.write("child.py", child);
    project.write(
        "parent.py",
        "import subprocess; subprocess.run(['python3', 'child.py'])",
    );
    let lock = project.write("lock", "");
    let child_lives = || {
        matches!(
            File::open(&lock).unwrap().try_lock(),
            Err(TryLockError::WouldBlock)
        )
    };
    let server = project.serve();

    let call = server.start(
        "glm_shell_exec",
        json!({"command": "python3 parent.py", "timeout": 300}),
    );
    eventually("the child starting", || project.exists("started"));
    assert!(child_lives());
    call.cancel();
    eventually("the child ending", || !child_lives());

    let late = server.envelope(
        "shell_exec",
        json!({"command": "python3 parent.py", "timeout": 1}),
    );
    assert_eq!(late["code"], "TIMEOUT");
    assert_eq!(
        late["data"],
        json!({"command": "python3 parent.py", "timeout": true})
    );
    eventually("the child ending", || !child_lives());
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn endless_output_is_cut_in_bounded_memory() {
    let project = workspace_project();
    let server = project.serve();
    let flood = server.data(
        "shell_exec",
        json!({"command": "head -c 700000000 /dev/zero", "timeout": WAIT_SECONDS}),
    );
    assert_eq!(flood["truncated"], true);
    if cfg!(target_os = "linux") {
        let peak = process_status(server.process_id(), "VmHWM").unwrap();
        assert!(peak < 300_000, "{peak} KiB");
    }
    assert_eq!(
        server.data("shell_exec", command("echo next"))["stdout"],
        "next"
    );
}
