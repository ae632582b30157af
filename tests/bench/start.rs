//! What a server costs before it does any work.

use std::thread::sleep;
use std::time::Duration;

use crate::contender::{Contender, Server, answer_after, compared};
use crate::figures::{
    Figure, Target, interleaved, mebibytes, median_of, milliseconds, processor_milliseconds,
};
use crate::support::*;

const IDLE: Duration = Duration::from_secs(5);

pub fn warm() {
    let project = Project::new();
    time_to_tools(&project, "warm cache");
    let lists = Contender::ALL.map(|contender| contender.start(&project).tools());
    let count = lists[0]["tools"].as_array().unwrap().len();
    compared(
        format!("`tools/list`, {count} tools"),
        "bytes",
        lists.map(|list| list.to_string().len() as f64),
    )
    .print(Target::AtMost(11_000.0));
}

pub fn cold() {
    let time = median_of(3, || start(Contender::Crew, &Project::with_own_cache()));
    Figure::new("First start to `tools/list`, cold cache", "ms", time).print(Target::None);
}

pub fn time_to_tools(project: &Project, circumstance: &str) {
    let mut contenders = Contender::ALL;
    // A first use leaves a store to open, as every start but the first has.
    for contender in contenders {
        drop(used(contender, project));
    }
    let times = interleaved(7, &mut contenders, |contender| start(*contender, project));
    compared(
        format!("Start to `tools/list`, {circumstance}"),
        "ms",
        times,
    )
    .print(Target::Times(1.0 / 20.0));
}

pub fn idle() {
    let project = Project::new();
    drop(used(Contender::Crew, &project));
    idle_memory(&project, "");
    let servers = Contender::ALL.map(|contender| used(contender, &project));
    sleep(Duration::from_secs(1));
    let busy = |server: &Server| processor_milliseconds(server.client.process_id());
    let before = servers.each_ref().map(busy);
    sleep(IDLE);
    let spent = std::array::from_fn(|index| (busy(&servers[index]) - before[index]).max(0.0));
    compared(
        format!("CPU time in {} idle seconds", IDLE.as_secs()),
        "ms",
        spent,
    )
    .print(Target::AtMost(1.0));
    compared(
        "Memory after a call",
        "MiB",
        servers.each_ref().map(resident),
    )
    .print(Target::None);
}

/// Ninety prompt files and ten components beside the built-in roles.
pub fn many_roles() {
    let project = Project::new();
    let roles = project.home.join("roles");
    for number in 0..90 {
        let prompt = format!(
            "---\ndescription: Specialist {number}\n---\n{}",
            "Work with care. ".repeat(100)
        );
        project.write(roles.join(format!("prompt{number}.md")), prompt);
    }
    for number in 0..10 {
        // A custom section gives each a hash of its own.
        project.write(
            roles.join(format!("component{number}.wasm")),
            [crate::instance::BACKEND, &[0, 2, 1, b'a' + number]].concat(),
        );
    }
    let mut server = Contender::Crew.start(&project);
    eventually("all roles being listed", || {
        server.tools()["tools"].as_array().unwrap().len() == 114
    });
    drop(server);
    time_to_tools(&project, "100 more roles");
    idle_memory(&project, ", 100 more roles");
}

fn idle_memory(project: &Project, circumstance: &str) {
    let mut servers = Contender::ALL.map(|contender| contender.start(project));
    for server in &mut servers {
        server.tools();
    }
    sleep(Duration::from_secs(1));
    compared(
        format!("Idle memory{circumstance}"),
        "MiB",
        servers.each_ref().map(resident),
    )
    .print(Target::Times(1.0 / 3.0));
}

fn start(contender: Contender, project: &Project) -> f64 {
    // The server outlives the measurement, which must not include ending it.
    let mut server = None;
    milliseconds(|| {
        let started = server.insert(contender.start(project));
        started.tools();
    })
}

fn used(contender: Contender, project: &Project) -> Server {
    answer_after(project, 0.0);
    let mut server = contender.start(project);
    server.tools();
    server.ask(1);
    server
}

fn resident(server: &Server) -> f64 {
    mebibytes(server.client.process_id(), "VmRSS")
}
