//! Adding our entry to each client's files, and taking it out again.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::config::{command_line, read_config, timeout_seconds};
use crate::support::*;

const DESKTOP: &str = if cfg!(target_os = "macos") {
    "Library/Application Support"
} else {
    ".config"
};

#[test]
fn every_client_gets_an_entry_that_starts_the_server() {
    let mut project = Project::new();
    project.put_on_path(Path::new(BINARY).parent().unwrap());
    let vscode = format!("{DESKTOP}/Code/User/mcp.json");
    let desktop = format!("{DESKTOP}/Claude/claude_desktop_config.json");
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
            let words = command_line(entry);
            let mut command = project.program(words[0]);
            command.args(&words[1..]);
            let tools = Client::connect(command, Era::Legacy).tool_names();
            assert!(tools.contains(&"glm_backend".into()), "{client}");
            assert_eq!(
                words.ends_with(&["--preset", "antigravity"]),
                client == "antigravity"
            );

            let variables = entry.get("env").unwrap_or(&entry["environment"]);
            if words[0] != "glm-crew" {
                assert_eq!(variables["GLM_CREW_HOME"], json!(project.home));
            }
            if let Some(timeout) = timeout_seconds(entry) {
                let wait = variables["GLM_CREW_WAIT"].as_str().unwrap();
                assert!((51..timeout).contains(&wait.parse().unwrap()), "{client}");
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
    let toml = "# 내 설정\nmystery = 1\n\n[mcp_servers.other]  # keep\ncommand = 'x'\n\n# next\n\
                [tui]\n# the end\n";
    let json = "{\n\t// note\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"x\"} // mine\n\
                \t},\n\t\"n\": 1.50\n}\n";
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
    let toml = "[mcp_servers.glm-crew]\ncommand = '/old'\nargs = ['serve', '--toolsets=all']\n\
                env_vars = ['MINE']\nenv = { GLM_MODEL = 'mine' }";
    let json = r#"{"mcpServers": {"glm-crew": {
        "command": "/old", "args": ["serve", "--toolsets=all"], "env": {"GLM_MODEL": "mine"}
    }}}"#;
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
        project
            .read("AGENTS.md")
            .matches("Act on `evidence.grade`")
            .count(),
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
    let output = project
        .cli(&["install", "claude-code", "--project"])
        .exits(1);
    assert_contains(output.stderr, "links out of the project");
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
