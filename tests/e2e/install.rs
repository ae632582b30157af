//! `install`, `uninstall` and the Claude Code hook.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::ptr::null_mut;

use crate::support::*;

const DESKTOP: &str = if cfg!(target_os = "macos") {
    "Library/Application Support"
} else {
    ".config"
};

fn read_config(project: &Project, path: &PathBuf) -> Value {
    let text = project.read(path);
    if path.extension().unwrap() == "toml" {
        toml::from_str(&text).unwrap()
    } else {
        text.parse().unwrap()
    }
}

#[test]
fn every_client_gets_an_entry_that_starts_the_server() {
    let project = Project::new();
    let (vscode, desktop) = (
        format!("{DESKTOP}/Code/User/mcp.json"),
        format!("{DESKTOP}/Claude/claude_desktop_config.json"),
    );
    for (client, servers, for_user, in_project) in [
        ("claude-code", "mcpServers", ".claude.json", ".mcp.json"),
        (
            "codex",
            "mcp_servers",
            ".codex/config.toml",
            ".codex/config.toml",
        ),
        (
            "gemini",
            "mcpServers",
            ".gemini/settings.json",
            ".gemini/settings.json",
        ),
        (
            "antigravity",
            "mcpServers",
            ".gemini/config/mcp_config.json",
            ".agents/mcp_config.json",
        ),
        (
            "cursor",
            "mcpServers",
            ".cursor/mcp.json",
            ".cursor/mcp.json",
        ),
        ("vscode", "servers", &vscode, ".vscode/mcp.json"),
        (
            "opencode",
            "mcp",
            ".config/opencode/opencode.json",
            "opencode.json",
        ),
        (
            "claude-desktop",
            "mcpServers",
            &desktop,
            &format!("../user/{desktop}"),
        ),
    ] {
        for (scope, path) in [
            (&[client][..], project.user.join(for_user)),
            (&[client, "--project"], in_project.into()),
        ] {
            project.cli(&[&["install"], scope].concat()).success();
            assert_lacks(project.read(&path), KEY);
            let entry = &read_config(&project, &path)[servers]["glm-crew"];
            let words = [&entry["command"], &entry["args"]]
                .map(|part| part.as_array().cloned().unwrap_or(vec![part.clone()]));
            let words: Vec<&str> = words.iter().flatten().filter_map(Value::as_str).collect();
            let mut command = project.program(words[0]);
            command.args(&words[1..]);
            let tools = Client::connect(command, Era::Legacy).tool_names();
            assert!(tools.contains(&"glm_backend".into()), "{client}");
            assert_eq!(
                words.ends_with(&["--preset", "antigravity"]),
                client == "antigravity"
            );

            let variables = entry.get("env").unwrap_or(&entry["environment"]);
            assert_eq!(variables["GLM_CREW_HOME"], json!(project.home));
            if let Some(timeout) = entry["tool_timeout_sec"]
                .as_u64()
                .or(entry["timeout"].as_u64().map(|ms| ms / 1000))
            {
                assert!(
                    (51..timeout).contains(
                        &variables["GLM_CREW_WAIT"]
                            .as_str()
                            .unwrap()
                            .parse()
                            .unwrap()
                    )
                );
            }
            project.cli(&[&["uninstall"], scope].concat()).success();
            assert!(
                !project.exists(&path),
                "{client} left {}",
                project.read(&path)
            );
        }
    }
}

#[test]
fn a_file_comes_back_as_it_was_however_it_was_saved() {
    let project = Project::new();
    let toml = "# 내 설정\nmystery = 1\n\n[mcp_servers.other]  # keep\ncommand = 'x'\n\n# next\n[tui]\n# the end\n";
    let json = "{\n\t// note\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"x\"} // mine\n\t},\n\t\"n\": 1.50\n}\n";
    for (client, name, clean) in [
        ("codex", ".codex/config.toml", toml),
        (
            "codex",
            ".codex/config.toml",
            "mcp_servers = { other = { command = \"x\" } }\n",
        ),
        (
            "codex",
            ".codex/config.toml",
            "mcp_servers.other.command = \"x\"\n",
        ),
        ("gemini", ".gemini/settings.json", json),
        (
            "gemini",
            ".gemini/settings.json",
            "{\n  \"other\": true\n}\n",
        ),
    ] {
        for saved in [
            clean,
            &format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.trim_end(),
        ] {
            let path = project.write(project.user.join(name), saved);
            project.cli(&["install", client]).success();
            let once = project.read(&path);
            assert_contains(&once, "GLM_CREW_WAIT");
            assert_contains(&once, "other");
            assert_contains(
                project.cli(&["install", client]).success().stdout,
                "Nothing to change",
            );
            assert_eq!(project.read(&path), once);
            project.cli(&["uninstall", client]).success();
            assert_eq!(project.read(&path), saved);
        }
    }
}

