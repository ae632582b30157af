//! Commands that look at jobs find the project from a folder inside it.

use crate::support::calc::*;
use crate::support::*;

#[test]
fn the_nearest_folder_with_jobs_is_the_project() {
    let mut calc = Calc::new();
    calc.receipt([fix()]);
    let project = &mut calc.project;
    project.unset("PROJECT_ROOT");
    project.write("docs/deep/page.md", "Text.\n");
    project.git(&["init", "-q", "vendored"]);
    let cli = |folder: &str, arguments: &[&str]| {
        let mut command = project.command(arguments);
        command.current_dir(project.root.join(folder));
        Run::of(&mut command, "").success().stdout
    };
    assert_contains(cli("docs/deep", &["job", "list"]), "task-1");
    assert_contains(cli("docs/deep", &["usage"]), "backend");
    cli("docs/deep", &["inbox", "--ack", "task-1"]);
    cli("docs/deep", &["job", "apply", "task-1"]);
    assert_eq!(project.read("calc.py"), fixed());
    assert_contains(cli("vendored", &["job", "list"]), "no jobs");

    cli("docs", &["run", "backend", "Say something"]);
    let listed = cli("docs/deep", &["job", "list"]);
    assert_contains(&listed, "task-2");
    assert_lacks(&listed, "task-1");
}
