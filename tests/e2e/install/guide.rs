//! The guide goes where it switches off none of the user's instructions, and Codex's approvals.

use crate::support::*;

#[test]
fn the_guide_leaves_the_users_instructions_in_force() {
    let rule = ".claude/rules/glm-crew.md";
    for (client, present, expected) in [
        ("claude-code", "", "CLAUDE.md"),
        ("claude-code", "AGENTS.md", "AGENTS.md"),
        ("claude-code", "AGENTS.md CLAUDE.md", "CLAUDE.md"),
        ("claude-code", "AGENTS.md CLAUDE.local.md", rule),
        ("claude-code", "api/AGENTS.md", rule),
        ("claude-code", "../AGENTS.md", rule),
        ("opencode", "CLAUDE.md", "CLAUDE.md"),
        (
            "codex",
            "AGENTS.md AGENTS.override.md",
            "AGENTS.override.md",
        ),
        ("codex", "TEAM.md", "TEAM.md"),
    ] {
        let project = Project::new();
        let fallbacks = "project_doc_fallback_filenames = ['TEAM.md']\n";
        project.write(project.user.join(".codex/config.toml"), fallbacks);
        for path in present.split_whitespace() {
            project.write(path, "Use tabs.\n");
        }
        for _ in 0..2 {
            project
                .cli(&["install", client, "--project", "--guide"])
                .success();
        }
        assert_eq!(project.read(expected).matches("## Delegating").count(), 1);
        for path in ["AGENTS.md", "CLAUDE.md", rule] {
            let is_wanted = path == expected || present.split(' ').any(|it| it == path);
            assert_eq!(project.exists(path), is_wanted, "{path} beside {present}");
        }

        project.cli(&["uninstall", client, "--project"]).success();
        for path in present.split_whitespace() {
            assert_eq!(project.read(path), "Use tabs.\n");
        }
        assert!(!project.exists(rule));
    }
}

#[test]
fn codex_calls_tools_unasked_only_once_the_user_agrees() {
    let project = Project::new();
    let config = project.user.join(".codex/config.toml");
    assert_contains(
        project.cli(&["install", "codex"]).success().stdout,
        "codex --approve",
    );
    assert_lacks(project.read(&config), "approval");

    project.cli(&["install", "codex", "--approve"]).success();
    assert_lacks(
        project.cli(&["install", "codex"]).success().stdout,
        "--approve",
    );
    assert_contains(
        project.read(&config),
        "default_tools_approval_mode = \"approve\"",
    );
    project.cli(&["install", "cursor", "--approve"]).exits(1);
}