#[test]
fn installing_again_keeps_what_the_user_added_to_our_entry() {
    let project = Project::new();
    let toml = "[mcp_servers.glm-crew]\ncommand = '/old'\nargs = ['serve', '--toolsets=all']\nenv_vars = ['MINE']\nenv = { GLM_MODEL = 'mine' }";
    let json = r#"{"mcpServers": {"glm-crew": {"command": "/old", "args": ["serve", "--toolsets=all"], "env": {"GLM_MODEL": "mine"}}}}"#;
    for (client, name, saved) in [
        ("codex", ".codex/config.toml", toml),
        ("cursor", ".cursor/mcp.json", json),
    ] {
        let path = project.write(project.user.join(name), saved);
        project.cli(&["install", client]).success();
        assert_lacks(project.read(&path), "/old");
        assert_contains(project.read(&path), "mine");
        assert_contains(project.read(&path), "--toolsets=all");
        assert_eq!(project.read(&path).contains("MINE"), saved.contains("MINE"));
    }
    project.write(
        project.user.join(".cursor/mcp.json"),
        r#"{"mcpServers": {"glm-crew": {"url": "http://localhost"}}}"#,
    );
    assert_contains(
        project.cli(&["install", "cursor"]).exits(1).stderr,
        "uninstall cursor",
    );
}

#[test]
fn a_broken_file_is_left_alone_with_its_line_and_the_snippet() {
    let project = Project::new();
    for (client, name, saved, cause) in [
        (
            "gemini",
            ".gemini/settings.json",
            "{\n\"a\": 1,\n\"b\": }".as_bytes(),
            "line 3",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            b"{\"a\": 1 \"b\": 2}",
            "line 1",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            b"{\"mcpServers\": []}",
            "`mcpServers` is not an object",
        ),
        ("gemini", ".gemini/settings.json", &[b'['; 100_000], "depth"),
        (
            "gemini",
            ".gemini/settings.json",
            b"\xff\xfe{\0}\0",
            "not UTF-8",
        ),
        ("codex", ".codex/config.toml", b"a = 1\n[open\n", "line 2"),
        (
            "codex",
            ".codex/config.toml",
            b"mcp_servers = 1\n",
            "not a table",
        ),
    ] {
        let path = project.write(project.user.join(name), saved);
        let refusal = project
            .cli(&["install", client, "--guide", "--free"])
            .exits(1)
            .stderr;
        for part in [name, cause, "GLM_CREW_WAIT"] {
            assert_contains(&refusal, part);
        }
        assert_eq!(std::fs::read(&path).unwrap(), saved);
        assert_eq!(
            std::fs::read_dir(path.parent().unwrap()).unwrap().count(),
            1
        );
        assert_lacks(project.read(project.home.join("config.toml")), "only");
    }
}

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
        assert_contains(
            Run::of(&mut project.command(&arguments), not_a_key)
                .exits(1)
                .stderr,
            "one word",
        );
        assert!(!project.exists(".cursor"));
    }
    let run = Run::of(
        &mut project.command(&arguments),
        &format!("\u{feff}{KEY}\r\n"),
    )
    .success();
    assert_lacks(run.text() + &project.read(".cursor/mcp.json"), KEY);
    assert_eq!(
        project
            .home
            .join("key")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert_contains(
        project.read(project.home.join("config.toml")),
        &project.mock.url,
    );

    project.cli(&["run", "backend", "Write it"]).success();
    let request = project.mock.only_request();
    assert_eq!(
        (request.model(), request.header("authorization")),
        ("glm-4.7-flash", Some(&*format!("Bearer {KEY}")))
    );
}

