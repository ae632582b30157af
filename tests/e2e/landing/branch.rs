//! A job as one commit on a new branch.

use crate::support::calc::*;
use crate::support::*;

#[test]
#[ignore = "slow: scripts/test runs it"]
fn the_commit_has_the_diff_the_task_and_the_evidence_and_nothing_else_moves() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write("old.txt", "old\n");
    project.commit_all();
    let work = r#"rm old.txt; printf '\0\377' > '한 "x".bin'; echo > go.sh; chmod +x go.sh; ln -s calc.py link"#;
    let id = &calc.receipt([fix(), run(work)])["job_id"];
    let index = || std::fs::read(project.root.join(".git/index")).unwrap();
    let index_before = index();

    let made = calc.branch(id, "fix/add").json();
    assert_eq!(index(), index_before);
    assert_eq!(made["warnings"], json!([]));
    assert_eq!(
        (&made["verified"], &made["applied"]),
        (&json!(true), &json!(false))
    );
    assert_eq!(
        project.git(&["rev-parse", "fix/add"]).trim(),
        made["commit"]
    );
    assert_eq!(project.git(&["status", "-sb"]), "## main\n");
    let refs = project.git(&["for-each-ref", "--format=%(refname)"]);
    assert_eq!(refs, "refs/heads/fix/add\nrefs/heads/main\n");
    let log = project.git(&["log", "--format=%an%n%B", "main..fix/add"]);
    assert!(log.starts_with("test\nFix add\n\nVerdict: passed"), "{log}");
    assert_contains(log, "fixed 1");

    calc.apply(id).answer();
    project.git(&["add", "-A"]);
    assert_eq!(project.git(&["diff", "--cached", "fix/add"]), "");
    project.git(&["fsck", "--strict"]);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn it_says_so_when_the_job_rested_on_uncommitted_work() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write("calc.py", buggy() + "# mine\n");
    project.write("helper.py", "x = 1\n");
    let made = calc
        .branch(&calc.receipt([fix()])["job_id"], "apart")
        .json();
    assert_eq!(made["verified"], false);
    assert_contains(
        made["warnings"].to_string(),
        "uncommitted work that the branch lacks, so run the tests on it: calc.py, helper.py",
    );
    assert_eq!(project.git(&["show", "apart:calc.py"]), fixed());
    assert_contains(project.git(&["log", "-1", "apart"]), "uncommitted work");

    project.write("calc.py", buggy().replace("a - b", "int(a - b)"));
    let made = calc
        .branch(&calc.receipt([fix()])["job_id"], "along")
        .json();
    assert_contains(made["warnings"].to_string(), "part of the commit: calc.py");
    assert_contains(project.git(&["show", "along:calc.py"]), "int(a + b)");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn later_commits_are_merged_with_and_never_reverted() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    calc.project.write("calc.py", buggy() + "# later\n");
    calc.project.commit_all();
    let made = calc.branch(id, "one").json();
    assert_eq!(made["verified"], false);
    assert_lacks(made["warnings"].to_string(), "uncommitted");
    let committed = calc.project.git(&["show", "one:calc.py"]);
    assert_eq!(committed, fixed() + "# later\n");
    calc.client.job("verify", id).answer();
    assert_eq!(calc.branch(id, "two").json()["verified"], true);

    calc.project.write("calc.py", buggy().replace("a - b", "0"));
    calc.project.commit_all();
    calc.branch(id, "three").fails("CONFLICT");
    calc.project.write("calc.py", fixed());
    calc.project.commit_all();
    assert_contains(calc.branch(id, "four").fails("INVALID_ARGUMENT"), "already");
}

#[test]
fn a_name_that_is_taken_or_no_name_is_refused() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    let refs = calc.project.git(&["for-each-ref"]);
    assert_contains(calc.branch(id, "main").fails("ALREADY_EXISTS"), "another");
    for name in [
        "-d", "--force", "HEAD", "a b", "a..b", "a\nb", "a\0b", "@{-1}", "main/x",
    ] {
        calc.branch(id, name).fails("INVALID_ARGUMENT");
    }
    let undoing = json!({"job_id": id, "branch": "x", "undo": true});
    calc.client
        .call("glm_apply", undoing)
        .fails("INVALID_ARGUMENT");
    assert_eq!(calc.project.git(&["for-each-ref"]), refs);

    std::fs::remove_dir_all(calc.project.root.join(".git")).unwrap();
    assert_contains(
        calc.branch(id, "x").fails("INVALID_ARGUMENT"),
        "needs a git",
    );
}

#[test]
fn no_hook_or_filter_runs() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write(".gitattributes", "*.py filter=mark\n");
    project.commit_all();
    let id = &calc.receipt([fix(), write("notes.txt", "Adds.\n")])["job_id"];
    let mark = project.user.join("ran");
    for hook in ["reference-transaction", "post-index-change", "pre-commit"] {
        let body = format!("touch {}", mark.display());
        project.write_script(format!(".git/hooks/{hook}"), &body);
    }
    for setting in ["filter.mark.clean", "core.fsmonitor", "gpg.program"] {
        project.git(&["config", setting, ".git/hooks/pre-commit"]);
    }
    project.git(&["config", "commit.gpgSign", "true"]);

    let branch = ["job", "apply", "task-1", "--branch", "fix"];
    assert_contains(
        project.cli(&branch).exits(1).stderr,
        "`calc.py` through a filter",
    );
    project
        .cli(&[&branch[..], &["--files", "notes.txt"]].concat())
        .success();
    assert!(!mark.exists(), "{id}");
    project.git(&["branch", "by-hand"]);
    assert!(mark.exists(), "git itself runs the hook");
}

#[test]
fn a_project_in_a_subfolder_with_crlf_is_committed_as_git_would() {
    let mut project = Project::new();
    project.write(".gitattributes", "* text=auto\n");
    project.write("app/calc.py", buggy().replace('\n', "\r\n"));
    project.write("app/test_calc.py", TEST.replace('\n', "\r\n"));
    project.commit_all();
    let root = project.root.join("app");
    project.set("PROJECT_ROOT", root);
    let calc = Calc {
        client: project.serve(),
        project,
    };
    let made = calc.branch(&calc.receipt([fix()])["job_id"], "fix").json();
    assert_eq!(made["warnings"], json!([]));
    assert_eq!(calc.project.git(&["show", "fix:app/calc.py"]), fixed());
}
