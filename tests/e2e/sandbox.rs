//! What the sandbox promises, on each Linux back end. Every file and socket that a command tries here is the test's own.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::Command;

use crate::support::calc::{run, write};
use crate::support::*;

/// A kind of machine that users have.
#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    Bubblewrap,
    /// A bubblewrap from before overlays, as Debian 12 and Ubuntu 22.04 shipped.
    OldBubblewrap,
    Landlock,
}

/// Makes a test for each machine out of each function that takes one.
macro_rules! on_each_machine {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::sandbox::Machine;

            #[test]
            fn bubblewrap() { super::$test(Machine::Bubblewrap) }
            #[test]
            fn old_bubblewrap() { super::$test(Machine::OldBubblewrap) }
            #[test]
            fn landlock() { super::$test(Machine::Landlock) }
        }
    )*};
}
pub(crate) use on_each_machine;

impl Machine {
    pub fn project(self) -> Project {
        let mut project = Project::new();
        project.set("GLM_CREW_TOOLSETS", "all");
        self.configure(&project, "");
        if self == Self::OldBubblewrap {
            stand_in_refusing(&mut project, "--overlay-src");
        }
        project
    }

    /// `more` continues the `[sandbox]` table.
    fn configure(self, project: &Project, more: &str) {
        let backend = if self == Self::Landlock {
            "landlock"
        } else {
            "bubblewrap"
        };
        project.configure(format!(
            "[sandbox]\nbackend = '{backend}'\nlandlock_in_project = true\n{more}"
        ));
    }
}

on_each_machine!(
    only_the_project_and_a_private_temp_folder_are_writable,
    toolchains_are_readable_and_the_rest_of_the_home_folder_is_not,
    commands_have_their_own_sockets_and_none_of_the_users,
    the_network_and_an_env_file_are_settings_of_the_project,
    no_process_outlives_its_command_or_the_server,
    a_copy_shows_no_secret_and_nothing_of_the_real_tree,
);

fn only_the_project_and_a_private_temp_folder_are_writable(machine: Machine) {
    let project = machine.project();
    let (beside, private) = (
        project.write("../beside", "mine"),
        project.write("../user/private", "mine"),
    );
    let client = project.serve();
    let script = format!(
        "echo x > made; echo x > {beside:?}; ln {private:?} link; echo x > link; mv {private:?} .; \
         python3 -c 'import os, sys; os.truncate(sys.argv[1], 0)' {beside:?}; \
         echo x > ${{TMPDIR:-/tmp}}/note && echo x > ~/note && echo kept for now"
    );
    assert_contains(sh(&client, &script), "kept for now");
    assert_eq!(
        [
            project.read("made"),
            project.read(beside),
            project.read(private)
        ],
        ["x\n", "mine", "mine"]
    );
    assert_eq!(
        sh(
            &client,
            "cat ${TMPDIR:-/tmp}/note ~/note 2>&1 | grep -c 'No such file'"
        ),
        "2"
    );
}

fn toolchains_are_readable_and_the_rest_of_the_home_folder_is_not(machine: Machine) {
    let mut project = machine.project();
    project.set("DEPLOY_TOKEN", "made-up-secret");
    let open = [
        ".cargo/registry/a",
        ".nvm/a",
        ".local/share/uv/python/a",
        "named/a",
    ];
    let closed = [
        ".cargo/credentials.toml",
        ".cargo/config.toml",
        ".npmrc",
        ".local/share/uv/credentials/a",
        "crew/key",
    ];
    let files = open
        .iter()
        .map(|path| (path, "tool"))
        .chain(closed.iter().map(|path| (path, "token = 'made-up-secret'")));
    let paths: Vec<String> = files
        .map(|(path, text)| format!("{:?}", project.write(project.user.join(path), text)))
        .collect();
    machine.configure(&project, "readable = ['~/named']");
    let client = project.serve();
    let output = sh(
        &client,
        &format!(
            "cat {} ~/.nvm/a 2>/dev/null; env; cat /proc/{}/environ",
            paths.join(" "),
            client.process_id()
        ),
    );
    assert_contains(&output, "tool".repeat(open.len() + 1));
    assert_lacks(&output, "made-up-secret");
    assert_lacks(&output, "ZAI_API_KEY");
}

