//! Which sockets a command may reach.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use super::commands::python;
use super::machine::{Machine, on_each_machine};

const OWN_SERVER: &str = "(server := socket.create_server(('127.0.0.1', 0))).getsockname()";

on_each_machine!(
    commands_have_their_own_sockets_and_none_of_the_users,
    the_network_and_an_env_file_are_settings_of_the_project,
);

fn commands_have_their_own_sockets_and_none_of_the_users(machine: Machine) {
    let project = machine.project();
    let path = project.user.join("socket");
    let name = project.user.display().to_string();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _named = UnixListener::bind(&path).unwrap();
    let address = SocketAddr::from_abstract_name(&name).unwrap();
    let _abstract = UnixListener::bind_addr(&address).unwrap();
    let code = connection_attempts(&[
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
    let connect = connection_attempts(&[(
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

/// Python that prints `NAME reached` or `NAME refused` for a connection to each address.
fn connection_attempts(attempts: &[(&str, &str, String)]) -> String {
    let mut code = String::from("import socket\n");
    for (name, family, address) in attempts {
        code += &format!(
            "try:\n    socket.socket(socket.{family}).connect({address})\n    \
             print('{name} reached')\n\
             except OSError:\n    print('{name} refused')\n"
        );
    }
    code
}
