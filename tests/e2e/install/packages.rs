//! The wheel and the npm package, and entries that a team shares or an upgrade must not break.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::*;

fn command_in(project: &Project, file: impl AsRef<Path>) -> PathBuf {
    let config: Value = serde_json::from_str(&project.read(file)).unwrap();
    config["mcpServers"]["glm-crew"]["command"]
        .as_str()
        .unwrap()
        .into()
}

fn assert_serves(project: &Project, program: &Path) {
    let mut command = project.program(program);
    command.arg("serve");
    let tools = Client::connect(command, Era::Legacy).tool_names();
    assert!(tools.contains(&"glm_delegate".to_owned()));
}

#[test]
fn a_projects_files_hold_no_path_of_this_machine() {
    let project = Project::new();
    project.commit_all();
    for client in [
        "claude-code",
        "codex",
        "gemini",
        "cursor",
        "vscode",
        "opencode",
    ] {
        let installed = project.cli(&["install", client, "--project", "--guide"]);
        assert_contains(installed.success().stdout, "not on your PATH");
    }
    project
        .cli(&["install", "claude-code", "--project", "--hook"])
        .success();
    project.git(&["add", "-A"]);
    let written = project.git(&["diff", "--cached"]);
    assert_contains(&written, r#""glm-crew hook""#);
    for path in [Path::new(BINARY), &project.root, &project.user] {
        assert_lacks(&written, path.to_str().unwrap());
    }
    assert_eq!(command_in(&project, ".mcp.json"), Path::new("glm-crew"));
}

#[test]
fn a_colleagues_install_keeps_the_times_that_the_team_chose_if_they_fit() {
    let project = Project::new();
    let file = ".codex/config.toml";
    let install = || project.cli(&["install", "codex", "--project"]).success();
    install();
    let usual = project.read(file);
    let chosen = usual.replace("660", "1300.5").replace("600", "1200");
    assert_ne!(chosen, usual);
    project.write(file, &chosen);
    install();
    assert_eq!(project.read(file), chosen);

    for unfit in ["1200", "10m", "", "-1"] {
        project.write(file, usual.replace("600", unfit));
        install();
        assert_eq!(project.read(file), usual, "{unfit}");
    }
}

#[test]
fn a_colleague_is_told_once_to_trust_the_project() {
    let project = Project::new();
    project.write(".glm-crew/config.toml", "");
    let installed = project.cli(&["install", "gemini", "--project", "--free"]);
    assert_eq!(installed.success().stderr.matches("crew trust").count(), 1);
}

#[test]
fn doctor_says_how_to_get_the_name_in_a_projects_entry_on_the_path() {
    let project = Project::new();
    project.cli(&["install", "gemini", "--project"]).success();
    let report = project.cli(&["doctor"]).exits(1).text();
    assert_contains(report, "not on your PATH. Install it with");
}

#[test]
fn an_entry_names_a_lasting_link_but_not_one_of_a_single_shell() {
    for (folder, is_lasting) in [("bin", true), ("fnm_multishells/71_17/bin", false)] {
        let mut project = Project::new();
        let folder = project.user.join(folder);
        fs::create_dir_all(&folder).unwrap();
        let link = folder.join("glm-crew");
        symlink(BINARY, &link).unwrap();
        project.put_on_path(&folder);
        project.cli(&["install", "cursor"]).success();
        let command = command_in(&project, project.user.join(".cursor/mcp.json"));
        assert_eq!(command == link, is_lasting, "{}", command.display());
    }
}

#[test]
#[ignore = "needs the uv and npm that scripts/test installs"]
fn each_package_installs_an_entry_that_outlasts_its_cache_and_an_upgrade() {
    let mut project = Project::new();
    let packages = project.user.join("packages");
    let mut pack = project.program(repository().join("scripts/package"));
    let listed = Run::of(pack.arg(BINARY).arg(&packages), "")
        .success()
        .stdout;
    let [wheel, npm_package, _] = listed.lines().collect::<Vec<_>>()[..] else {
        panic!("{listed}");
    };
    let prefix = project.user.join(".local");
    let python = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ecosystems/python/bin");
    project
        .put_on_path(&python)
        .put_on_path(&prefix.join("bin"));
    project
        .set("UV_OFFLINE", "1")
        .set("npm_config_offline", "true");
    project.set("npm_config_prefix", &prefix);
    let run = |words: &[&str]| Run::of(project.program(words[0]).args(&words[1..]), "").success();
    let entry = || command_in(&project, project.user.join(".cursor/mcp.json"));

    for (runner, cache) in [
        (["uvx", "--quiet", "--from", wheel], ".cache/uv"),
        (["npx", "--yes", "--package", npm_package], ".npm"),
    ] {
        run(&[&runner[..], &["glm-crew", "install", "cursor"]].concat());
        fs::remove_dir_all(project.user.join(cache)).unwrap();
        assert_serves(&project, &entry());
        fs::remove_file(entry()).unwrap();
    }
    for (install, uninstall) in [
        (
            ["uv", "tool", "install", wheel],
            ["uv", "tool", "uninstall"],
        ),
        (
            ["npm", "install", "--global", npm_package],
            ["npm", "uninstall", "--global"],
        ),
    ] {
        let uninstall = [&uninstall[..], &["glm-crew"]].concat();
        run(&install);
        assert_contains(run(&["glm-crew", "demo"]).text(), "evidence strong");
        run(&["glm-crew", "install", "cursor"]);
        assert_eq!(entry(), prefix.join("bin/glm-crew"));
        run(&uninstall);
        run(&install);
        assert_serves(&project, &entry());
        run(&uninstall);
    }
}
