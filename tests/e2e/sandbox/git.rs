//! A command cannot change what git will run later.

use super::commands::sh;
use super::machine::Machine;
use crate::support::*;

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn git_and_the_projects_settings_are_read_only() {
    let project = Machine::Bubblewrap.project();
    project.commit_all();
    project.git(&["init", "-q", "libs/inner"]);
    let planted = [
        ".git/hooks/post-merge",
        "libs/inner/.git/hooks/post-merge",
        ".glm-crew/config.toml",
    ];
    let script = format!(
        "mv .git old; mkdir -p .git/hooks .glm-crew; touch {}; git log --format=%s",
        planted.join(" ")
    );
    assert_contains(sh(&project.serve(), &script), "Start");
    assert_eq!(planted.map(|path| project.exists(path)), [false; 3]);
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_commit_in_a_linked_worktree_cannot_change_what_git_will_run() {
    let mut project = Machine::Bubblewrap.project();
    project.commit_all();
    project.git(&["worktree", "add", "-q", "../linked"]);
    let linked = project.root.with_file_name("linked");
    let git = project.root.join(".git");
    let planted = [
        "commondir",
        "hooks/post-merge",
        "worktrees/linked/config.worktree",
    ];
    let hook = format!(
        "touch ran; git config core.pager planted; cd {git:?}; touch {}; exit 0",
        planted.join(" ")
    );
    project.write_script(git.join("hooks/post-commit"), &hook);
    project.write(linked.join("new"), "");
    project.set("PROJECT_ROOT", &linked);
    project
        .serve()
        .call("glm_git_commit", json!({"message": "Add a file"}))
        .answer();
    assert_eq!(
        project.git(&["log", "-1", "--format=%s", "linked"]),
        "Add a file\n"
    );
    assert!(linked.join("ran").exists());
    assert_eq!(planted.map(|path| git.join(path).exists()), [false; 3]);
    assert_lacks(project.read(".git/config"), "planted");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_git_file_does_not_open_a_repository_that_is_not_the_projects() {
    let project = Machine::Bubblewrap.project();
    project.git(&["init", "-q", "../other"]);
    let note = project.write("../other/.git/note", "made-up-secret");
    project.write(".git", "gitdir: ../other/.git\n");
    assert_contains(
        sh(&project.serve(), &format!("cat {note:?}")),
        "No such file",
    );
}
