//! A user who edits, reverts and switches branches while jobs are applied, undone and killed.
//!
//! Each edit adds a line of its own, and the audit is that the user finds all their lines whenever
//! they look. `SOAK_BINARY` runs this against another build.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;

use super::plan::{Plan, setting};
use crate::support::calc::run;
use crate::support::*;

const FILES: usize = 12;
const JOBS: usize = 4;
const APPLIERS: usize = 2;
const BRANCHES: [&str; 2] = ["main", "other"];

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_busy_user_loses_no_edit() {
    let plan = Plan::from_environment(setting("SOAK_JOBS", 30));
    let project = project_with_jobs();
    let mut user = User::new(&project, plan.random("user"));
    let mut applied = 0;
    thread::scope(|scope| {
        let mut appliers = Vec::new();
        for index in 0..APPLIERS {
            let random = plan.random(("applier", index));
            let project = &project;
            appliers.push(scope.spawn(move || apply_and_undo(project, random, plan.jobs)));
        }
        while user.actions < 20 || !appliers.iter().all(|applier| applier.is_finished()) {
            user.act();
        }
        for applier in appliers {
            applied += applier.join().unwrap();
        }
    });

    // With the user at rest, every job goes in whole.
    for job in 1..=JOBS {
        Run::of(
            &mut glm_crew(&project, &["job", "apply", &format!("task-{job}")]),
            "",
        )
        .success();
    }
    for file in 0..FILES {
        let text = user.look(file);
        assert_eq!(text.matches("new").count(), JOBS, "{text}");
    }
    assert_eq!(
        project.git(&["ls-files", "--others", "--exclude-standard"]),
        ""
    );
    assert!(!project.exists(".glm_backups/staging"));
    eprintln!(
        "seed {}: {applied} applies and undos, {} actions of the user",
        plan.seed, user.actions
    );
}

/// Each job changes a line of its own in every file.
fn project_with_jobs() -> Project {
    let project = Project::new();
    let mut text = String::new();
    for job in 1..=JOBS {
        text += &format!("old {job}\nbelow {job}\n");
    }
    for file in 0..FILES {
        project.write(name(file), &text);
    }
    project.commit_all();
    project.git(&["branch", BRANCHES[1]]);
    for job in 1..=JOBS {
        project
            .mock
            .work([run(&format!("sed -i 's/old {job}/new {job}/' *.txt"))]);
        let arguments = [
            "delegate",
            "Renew",
            "--verify",
            "true",
            "--review-cycles",
            "0",
        ];
        Run::of(&mut glm_crew(&project, &arguments), "").success();
    }
    project
}

/// Kills some of its commands halfway, though never the last. Says how many succeeded.
fn apply_and_undo(project: &Project, mut random: StdRng, rounds: usize) -> usize {
    let mut succeeded = 0;
    for rounds_left in (0..rounds).rev() {
        let action = if random.random_bool(0.6) {
            "apply"
        } else {
            "undo"
        };
        let id = format!("task-{}", random.random_range(1..=JOBS));
        let mut command = glm_crew(project, &["job", action, &id]);
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        if rounds_left > 0 && random.random_bool(0.3) {
            while !project.exists(".glm_backups/staging/swapping.json")
                && child.try_wait().unwrap().is_none()
            {
                sleep(Duration::from_micros(200));
            }
            sleep(Duration::from_micros(random.random_range(0..8000)));
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            succeeded += 1;
        } else if output.status.code().is_some() {
            let is_explained = said.contains("CONFLICT") || said.contains("nothing to undo");
            assert!(is_explained, "{action} {id}: {said}");
        }
    }
    succeeded
}

struct User<'a> {
    project: &'a Project,
    random: StdRng,
    branch: usize,
    /// For each branch, the lines that its last commit has in each file.
    committed: [[Vec<String>; FILES]; 2],
    /// The lines that each file must have now.
    saved: [Vec<String>; FILES],
    actions: usize,
}

impl<'a> User<'a> {
    fn new(project: &'a Project, random: StdRng) -> Self {
        Self {
            project,
            random,
            branch: 0,
            committed: Default::default(),
            saved: Default::default(),
            actions: 0,
        }
    }

    fn act(&mut self) {
        self.actions += 1;
        let file = self.random.random_range(0..FILES);
        match self.actions % 20 {
            9 => self.revert(file),
            19 => self.switch_branch(),
            _ => self.edit(file),
        }
        sleep(Duration::from_millis(self.random.random_range(0..30)));
    }

    fn edit(&mut self, file: usize) {
        let line = format!("mine {}\n", self.actions);
        let text = self.look(file) + &line;
        let path = self.project.root.join(name(file));
        if self.random.random() {
            // This editor writes in place, some time after it has opened the file.
            let mut open = File::options().append(true).open(path).unwrap();
            sleep(Duration::from_millis(self.random.random_range(0..10)));
            open.write_all(line.as_bytes()).unwrap();
        } else {
            let temporary = self.project.user.join("saving");
            fs::write(&temporary, text).unwrap();
            fs::rename(temporary, path).unwrap();
        }
        self.saved[file].push(line);
    }

    fn revert(&mut self, file: usize) {
        self.look(file);
        self.git(&["checkout", "-q", "HEAD", "--", &name(file)]);
        self.saved[file] = self.committed[self.branch][file].clone();
    }

    fn switch_branch(&mut self) {
        for file in 0..FILES {
            self.wait_for_lines(file, || {
                self.git(&["add", &name(file)]);
                self.project.git(&["show", &format!(":{}", name(file))])
            });
        }
        self.git(&["commit", "-qm", "Save", "--allow-empty"]);
        self.committed[self.branch] = self.saved.clone();
        self.branch = 1 - self.branch;
        self.git(&["checkout", "-qf", BRANCHES[self.branch]]);
        self.saved = self.committed[self.branch].clone();
    }

    /// Git gives up when a file changes under it, and the user then tries again.
    fn git(&self, arguments: &[&str]) {
        eventually("git succeeding", || {
            self.project
                .program("git")
                .args(arguments)
                .status()
                .unwrap()
                .success()
        });
    }

    fn look(&self, file: usize) -> String {
        self.wait_for_lines(file, || self.project.read(name(file)))
    }

    /// The audit. A save that met a swap is out of the tree until that has been taken back.
    fn wait_for_lines(&self, file: usize, read: impl Fn() -> String) -> String {
        let deadline = Instant::now() + MAX_WAIT;
        loop {
            let text = read();
            let Some(lost) = self.saved[file].iter().find(|line| !text.contains(*line)) else {
                return text;
            };
            assert!(
                Instant::now() < deadline,
                "{lost:?} is lost from {}:\n{text}",
                name(file)
            );
            sleep(Duration::from_millis(5));
        }
    }
}

fn name(file: usize) -> String {
    format!("{file:02}.txt")
}

fn glm_crew(project: &Project, arguments: &[&str]) -> Command {
    let Some(binary) = std::env::var_os("SOAK_BINARY") else {
        return project.command(arguments);
    };
    let mut command = project.program(binary);
    command.args(arguments);
    command
}