/// Python that prints `NAME reached` or `NAME refused` for a connection to each address.
fn tries(attempts: &[(&str, &str, String)]) -> String {
    let attempt = |(name, family, address): &(&str, &str, String)| {
        format!(
            "try:\n    socket.socket(socket.{family}).connect({address})\n    print('{name} reached')\n\
             except OSError:\n    print('{name} refused')\n"
        )
    };
    format!(
        "import socket\n{}",
        attempts.iter().map(attempt).collect::<String>()
    )
}

const OWN_SERVER: &str = "(server := socket.create_server(('127.0.0.1', 0))).getsockname()";

fn commands_have_their_own_sockets_and_none_of_the_users(machine: Machine) {
    let project = machine.project();
    let (path, name) = (
        project.user.join("socket"),
        project.user.display().to_string(),
    );
    let (tcp, udp) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    let _unix = [
        UnixListener::bind(&path),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()),
    ]
    .map(Result::unwrap);
    let code = tries(&[
        ("own", "AF_INET", OWN_SERVER.into()),
        (
            "tcp",
            "AF_INET",
            format!("('127.0.0.1', {})", tcp.local_addr().unwrap().port()),
        ),
        ("named", "AF_UNIX", format!("{path:?}")),
        ("abstract", "AF_UNIX", format!("'\\0{name}'")),
    ]);
    let send = format!(
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
        udp.local_addr().unwrap().port()
    );
    assert_eq!(
        python(&project.serve(), &(code + &send)),
        "own reached\ntcp refused\nnamed refused\nabstract refused"
    );
    udp.set_nonblocking(true).unwrap();
    assert!(udp.recv(&mut [0]).is_err());
}

fn the_network_and_an_env_file_are_settings_of_the_project(machine: Machine) {
    let project = machine.project();
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    project.write(
        "test.vars",
        format!("\u{feff}PORT={port}\r\nexport DATABASE_URL='db://made-up-secret'\r\n"),
    );
    machine.configure(
        &project,
        &format!(
            "[projects.{:?}]\nnetwork = true\nenv_file = 'test.vars'",
            project.root
        ),
    );
    let connect = tries(&[(
        "database",
        "AF_INET",
        "('127.0.0.1', int(os.environ['PORT']))".into(),
    )]);
    let output = python(
        &project.serve(),
        &format!("import os\n{connect}print(os.environ['DATABASE_URL'])"),
    );
    assert_eq!(output, "database reached\n[redacted]");
}

