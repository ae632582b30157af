//! A job's roles last as long as the job, whatever becomes of the cache and of their files.

use std::fs;
use std::path::PathBuf;

use crate::support::calc::write;
use crate::support::*;

/// A project with the role `mine`, whose bytes are those of no built-in.
fn project_with_own_role() -> (Project, PathBuf) {
    let project = Project::with_own_cache();
    project.configure("[delegate]\nexam = false");
    let released = repository().join("tests/released/wit-1.0.0/old-worker.wasm");
    let mut bytes = fs::read(released).unwrap();
    // This is an empty custom section with the name `x`.
    bytes.extend([0, 2, 1, b'x']);
    let file = project.write(project.home.join("roles/mine.wasm"), bytes);
    (project, file)
}

/// Starts a job, and cancels it once it has asked the model.
fn stopped_job(project: &Project, client: &Client) -> String {
    let asked_before = project.mock.count();
    let arguments = json!({
        "task": "Do it",
        "role": "mine",
        "verify": "test -f made.txt",
        "wait_seconds": 0,
    });
    let id = client.call("glm_delegate", arguments).json()["job_id"].take();
    eventually("the request", || project.mock.count() > asked_before);
    client.job("cancel", &id).json();
    id.as_str().unwrap().to_owned()
}

fn pinned_count(project: &Project) -> usize {
    fs::read_dir(project.home.join("pinned-roles")).map_or(0, Iterator::count)
}

fn clear_cache(project: &Project) {
    // The server may still be compiling another role into it.
    eventually("the cache being removed", || {
        fs::remove_dir_all(project.home.join("cache")).is_ok()
    });
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_job_resumes_without_the_cache_and_its_role_goes_with_the_last_job_that_names_it() {
    let (project, file) = project_with_own_role();
    let client = project.serve();
    client.call("glm_mine", json!({"task": "x"})).answer();
    assert_eq!(pinned_count(&project), 0, "a text call pins nothing");

    // The server now has the role neither in memory, nor in the cache, nor in a sound file.
    clear_cache(&project);
    fs::write(&file, "half copied").unwrap();
    project.mock.script(|_| stall());
    let first = stopped_job(&project, &client);
    let second = stopped_job(&project, &client);
    client.kill();
    project.cli(&["job", "forget", &first]).success();
    assert_eq!(pinned_count(&project), 2, "the worker and the judge");

    clear_cache(&project);
    project.mock.work([write("made.txt", "made\n")]);
    project.cli(&["job", "resume", &second]).success();
    let receipt = project.cli(&["job", "wait", &second, "--json"]).success();
    assert_eq!(receipt.json()["verdict"], "passed");
    project.cli(&["job", "forget", &second]).success();
    assert_eq!(pinned_count(&project), 0);
}
