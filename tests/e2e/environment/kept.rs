//! Baselines and compiler caches outlast a job, and hold nothing from a role.

use super::{assert_passes, delegate, tool_output};
use crate::sandbox::{Machine, on_each_machine};
use crate::support::calc::{run, write};
use crate::support::*;

on_each_machine!(only_what_the_snapshot_compiled_reaches_the_next_job);

fn only_what_the_snapshot_compiled_reaches_the_next_job(machine: Machine) {
    let project = machine.project();
    project.write("Cargo.toml", "");
    let note = |word: &str| {
        format!("mkdir -p $GOCACHE target; echo {word} | tee -a $GOCACHE/log target/log")
    };
    let verify = format!(
        "{} && cat $GOCACHE/log target/log | xargs",
        note("$(cat who || echo snapshot)")
    );
    let job = || {
        let work = [run(&note("role")), write("who", "change")];
        delegate(&project, &verify, work).json()["verify"]["tail"].take()
    };
    let expected = "change\nsnapshot change snapshot change";
    assert_eq!(job(), expected);
    let expected = match machine {
        Machine::WithoutOverlays => "change\nsnapshot change change",
        _ => expected,
    };
    assert_eq!(job(), expected);
}

#[test]
fn a_baseline_is_made_anew_once_a_source_a_package_or_a_setting_changes() {
    let project = Project::new();
    project.write("node_modules/a/index.js", "");
    let verify = "test -e new || { mkdir -p $GOCACHE; echo -n x >> $GOCACHE/runs; }";
    let baselines = || {
        let work = [run("echo runs=$(wc -c < $GOCACHE/runs)"), write("new", "")];
        assert_passes(delegate(&project, verify, work), &["new"]);
        tool_output(&project)
    };
    assert_contains(baselines(), "runs=1");
    assert_contains(baselines(), "runs=1");
    project.write("source", "");
    assert_contains(baselines(), "runs=2");
    project.write("node_modules/a/index.js", "newer");
    assert_contains(baselines(), "runs=3");
    project.configure("[delegate]\nenv = { MODE = 'test' }");
    assert_contains(baselines(), "runs=4");
}

#[test]
fn a_job_with_hidden_tests_gets_no_cache_that_could_hold_them() {
    let project = Project::new();
    project.write("test_accept.sh", "made-up-answer\n");
    let verify = "mkdir -p $GOCACHE; cat *.sh >> $GOCACHE/compiled; true";
    assert_passes(delegate(&project, verify, [write("new", "")]), &["new"]);
    project.mock.work([run("cat $GOCACHE/compiled")]);
    let arguments =
        json!({"task": "Look", "verify": verify, "model": "glm-5", "hidden": ["test_accept.sh"]});
    project.serve().call("glm_delegate", arguments).json();
    assert_contains(tool_output(&project), "No such file");
}

#[test]
fn an_older_file_that_is_put_back_is_built_anew() {
    let project = Project::new();
    project.write("Cargo.toml", "");
    let older = project.write(project.user.join("older"), "older");
    project.write("source", "newer");
    let verify = "[ target/built -nt source ] || cp source target/built; cat target/built";
    let built = || delegate(&project, verify, [write("new", "")]).json()["verify"]["tail"].take();
    assert_eq!(built(), "newer");
    std::fs::rename(older, project.root.join("source")).unwrap();
    assert_eq!(built(), "older");
}
