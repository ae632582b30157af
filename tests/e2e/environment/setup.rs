//! The project's `setup`: what it leaves, when it runs again, and that it alone has the network.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{assert_passes, delegate, tool_output};
use crate::sandbox::{Machine, on_each_machine};
use crate::support::calc::{run, write};
use crate::support::*;

on_each_machine!(
    what_it_writes_is_there_for_every_command_and_not_in_the_diff,
    #[ignore = "slow: scripts/test runs it"]
    a_worker_adds_a_dependency_from_an_index,
);

fn what_it_writes_is_there_for_every_command_and_not_in_the_diff(machine: Machine) {
    let project = machine.project();
    project.write("node_modules/old/index.js", "");
    project.write("package.json", "{}");
    machine.configure(
        &project,
        "[delegate]\nsetup = 'mkdir -p made node_modules/new; echo $RANDOM$RANDOM | tee made/id .env node_modules/new/id >> package.json'",
    );
    let verify = "test $(cat package.json) = {} && ls node_modules/old >/dev/null && cat made/id .env node_modules/new/id | uniq";
    let id_of_setup = || {
        let tamper = run("echo forged | tee made/id .env node_modules/new/id");
        let receipt = delegate(&project, verify, [tamper, write("new", "")]).json();
        assert_eq!(receipt["verdict"], "passed", "{receipt}");
        assert_eq!(calc::changed(&receipt), ["new"]);
        receipt["verify"]["tail"]
            .as_str()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    let first = id_of_setup();
    project.write("source", "");
    assert_eq!(id_of_setup(), first);
    project.write("package-lock.json", "{}");
    assert_ne!(id_of_setup(), first);
    assert!(!project.exists("made") && !project.exists("node_modules/new"));
}

fn a_worker_adds_a_dependency_from_an_index(machine: Machine) {
    let project = machine.project();
    let (port, requests) = index_with_rates(&project);
    project.write("requirements.txt", "");
    project.write(".env", "SHOP_TOKEN=made-up-secret\n");
    let setup = format!(
        "test -z $SHOP_TOKEN && python3 -mpip install --disable-pip-version-check --no-compile \
         --index-url http://127.0.0.1:{port}/ --target packages -r requirements.txt"
    );
    let own = format!(
        "[projects.{:?}]\nenv_file = '.env'\nsetup_network = true",
        project.root
    );
    machine.configure(&project, &format!("[delegate]\nsetup = '{setup}'\n{own}"));
    let verify = format!(
        "PYTHONPATH=packages python3 -c 'import rates' && ! (: </dev/tcp/127.0.0.1/{port})"
    );
    let work = || {
        [
            write("requirements.txt", "rates\n"),
            run(&format!("{verify} && echo It $((1 + 1))")),
        ]
    };

    assert_passes(delegate(&project, &verify, work()), &["requirements.txt"]);
    assert_contains(tool_output(&project), "It 2");
    assert_contains(project.mock.requests()[0].text(), "edit the manifest");
    // These are the list of versions and the wheel, once for the role and the verdict together.
    assert_eq!(requests.load(Ordering::Relaxed), 2);

    let receipt = delegate(
        &project,
        &verify,
        [
            write("requirements.txt", "rates>9\n"),
            run("echo Still $((1 + 1))"),
        ],
    )
    .json();
    assert_eq!(receipt["verdict"], "failed");
    assert_contains(
        receipt["verify"]["tail"].to_string(),
        "No matching distribution",
    );
    assert_contains(tool_output(&project), "Still 2");
}

/// Serves one package on loopback. Gives the port and the count of requests.
fn index_with_rates(project: &Project) -> (u16, Arc<AtomicUsize>) {
    const WHEEL: &str = "rates-1.0-py3-none-any.whl";
    let folder = project.user.join("wheel");
    for (path, content) in [
        ("rates.py", ""),
        (
            "rates-1.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: rates\nVersion: 1.0\n",
        ),
        (
            "rates-1.0.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        ("rates-1.0.dist-info/RECORD", ""),
    ] {
        project.write(folder.join(path), content);
    }
    let mut zip = project.program("python3");
    zip.args([
        "-m",
        "zipfile",
        "-c",
        WHEEL,
        "rates.py",
        "rates-1.0.dist-info",
    ]);
    Run::of(zip.current_dir(&folder), "").success();
    let wheel = std::fs::read(folder.join(WHEEL)).unwrap();

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let requests = Arc::new(AtomicUsize::new(0));
    let count = requests.clone();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let page = format!("<a href='/{WHEEL}'>{WHEEL}</a>");
            let body = if head.contains(WHEEL) {
                &wheel
            } else {
                page.as_bytes()
            };
            count.fetch_add(1, Ordering::Relaxed);
            let start = "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n";
            client
                .write_all(&[start.as_bytes(), body].concat())
                .unwrap();
        }
    });
    (port, requests)
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn what_it_downloads_to_the_home_folder_is_there_for_commands_and_not_for_the_user() {
    for machine in [Machine::OldBubblewrap, Machine::Landlock] {
        let project = machine.project();
        project.write(project.user.join(".m2/repository/old.jar"), "");
        let files = "~/.m2/repository/new.jar ~/go/pkg/mod/new.zip";
        machine.configure(&project, &format!("[delegate]\nsetup = 'touch {files}'"));
        let verify = format!("cat {files} ~/.m2/repository/old.jar");
        assert_passes(delegate(&project, &verify, [write("new", "")]), &["new"]);
        for path in [".m2/repository/new.jar", "go"].map(Path::new) {
            assert!(!project.user.join(path).exists());
        }
    }
}

#[test]
fn one_that_fails_stops_the_job_and_has_no_network_unless_allowed() {
    let project = Project::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    project.configure(format!(
        "[delegate]\nsetup = 'echo Fetching; : </dev/tcp/127.0.0.1/{port}'"
    ));
    let refusal = delegate(&project, "true", []).fails("VERIFY_UNAVAILABLE");
    assert_contains(
        &refusal,
        "setup` ended with status 1. Its output:\nFetching",
    );
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn hidden_tests_are_in_the_baseline_and_an_installs_own_build_is_dropped() {
    let project = Project::new();
    project.write("package.json", "{}");
    project.write("accept.sh", "test ! -e dist");
    project.configure("[delegate]\nsetup = 'test ! -e accept.sh && mkdir dist'");
    project.mock.work([write("new", "")]);
    let arguments = json!({"task": "Do it", "verify": "sh accept.sh", "hidden": ["accept.sh"]});
    let receipt = project.serve().call("glm_delegate", arguments).json();
    assert_eq!(receipt["verify"]["baseline_exit_code"], 0, "{receipt}");
}
