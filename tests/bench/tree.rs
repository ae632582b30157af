//! Searching, running a command in and copying a project of many files.

use std::cell::Cell;
use std::time::Instant;

use crate::contender::{Contender, Server};
use crate::figures::{Figure, Target, interleaved, mebibytes, median, milliseconds};
use crate::support::*;

const FILES_PER_FOLDER: usize = 20;
/// Too few to fill a page of results, so that a search cannot stop early.
const NEEDLES: usize = 40;
const PATTERN: &str = r"needle_\w+\(";
const USUAL_SIZE: usize = 20_000;

thread_local! {
    /// The time and memory of the copy at the usual size, which a larger one is compared with.
    static USUAL_COPY: Cell<Option<[f64; 2]>> = const { Cell::new(None) };
}

pub fn measure(files: usize) {
    if files > USUAL_SIZE && USUAL_COPY.get().is_none() {
        measure(USUAL_SIZE);
    }
    let project = project_of(files);
    let size = format!("{},000 files", files / 1000);
    grep(&project, &size);
    sandbox(&project, &size);
    let [time, memory] = copy(&project);
    let figures = [
        Figure::new(format!("Private copy, {size}"), "ms", time),
        Figure::new(format!("The worker's peak memory, {size}"), "MiB", memory),
    ];
    if let Some(usual) = USUAL_COPY.replace(Some([time, memory])) {
        let growth = (files / USUAL_SIZE) as f64;
        for (figure, usual) in figures.into_iter().zip(usual) {
            figure
                .beside("at 20,000", usual)
                .print(Target::Times(growth));
        }
    } else {
        let [time, memory] = figures;
        time.print(Target::AtMost(1000.0));
        memory.print(Target::None);
    }
}

/// A committed repository of source files of about 2 KB.
fn project_of(files: usize) -> Project {
    let mut project = Project::new();
    project.set("GLM_CREW_TOOLSETS", "all");
    for number in 0..files {
        let function = |index| {
            format!(
                "def handle_{number}_{index}(request):\n    return respond(request, {index})\n\n"
            )
        };
        let mut code: String = (0..32).map(function).collect();
        if number % (files / NEEDLES) == 0 {
            code += &format!("needle_{number}()\n");
        }
        let folder = number / FILES_PER_FOLDER;
        let path = format!(
            "src/package{}/module{folder}/file{number}.py",
            folder / FILES_PER_FOLDER
        );
        project.write(path, code);
    }
    project.git(&["init", "-qb", "main"]);
    // These make one pack instead of a file for each object, and prevent background repacking.
    for (name, value) in [
        ("core.bigFileThreshold", "1"),
        ("core.compression", "0"),
        ("gc.auto", "0"),
    ] {
        project.git(&["config", name, value]);
    }
    project.commit_all();
    // Writing all this back must not fall into a measurement.
    Run::of(project.program("sync").args(["-f", "."]), "").success();
    project
}

fn grep(project: &Project, size: &str) {
    let mut server = Contender::Crew.start(project);
    let mut own = || {
        server
            .call("glm_grep", json!({"pattern": PATTERN}))
            .matches("\"line_number\"")
            .count()
    };
    let mut ripgrep = || {
        let found = project
            .program("rg")
            .args(["--line-number", PATTERN, "."])
            .output()
            .expect("this needs ripgrep");
        String::from_utf8_lossy(&found.stdout).lines().count()
    };
    let mut searches: [&mut dyn FnMut() -> usize; 2] = [&mut own, &mut ripgrep];
    let [own, ripgrep] = interleaved(7, &mut searches, |search| {
        milliseconds(|| assert_eq!(search(), NEEDLES))
    });
    Figure::new(format!("Grep, {size}"), "ms", own)
        .beside("ripgrep", ripgrep)
        .print(Target::Times(1.25));
}

fn sandbox(project: &Project, size: &str) {
    let mut server = Contender::Crew.start(project);
    let echo = |server: &mut Server| {
        let reply = server.call_for_json("glm_shell_exec", json!({"command": "echo hello"}));
        assert_contains(reply["data"]["stdout"].to_string(), "hello");
    };
    let [confined, bare] = interleaved(21, &mut ["auto", "off"], |backend| {
        project.configure(format!("[sandbox]\nbackend = \"{backend}\""));
        milliseconds(|| echo(&mut server))
    });
    project.configure("");
    Figure::new(format!("A command in the sandbox, {size}"), "ms", confined)
        .beside("sandbox off", bare)
        .print(Target::Over(20.0));
}

/// The time from `glm_delegate` to the role's first request, and the most memory that the worker
/// has held by then.
fn copy(project: &Project) -> [f64; 2] {
    let mut server = Contender::Crew.start(project);
    server.call("glm_backend", json!({"task": "Compile the role"}));
    let mut times = Vec::new();
    let mut memories = Vec::new();
    for round in 0..5 {
        // On an unchanged project, a job would use the last one's run of the tests.
        project.write("notes.txt", round.to_string());
        project.mock.play([stall()]);
        let asked = Instant::now();
        let job = server.call_for_json(
            "glm_delegate",
            json!({"task": "Look around", "verify": "true", "wait_seconds": 0}),
        );
        eventually("the role's first request", || project.mock.count() > 0);
        let time = (project.mock.only_request().at - asked).as_secs_f64() * 1e3;
        let workers = || {
            project
                .processes()
                .into_iter()
                .filter(|id| *id != server.client.process_id())
                .collect::<Vec<_>>()
        };
        let memory = mebibytes(workers()[0], "VmHWM");
        project.cli(&["job", "cancel", job["job_id"].as_str().unwrap()]);
        eventually("the worker removing its copy", || workers().is_empty());
        times.push(time);
        memories.push(memory);
    }
    [times, memories].map(median)
}