#[test]
fn on_a_terminal_it_asks_and_does_not_echo_the_key() {
    let project = Project::new();
    let (mut ours, mut theirs) = (0, 0);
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
    for (question, answer) in [
        ("Endpoint", "mainlnd"),
        ("`mainland`?", "mainland"),
        ("API key", "typed-key"),
        ("CLAUDE.md?", "n"),
        ("hook", ""),
    ] {
        read_to(&mut terminal, question);
        eventually("the echo going off for the key", || {
            question != "API key" || !echoes()
        });
        writeln!(terminal, "{answer}").unwrap();
    }
    read_to(&mut terminal, "Restart");
    assert!(install.wait().unwrap().success());
    assert_lacks(String::from_utf8_lossy(&screen), "typed-key");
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
fn a_dry_run_shows_the_changes_and_makes_none() {
    let project = Project::new();
    let saved = "{\n  \"token\": \"someone-elses\",\n  \"theme\": 1\n}\n";
    let path = project.write(project.user.join(".claude.json"), saved);
    let arguments = [
        "install",
        "claude-code",
        "--dry-run",
        "--guide",
        "--hook",
        "--endpoint",
        "Mainland",
        "--key-stdin",
    ];
    let shown = Run::of(&mut project.command(&arguments), KEY)
        .success()
        .stdout;
    for part in [
        "\"glm-crew\": {",
        "CLAUDE.md",
        "asyncRewake",
        "open.bigmodel.cn",
    ] {
        assert_contains(&shown, part);
    }
    assert_lacks(&shown, KEY);
    assert_lacks(&shown, "someone-elses");
    assert_eq!(project.read(path), saved);
    assert!(
        !project.exists(project.user.join(".claude")) && !project.exists(project.home.join("key"))
    );
    assert_lacks(project.read(project.home.join("config.toml")), "base_url");
}

#[test]
fn the_guide_stays_until_its_last_reader_is_uninstalled() {
    let project = Project::new();
    project.write("AGENTS.md", "# Rules\n");
    for client in ["codex", "opencode"] {
        project
            .cli(&["install", client, "--project", "--guide"])
            .success();
    }
    project.cli(&["uninstall", "codex", "--project"]).success();
    assert_eq!(
        project.read("AGENTS.md").matches("Trust `verdict`").count(),
        1
    );
    project
        .cli(&["uninstall", "opencode", "--project"])
        .success();
    assert_eq!(project.read("AGENTS.md"), "# Rules\n");
}

#[test]
fn links_are_kept_but_a_projects_link_is_not_followed_out_of_it() {
    let project = Project::new();
    let dotfile = project.write(project.user.join("dotfiles/claude.json"), "{}");
    symlink(&dotfile, project.user.join(".claude.json")).unwrap();
    symlink(&dotfile, project.root.join(".mcp.json")).unwrap();
    assert_contains(
        project
            .cli(&["install", "claude-code", "--project"])
            .exits(1)
            .stderr,
        "links out of the project",
    );
    assert_eq!(project.read(&dotfile), "{}");
    project.cli(&["install", "claude-code"]).success();
    assert_contains(project.read(&dotfile), "glm-crew");
    project.cli(&["uninstall", "claude-code"]).success();
    assert_eq!(read_config(&project, &dotfile), json!({}));
}

#[test]
fn a_client_that_was_moved_by_its_own_variable_is_found() {
    let mut project = Project::new();
    let moved = project.user.join("moved");
    project
        .set("CODEX_HOME", &moved)
        .cli(&["install", "codex"])
        .success();
    assert_contains(
        project.read(moved.join("config.toml")),
        "[mcp_servers.glm-crew]",
    );
}

#[test]
fn the_hook_wakes_the_lead_for_a_job_that_was_still_running() {
    let mut project = Project::new();
    let theirs = json!({"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}]}});
    let path = project.write(
        project.user.join(".claude/settings.json"),
        format!("{theirs:#}\n"),
    );
    for _ in 0..2 {
        project.cli(&["install", "claude-code", "--hook"]).success();
    }
    let groups = read_config(&project, &path)["hooks"]["PostToolUse"].clone();
    assert_eq!(groups.as_array().unwrap().len(), 2);

    let gate = Gate::default();
    project.mock.play([say("late").after(&gate)]);
    let client = project.set("GLM_CREW_WAIT", "0").serve();
    let pending = client.call("glm_generate", json!({"prompt": "x"}));
    let hook = |text: &str| {
        let event = json!({"tool_response": [{"type": "text", "text": text}]});
        Run::of(
            project
                .program("sh")
                .args(["-c", groups[1]["hooks"][0]["command"].as_str().unwrap()]),
            &event.to_string(),
        )
    };
    assert_eq!(hook("an answer").success().text(), "");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| hook(pending.answer()));
        eventually("the hook starting", || project.processes().len() > 1);
        gate.open();
        let told = waiting.join().unwrap().exits(2).stderr;
        assert_contains(
            told,
            format!("{} has ended", pending.json()["job_id"].as_str().unwrap()),
        );
    });

    client
        .call(
            "glm_job",
            json!({"action": "result", "job_id": pending.json()["job_id"]}),
        )
        .answer();
    assert_eq!(
        hook(pending.answer()).success().text(),
        "",
        "a lead that has the result is not woken"
    );

    project.cli(&["uninstall", "claude-code"]).success();
    assert_eq!(project.read(&path), format!("{theirs:#}\n"));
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
