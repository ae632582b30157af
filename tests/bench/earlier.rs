//! Today's binary beside an earlier one, which `BENCH_EARLIER` names.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use crate::contender::{Server, answer_after};
use crate::figures::{Figure, Target, interleaved, mebibytes, median_of, milliseconds};
use crate::support::*;

/// Each has a home of its own, since an earlier release refuses a later store.
struct Build {
    program: PathBuf,
    project: Project,
}

impl Build {
    fn start(&self) -> Server {
        let mut server = Server::of_crew(self.project.program(&self.program));
        server.tools();
        server
    }
}

pub fn compare() {
    let Some(earlier) = std::env::var_os("BENCH_EARLIER") else {
        return eprintln!("Set BENCH_EARLIER to the binary of an earlier release, to compare.");
    };
    let mut builds = [BINARY.into(), earlier].map(|original| {
        let project = Project::with_own_cache();
        // How a file came into the page cache changes how much of it counts as resident.
        let program = project.user.join("glm-crew");
        fs::copy(original, &program).unwrap();
        answer_after(&project, 0.0);
        let build = Build { program, project };
        build.start().ask(1);
        build
    });
    let print = |measure: &str, unit, [own, earlier]: [f64; 2]| {
        Figure::new(measure, unit, own)
            .beside("the earlier binary", earlier)
            .print(Target::Times(1.1));
    };

    let starts = interleaved(101, &mut builds, |build| {
        let mut server = None;
        milliseconds(|| server = Some(build.start()))
    });
    print("Start to `tools/list`", "ms", starts);
    let sizes = interleaved(5, &mut builds, |build| {
        let server = build.start();
        sleep(Duration::from_secs(1));
        mebibytes(server.client.process_id(), "VmRSS")
    });
    print("Idle memory", "MiB", sizes);
    let mut servers = builds.each_ref().map(Build::start);
    let calls = interleaved(61, &mut servers, |server| {
        median_of(50, || milliseconds(|| server.ask(1)))
    });
    print("One call", "ms", calls);
}
