//! What happens on a machine where the usual sandbox does not work.

use std::net::TcpListener;

use super::commands::{code_running, sh};
use super::machine::{Machine, bwrap, fake_bwrap, fake_bwrap_refusing};
use crate::support::calc::write;
use crate::support::*;

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn without_namespaces_landlock_takes_over_where_it_may() {
    let project = Machine::Landlock.project();
    let serve = || {
        let mut command = project.program(bwrap());
        command.args([
            "--dev-bind",
            "/",
            "/",
            "--unshare-user",
            "--disable-userns",
            "--cap-drop",
            "ALL",
            BINARY,
            "serve",
        ]);
        Client::connect(command, Era::Legacy)
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let code = format!(
        "import socket\nsocket.create_connection(('127.0.0.1', {}))",
        listener.local_addr().unwrap().port()
    );
    let reply = serve()
        .call(
            "glm_code_run",
            json!({"code": code, "timeout": WAIT_SECONDS}),
        )
        .text();
    assert_contains(&reply, "not even loopback");
    assert_contains(&reply, "network = true");

    project.configure("");
    let client = serve();
    let outcome = client.call("glm_code_run", code_running("touch ran"));
    assert_contains(outcome.text(), "landlock_in_project = true");
    assert!(!project.exists("ran"));
    project.mock.work([write("new", "")]);
    let outcome = client.call(
        "glm_delegate",
        json!({"task": "Add it", "verify": "test -e new"}),
    );
    assert_eq!(outcome.json()["verdict"], "passed");
}

#[test]
fn a_sandbox_that_does_not_block_is_refused_until_the_user_turns_it_off() {
    let mut project = Machine::Bubblewrap.project();
    fake_bwrap(
        &mut project,
        "cd \"$(/bin/grep -za -A1 -e --chdir /proc/self/fd/$2 | tail -zn1)\"; shift 3; exec \"$@\"",
    );
    let refusal = project
        .serve()
        .call("glm_code_run", code_running("touch ran"))
        .text();
    assert_contains(&refusal, "reached a file outside its area");
    assert!(!project.exists("ran"));
    project.configure("[sandbox]\nbackend = 'off'");
    assert_lacks(sh(&project.serve(), "touch ran; env"), "ZAI_API_KEY");
    assert!(project.exists("ran"));
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_project_that_cannot_lie_under_an_overlay_is_still_verified() {
    let mut project = Machine::Bubblewrap.project();
    project.write("node_modules/a/index.js", "");
    fake_bwrap_refusing(
        &mut project,
        r"(--overlay-src|/dev/pts/\d+).[^\0]*node_modules",
    );
    project.mock.work([write("new", "")]);
    let verify = format!(
        "cat new node_modules/a/index.js && test $PWD != {:?}",
        project.root
    );
    let outcome = project
        .serve()
        .call("glm_delegate", json!({"task": "Add it", "verify": verify}));
    assert_eq!(outcome.json()["verdict"], "passed");
}
