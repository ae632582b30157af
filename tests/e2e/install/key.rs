//! Saving the key and the endpoint.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::fs::PermissionsExt;
use std::ptr::null_mut;

use crate::support::*;

#[test]
fn the_saved_key_endpoint_and_free_model_are_used() {
    let mut project = Project::new();
    project.unset("ZAI_API_KEY").unset("GLM_BASE_URL");
    let arguments = [
        "install",
        "cursor",
        "--project",
        "--key-stdin",
        "--free",
        "--endpoint",
        &project.mock.url,
    ];
    for not_a_key in ["", "Bearer x", &"x".repeat(5000)] {
        let output = Run::of(&mut project.command(&arguments), not_a_key).exits(1);
        assert_contains(output.stderr, "one word");
        assert!(!project.exists(".cursor"));
    }
    let run = Run::of(
        &mut project.command(&arguments),
        &format!("\u{feff}{KEY}\r\n"),
    )
    .success();
    assert_lacks(run.text() + &project.read(".cursor/mcp.json"), KEY);
    let key_file = project.home.join("key").metadata().unwrap();
    assert_eq!(key_file.permissions().mode() & 0o777, 0o600);
    assert_contains(
        project.read(project.home.join("config.toml")),
        &project.mock.url,
    );

    project.cli(&["run", "backend", "Write it"]).success();
    let request = project.mock.only_request();
    assert_eq!(request.model(), "glm-4.7-flash");
    assert_eq!(
        request.header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
}

/// Runs `install` on a terminal, gives each answer after its question, and returns the screen.
fn interview(project: &Project, answers: &[(&str, &str)]) -> String {
    let mut ours = 0;
    let mut theirs = 0;
    // SAFETY: openpty gives two new descriptors, which nothing else owns.
    let (mut terminal, device) = unsafe {
        assert_eq!(
            libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()),
            0
        );
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    };
    let mut command = project.command(&["install", "claude-code"]);
    command
        .stdin(device.try_clone().unwrap())
        .stdout(device.try_clone().unwrap())
        .stderr(device);
    let mut install = command.spawn().unwrap();
    drop(command);
    let mut screen = Vec::new();
    let mut read_to = |terminal: &mut File, text: &str| {
        let start = screen.len();
        while !String::from_utf8_lossy(&screen[start..]).contains(text) {
            let mut byte = [0];
            terminal.read_exact(&mut byte).unwrap();
            screen.extend(byte);
        }
    };
    let echoes = || {
        // SAFETY: the struct is plain numbers, and tcgetattr only fills it in.
        let mut modes: libc::termios = unsafe { std::mem::zeroed() };
        assert_eq!(unsafe { libc::tcgetattr(ours, &mut modes) }, 0);
        modes.c_lflag & libc::ECHO != 0
    };
    for &(question, answer) in answers {
        read_to(&mut terminal, question);
        if question == "API key" {
            eventually("the echo going off for the key", || !echoes());
        }
        writeln!(terminal, "{answer}").unwrap();
    }
    read_to(&mut terminal, "Restart");
    assert!(install.wait().unwrap().success());
    String::from_utf8_lossy(&screen).into_owned()
}

#[test]
fn it_does_not_offer_a_guide_and_a_hook_that_are_there() {
    let project = Project::new();
    project
        .cli(&["install", "claude-code", "--guide", "--hook"])
        .success();
    // The spare lines answer any further question, which then shows on the screen.
    let screen = interview(&project, &[("Endpoint", ""), ("API key", "typed-key\n\n")]);
    assert_lacks(screen, "[Y/n]");
}

#[test]
fn on_a_terminal_it_asks_and_does_not_echo_the_key() {
    let project = Project::new();
    let answers = [
        ("Endpoint", "mainlnd"),
        ("`mainland`?", "mainland"),
        ("API key", "typed-key"),
        ("CLAUDE.md?", "n"),
        ("hook", ""),
    ];
    assert_lacks(interview(&project, &answers), "typed-key");
    assert_eq!(project.read(project.home.join("key")), "typed-key");
    assert_contains(
        project.read(project.home.join("config.toml")),
        "open.bigmodel.cn",
    );
    let made = ["CLAUDE.md", "settings.json"]
        .map(|name| project.exists(project.user.join(".claude").join(name)));
    assert_eq!(made, [false, true]);
}

#[test]
fn a_key_may_be_pasted_as_a_line_of_an_env_file() {
    let project = Project::new();
    Run::of(
        &mut project.command(&["install", "cursor", "--key-stdin"]),
        "export ZAI_API_KEY=\"abc.def\"\n",
    )
    .success();
    assert_eq!(project.read(project.home.join("key")), "abc.def");
}
