//! Jobs follow a project that is renamed, and outlast the worktree that they were started in.

use std::fs;
use std::path::PathBuf;

use crate::support::calc::{Calc, VERIFY, fix, fixed};
use crate::support::*;

/// A project with one job that passed, and no process left in it.
fn with_a_job() -> Project {
    let calc = Calc::new();
    assert_eq!(calc.receipt([fix()])["verdict"], "passed");
    calc.project.kill_all();
    calc.project
}

/// A project whose one job was delegated with these `flags` in its worktree `topic`.
fn with_a_job_in_a_worktree(flags: &[&str]) -> Project {
    let mut project = Calc::new().project;
    let main = project.root.clone();
    project.git(&["worktree", "add", "--detach", "../topic"]);
    work_in(&mut project, main.with_file_name("topic"));
    project.mock.work([fix()]);
    let delegate = [&["delegate", "Fix add", "--verify", VERIFY], flags].concat();
    project.cli(&delegate).success();
    work_in(&mut project, main);
    project
}

fn work_in(project: &mut Project, root: PathBuf) {
    project.set("PROJECT_ROOT", &root);
    project.root = root;
}

#[test]
fn a_renamed_project_lists_and_applies_its_jobs() {
    let mut project = with_a_job();
    let renamed = project.root.with_file_name("renamed");
    fs::rename(&project.root, &renamed).unwrap();
    work_in(&mut project, renamed);
    assert_contains(project.cli(&["job", "list"]).success().stdout, "task-1");
    project.cli(&["job", "apply", "task-1"]).success();
    assert_eq!(project.read("calc.py"), fixed());
}

#[test]
fn a_removed_worktree_leaves_its_jobs_to_the_repository() {
    let project = with_a_job_in_a_worktree(&[]);
    assert_contains(
        project.cli(&["job", "apply", "task-1"]).exits(1).text(),
        "Ask there",
    );
    project.git(&["worktree", "remove", "--force", "../topic"]);
    project.cli(&["job", "apply", "task-1"]).success();
    assert_eq!(project.read("calc.py"), fixed());
}

#[test]
fn what_was_applied_only_in_a_removed_worktree_is_not_pruned() {
    let project = with_a_job_in_a_worktree(&["--apply", "--require", "fair"]);
    project.git(&["worktree", "remove", "--force", "../topic"]);
    project.cli(&["job", "prune", "--keep-days", "0"]).success();
    project.cli(&["job", "apply", "task-1"]).success();
    assert_eq!(project.read("calc.py"), fixed());
}

#[test]
fn another_folder_gets_the_jobs_only_by_adopting_them() {
    let mut project = with_a_job();
    let original = project.root.clone();
    project.git(&["clone", "--quiet", ".", "../clone"]);
    work_in(&mut project, original.with_file_name("clone"));
    assert_contains(
        project.cli(&["job", "adopt", "task-1"]).exits(1).text(),
        "Ask there",
    );

    fs::remove_dir_all(original).unwrap();
    let refusal = project.cli(&["job", "apply", "task-1"]).exits(1);
    assert_contains(refusal.text(), "glm-crew job adopt task-1");
    project.cli(&["job", "adopt", "task-1"]).success();
    project.cli(&["job", "apply", "task-1"]).success();
    assert_eq!(project.read("calc.py"), fixed());
}
