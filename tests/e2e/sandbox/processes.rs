//! A command leaves no process behind.

use std::fs;

use super::commands::{code_running, sh};
use super::machine::{Machine, on_each_machine};
use crate::support::*;

on_each_machine!(no_process_outlives_its_command_or_the_server,);

fn no_process_outlives_its_command_or_the_server(machine: Machine) {
    let project = machine.project();
    // A detached process holds this lock for as long as it lives.
    let lock = fs::File::open(project.write("lock", "")).unwrap();
    let is_free = || lock.try_lock().is_ok() && lock.unlock().is_ok();
    let detach = "(setsid flock lock sh -c 'trap \"\" TERM HUP; touch held; sleep 300' &); \
                  until rm held; do sleep 0.05; done";
    let client = project.serve();
    assert_contains(sh(&client, &format!("{detach}; echo detached")), "detached");
    assert!(is_free());

    let _pending = client.start(
        "glm_code_run",
        code_running(&format!("{detach}; touch waiting; sleep 300")),
    );
    eventually("the command starting", || project.exists("waiting"));
    assert!(!is_free());
    client.kill();
    eventually("the detached process ending", is_free);
}