fn no_process_outlives_its_command_or_the_server(machine: Machine) {
    let project = machine.project();
    // A detached process holds this lock for as long as it lives.
    let lock = fs::File::open(project.write("lock", "")).unwrap();
    let is_free = || lock.try_lock().is_ok() && lock.unlock().is_ok();
    let detach = "(setsid flock lock sh -c 'trap \"\" TERM HUP; touch held; sleep 300' &); until rm held; do sleep 0.05; done";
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

fn a_copy_shows_no_secret_and_nothing_of_the_real_tree(machine: Machine) {
    let project = machine.project();
    project.write(".gitignore", "notes.txt\ndist/\ndata/\nnode_modules/\n");
    for path in [".env", "notes.txt", "dist/.env", "data/deep/server.key"] {
        project.write(path, "made-up-secret");
    }
    let [source, package, _] = ["source", "node_modules/a/index.js", "data/deep/set"]
        .map(|path| project.write(path, "mine "));
    machine.configure(&project, "[delegate]\ninclude = ['data']");
    let command = format!(
        "cat node_modules/a/index.js data/deep/set; for folder in . {:?}; do (cd $folder; cat .env notes.txt dist/.env \
         data/deep/server.key; echo x > source; echo x > node_modules/a/index.js); done",
        project.root
    );
    project.mock.work([run(&command)]);
    project
        .serve()
        .call(
            "glm_delegate",
            json!({"task": "Look around", "verify": "true"}),
        )
        .json();
    let output = project.mock.requests()[1].tool_results().concat();
    assert_contains(&output, "mine mine");
    assert_lacks(&output, "made-up-secret");
    assert_eq!(
        [project.read(source), project.read(package)],
        ["mine ", "mine "]
    );
}

#[test]
fn a_secret_stays_hidden_however_new_it_is_and_wherever_a_command_would_move_it() {
    let project = Machine::Bubblewrap.project();
    project.write("config/deep/plain", "");
    let client = project.serve();
    sh(&client, "true");
    for path in [
        "config/deep/.env.local",
        "config/.ssh/config",
        ".glm_backups/old.bak",
    ] {
        project.write(path, "made-up-secret");
    }
    let read_all = "find . -exec cat {} + 2>&1";
    let moves = "mkdir node_modules; mv config/deep node_modules; ln config/deep/.env.local link; umount config/.ssh";
    assert_lacks(
        sh(&client, &format!("{read_all}; {moves}; {read_all}")) + &sh(&client, read_all),
        "made-up-secret",
    );
    assert_eq!(project.read("config/deep/.env.local"), "made-up-secret");
}

#[test]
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
fn a_commit_in_a_linked_worktree_cannot_change_what_git_will_run() {
    let mut project = Machine::Bubblewrap.project();
    project.commit_all();
    project.git(&["worktree", "add", "-q", "../linked"]);
    let (linked, git) = (
        project.root.with_file_name("linked"),
        project.root.join(".git"),
    );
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

#[test]
fn without_namespaces_landlock_takes_over_where_it_may() {
    let project = Machine::Landlock.project();
    let serve = || {
        let mut command: Command = project.program(bwrap());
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
    let reply = serve().call("glm_code_run", json!({"code": code})).text();
    assert_contains(&reply, "not even loopback");
    assert_contains(&reply, "network = true");

    project.configure("");
    let client = serve();
    assert_contains(
        client
            .call("glm_code_run", code_running("touch ran"))
            .text(),
        "landlock_in_project = true",
    );
    assert!(!project.exists("ran"));
    project.mock.work([write("new", "")]);
    assert_eq!(
        client
            .call(
                "glm_delegate",
                json!({"task": "Add it", "verify": "test -e new"})
            )
            .json()["verdict"],
        "passed"
    );
}

#[test]
fn a_sandbox_that_does_not_block_is_refused_until_the_user_turns_it_off() {
    let mut project = Machine::Bubblewrap.project();
    stand_in_for_bwrap(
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
fn a_project_that_cannot_lie_under_an_overlay_is_still_verified() {
    let mut project = Machine::Bubblewrap.project();
    project.write("node_modules/a/index.js", "");
    stand_in_refusing(&mut project, "--overlay-src.[^\\0]*node_modules");
    project.mock.work([write("new", "")]);
    let verify = format!(
        "cat new node_modules/a/index.js && test $PWD != {:?}",
        project.root
    );
    assert_eq!(
        project
            .serve()
            .call("glm_delegate", json!({"task": "Add it", "verify": verify}))
            .json()["verdict"],
        "passed"
    );
}

/// A bubblewrap that fails if its options match a Perl pattern.
fn stand_in_refusing(project: &mut Project, pattern: &str) {
    let refuse = format!(
        "/bin/grep -qaP -e '{pattern}' /proc/self/fd/$2 && echo 'bwrap: refused' >&2 && exit 1"
    );
    stand_in_for_bwrap(project, &format!("{refuse}\nexec {:?} \"$@\"", bwrap()));
}

fn bwrap() -> std::path::PathBuf {
    which::which("bwrap").expect("these tests need bubblewrap 0.11 or later")
}

fn stand_in_for_bwrap(project: &mut Project, body: &str) {
    let folder = project.user.join("stand-ins");
    project.write_script(folder.join("bwrap"), body);
    project.put_on_path(&folder);
}

fn code_running(script: &str) -> Value {
    json!({"code": format!("import os\nos.dup2(1, 2)\nos.system({})", json!(script)), "timeout": 300})
}

/// Both outputs of a shell script run in the project.
fn sh(client: &Client, script: &str) -> String {
    stdout(client, code_running(script))
}

fn python(client: &Client, code: &str) -> String {
    stdout(client, json!({"code": code, "timeout": 300}))
}

fn stdout(client: &Client, arguments: Value) -> String {
    client.call("glm_code_run", arguments).json()["data"]["stdout"]
        .as_str()
        .unwrap()
        .to_owned()
}
