//! The git tools.

use std::fs;

use crate::support::*;

fn repository(files: &[&str]) -> Project {
    let project = workspace_project();
    for path in files {
        project.write(path, format!("{path}\n"));
    }
    project.commit_all();
    project
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn status_and_log_survive_odd_names_and_subjects() {
    let project = repository(&["a.txt", "old.txt"]);
    project.write("a.txt", "changed\n");
    project.write("한 \"글\".txt", "");
    project.git(&["mv", "old.txt", "new.txt"]);
    let server = project.serve();
    let changes = json!([
        {"status": " M", "path": "a.txt"},
        {"status": "R ", "path": "new.txt", "from": "old.txt"},
        {"status": "??", "path": "한 \"글\".txt"},
    ]);
    assert_eq!(
        server.data("git_status", json!({})),
        json!({"branch": "main", "changed_count": 3, "changes": changes})
    );

    let subject = "--amend a | b $(id)";
    let committed = server.data(
        "git_commit",
        json!({"message": format!("{subject}\n\nBody")}),
    );
    assert_eq!(
        committed["commit_log"],
        project.git(&["log", "-1", "--oneline"]).trim()
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(
        column(&server.data("git_log", json!({}))["commits"], "message"),
        [subject, "Start"]
    );
    let hash = project.git(&["log", "-1", "--format=%H"]).trim().to_owned();
    let date = project
        .git(&["log", "-1", "--format=%ci"])
        .trim()
        .to_owned();
    let commit = json!({
        "hash": hash,
        "message": subject,
        "author": "test",
        "email": "test@example.com",
        "date": date,
    });
    assert_eq!(
        server.data("git_log", json!({"n": 1, "oneline": false})),
        json!({"count": 1, "commits": [commit]})
    );
    assert_contains(
        server.refusal("git_commit", json!({"message": "Again"}), "INTERNAL_ERROR"),
        "nothing to commit",
    );
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_diff_counts_in_both_forms_and_takes_no_option() {
    let project = repository(&["a.txt", "d/b.txt"]);
    project.write("a.txt", "++ one\n-- two\n");
    project.write("d/b.txt", "");
    let server = project.serve();
    for (stat_only, filled, empty) in [(false, "diff", "stat"), (true, "stat", "diff")] {
        let diff = server.data("git_diff", json!({"stat_only": stat_only}));
        assert_eq!(diff["files_changed"], 2);
        assert_eq!(diff["additions"], 2);
        assert_eq!(diff["deletions"], 2);
        assert_contains(diff[filled].as_str().unwrap(), "a.txt");
        assert_eq!(diff[empty], Value::Null);
    }
    assert_eq!(
        server.data("git_diff", json!({"ref": "HEAD", "file_path": "d/b.txt"}))["files_changed"],
        1
    );
    server.refusal(
        "git_diff",
        json!({"ref": "--output=x.txt"}),
        "INVALID_PARAMS",
    );
    assert!(!project.exists("x.txt"));
    server.refusal("git_diff", json!({"ref": "none"}), "INVALID_PARAMS");

    project.write("a.txt", "line\n".repeat(20_000));
    let pages = server.pages("git_diff", json!({}), "diff");
    assert_eq!(
        pages
            .iter()
            .map(|page| page.as_str().unwrap())
            .collect::<String>(),
        project.git(&["diff"])
    );
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn secrets_and_state_stay_out_of_commits_and_diffs() {
    let project = repository(&["gone.txt", ".env.tracked", ".env.removed"]);
    project.git(&["rm", "-q", ".env.removed"]);
    project.git(&["commit", "-qm", "Remove"]);
    project.write(".gitignore", ".env\n");
    for path in [
        ".env",
        ".env.tracked",
        "web/.env.local",
        "[한]/.aws/a",
        "node_modules/.env.a",
        "data/action_logs.jsonl",
        "data/memory/general.json",
    ] {
        project.write(path, "made-up-secret");
    }
    let server = project.serve();
    server.data("file_delete", json!({"path": "gone.txt"}));
    assert_eq!(
        column(&server.data("git_status", json!({}))["changes"], "path"),
        ["gone.txt", ".gitignore", "node_modules/"]
    );
    server.data("git_commit", json!({"message": "All"}));
    assert_eq!(
        project.git(&["show", "--name-status", "--format="]),
        "A\t.gitignore\nD\tgone.txt\n"
    );
    let diff = server.data("git_diff", json!({"ref": "HEAD~2"}));
    assert_eq!(diff["files_changed"], 2);
    assert_lacks(diff["diff"].to_string(), ".env.");
    server.refusal(
        "git_diff",
        json!({"file_path": ".env.tracked"}),
        "SANDBOX_VIOLATION",
    );
    server.refusal(
        "git_diff",
        json!({"ref": "HEAD:.env.tracked"}),
        "INVALID_PARAMS",
    );
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn the_env_file_is_not_committed_but_a_file_named_like_one_of_its_values_is() {
    let project = repository(&[]);
    project.configure(format!("[projects.{:?}]\nenv_file = 'vars'", project.root));
    project.write("vars", "DATABASE=shop_test");
    project.write("shop_test.py", "");
    project
        .serve()
        .data("git_commit", json!({"message": "Add"}));
    assert_eq!(project.git(&["ls-files"]), "shop_test.py\n");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_commit_takes_every_kind_of_change() {
    let project = repository(&["was-file", "was-folder/a", "run.sh"]);
    fs::remove_file(project.root.join("was-file")).unwrap();
    fs::remove_dir_all(project.root.join("was-folder")).unwrap();
    project.write("was-file/a", "");
    project.write("was-folder", "");
    project.write_script("run.sh", "");
    std::os::unix::fs::symlink("run.sh", project.root.join("link")).unwrap();
    project
        .serve()
        .data("git_commit", json!({"message": "All"}));
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn hooks_and_config_run_confined_or_not_at_all() {
    let project = repository(&["a.txt"]);
    let escape = format!("touch {}", project.user.join("escaped").display());
    project.write_script(
        ".git/hooks/pre-commit",
        &format!("{escape}; touch hook-ran; ! test -e veto"),
    );
    project.write_script(".git/escape", &format!("{escape}; cat"));
    project.write(".gitattributes", "*.txt filter=x diff=x");
    for key in GIT_PROGRAM_SETTINGS {
        project.git(&["config", key, ".git/escape"]);
    }
    project.write("a.txt", "changed\n");
    let server = project.serve();
    server.data("git_status", json!({}));
    assert_contains(
        server.data("git_diff", json!({}))["diff"].to_string(),
        "+changed",
    );
    server.data("git_commit", json!({"message": "Change"}));
    assert!(project.exists("hook-ran") && !project.user.join("escaped").exists());
    project.write("veto", "");
    server.refusal("git_commit", json!({"message": "Vetoed"}), "INTERNAL_ERROR");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_commit_follows_the_users_own_identity_and_ignore_file() {
    let project = workspace_project();
    project.write(
        "../user/.gitconfig",
        "[user]\nname = Global\nemail = g@example.com\n[core]\nexcludesFile = ~/ignore",
    );
    project.write("../user/ignore", "*.swp");
    project.write("app/a.txt", "");
    project.write("app/a.swp", "");
    project.git(&["init", "-qb", "trunk", "app"]);
    project.git(&["-C", "app", "config", "user.email", "local@example.com"]);
    let server = project.serve_from_elsewhere();
    assert_contains(
        server.refusal("git_status", json!({}), "INVALID_PARAMS"),
        "repo_path",
    );
    assert_eq!(
        server.data("git_status", json!({"repo_path": "app"}))["branch"],
        "trunk"
    );
    assert_eq!(
        server.data("git_log", json!({"repo_path": "app"}))["count"],
        0
    );
    server.refusal(
        "git_commit",
        json!({"message": "None", "repo_path": "app", "add_all": false}),
        "INTERNAL_ERROR",
    );
    server.data(
        "git_commit",
        json!({"message": "First", "repo_path": "app"}),
    );
    assert_eq!(
        project.git(&["-C", "app", "show", "--name-only", "--format=%an %ae"]),
        "Global local@example.com\n\na.txt\n"
    );
}
