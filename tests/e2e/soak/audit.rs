//! What must hold after a soak.

use std::collections::BTreeSet;
use std::collections::HashMap;
use std::fs;
use std::path::Path;

use super::lead::Lead;
use super::plan::{self, Apply, Kind};
use super::scene::{Havoc, Soak};
use crate::support::*;

/// Room for SQLite's page cache to fill, which takes 2 MiB, and for the allocator's slack.
const MEMORY_SLACK_KIB: i64 = 4096;
const NONE: [&str; 0] = [];

/// Makes the store itself note every time that a job is given an end.
pub fn log_endings(soak: &Soak) {
    let log = "CREATE TABLE endings (job INTEGER);
        CREATE TRIGGER log_ending AFTER UPDATE OF status, finished_at ON jobs
        WHEN new.finished_at IS NOT NULL AND new.status != 'waiting'
            AND (new.finished_at IS NOT old.finished_at OR new.status != old.status)
        BEGIN INSERT INTO endings VALUES (new.id); END";
    soak.project.store().execute_batch(log).unwrap();
}

pub fn jobs_ended_once(soak: &Soak, lead: &mut Lead, acknowledged: &[(usize, String)]) {
    eventually("every job ending", || {
        lead.insist("glm_job", json!({"action": "list"}));
        soak.column("SELECT subject FROM jobs WHERE finished_at IS NULL")
            .is_empty()
    });
    assert_eq!(
        soak.column(
            "SELECT subject FROM jobs WHERE (SELECT count(*) FROM endings WHERE job = id) != 1"
        ),
        NONE
    );
    assert_eq!(
        soak.column(
            "SELECT subject FROM jobs WHERE parent IS NULL GROUP BY subject HAVING count(*) > 1"
        ),
        NONE
    );
    let stored = soak.column("SELECT 'task-' || id || ' ' || subject FROM jobs");
    for (number, id) in acknowledged {
        assert!(
            stored.contains(&format!("{id} {}", plan::task(*number))),
            "{id} is lost"
        );
    }
    let excused = match soak.havoc {
        Havoc::Kills => "kind = 'text' AND status = 'interrupted'",
        Havoc::FullDisk => "error ->> 'code' = 'DISK_FULL'",
    };
    let spoilt = format!(
        "SELECT format('%s: %s %s %s %s %s', subject, status, verdict, error, warnings, verify)
         FROM jobs WHERE NOT (status = 'done' AND coalesce(verdict, 'passed') = 'passed')
         AND parent IS NULL AND NOT coalesce({excused}, 0)"
    );
    assert_eq!(soak.column(&spoilt), NONE);
}

/// Each job has made the attempts that it was to make, paid for each once, and kept one that passed.
/// Gives the number of all attempts.
pub fn attempts_add_up(soak: &Soak) -> usize {
    let mut all = 0;
    for subject in soak.column("SELECT subject FROM jobs WHERE parent IS NULL AND status = 'done'")
    {
        let number = plan::number_in(&subject).unwrap();
        let planned = soak.plan.attempts(number);
        let expected = match planned.candidates * (1 + usize::from(planned.climbs)) {
            // A team has the usual ladder, and passes on its first rung.
            1 => usize::from(matches!(soak.plan.kind(number), Kind::Dispatch(_))),
            several => several,
        };
        let made = soak.column(&format!(
            "SELECT status FROM jobs WHERE parent IS NOT NULL AND subject = '{subject}'"
        ));
        assert_eq!(made.len(), expected, "{subject}: {made:?}");
        all += expected;
    }
    for fault in [
        "calls != (SELECT sum(calls) FROM jobs WHERE parent = own.id)",
        "prompt_tokens != (SELECT sum(prompt_tokens) FROM jobs WHERE parent = own.id)",
        "status = 'done' AND (SELECT verdict FROM jobs WHERE id = own.kept) != 'passed'",
        "parent IS NOT NULL AND id IN (SELECT job FROM events)",
    ] {
        let query = format!("SELECT subject FROM jobs AS own WHERE {fault}");
        assert_eq!(soak.column(&query), NONE, "{fault}");
    }
    assert_eq!(
        soak.column("SELECT '' || sum(calls) FROM usage"),
        soak.column("SELECT '' || sum(calls) FROM jobs WHERE parent IS NULL")
    );
    all
}

/// Each message that a server accepted is stored, and each that is stored for a job that got done
/// was in a worker's request, once. Gives the number of questions that were answered.
pub fn messages_were_heard_once(
    soak: &Soak,
    told: &[String],
    heard: &HashMap<String, usize>,
) -> usize {
    let stored = soak.column("SELECT text FROM job_notes");
    for message in told {
        assert!(stored.contains(message), "{message} is lost");
    }
    let of_done_jobs =
        "SELECT text FROM job_notes JOIN jobs ON jobs.id = job WHERE status = 'done'";
    for message in soak.column(of_done_jobs) {
        assert_eq!(heard.get(&message), Some(&1), "{message}");
    }
    soak.column("SELECT text FROM job_notes WHERE question IS NOT NULL")
        .len()
}

/// Acknowledges them too. Only a lead that has waited for a job other than a dispatch has taken
/// its completion out.
pub fn completions_are_in_the_inbox(soak: &Soak, lead: &mut Lead, awaited: &[(usize, String)]) {
    let taken = soak.column(
        "SELECT 'task-' || id FROM jobs JOIN events ON job = id
         WHERE acknowledged AND kind != 'dispatch'",
    );
    assert!(
        taken
            .iter()
            .all(|id| awaited.iter().any(|(_, known)| known == id)),
        "{taken:?}"
    );
    let mut delivered = Vec::new();
    let mut page = Vec::new();
    loop {
        let events = lead.insist("glm_inbox", json!({"ack": page}))["events"].take();
        page = events
            .as_array()
            .unwrap()
            .iter()
            .map(|event| event["job_id"].as_str().unwrap().to_owned())
            .collect();
        if page.is_empty() {
            break;
        }
        delivered.extend(page.clone());
    }
    let mut expected = soak.column(
        "SELECT 'task-' || id FROM jobs
         WHERE (announce OR kind != 'text') AND parent IS NULL ORDER BY id",
    );
    expected.retain(|id| !taken.contains(id));
    assert_eq!(delivered, expected);
    let dispatches = "SELECT 'task-' || id FROM jobs WHERE kind = 'dispatch' AND parent IS NULL";
    for id in soak.column(dispatches) {
        for record in [
            format!("tasks/{id}.md"),
            format!("reports/{id}.md"),
            format!("events/{id}.done"),
        ] {
            assert_contains(
                soak.project
                    .read(Path::new(".glm-crew/memory").join(record)),
                &id,
            );
        }
    }
}

/// Each job's files are all as before or all as after, as the store says and the plan wants, and
/// there are no others.
pub fn files_are_whole(soak: &Soak) {
    let numbers = |query| {
        soak.column(query)
            .iter()
            .filter_map(|subject| plan::number_in(subject))
            .collect::<Vec<_>>()
    };
    let applied =
        numbers("SELECT subject FROM jobs JOIN changes ON job = id WHERE stage = 'applied'");
    let started = numbers("SELECT subject FROM jobs");
    // Other jobs may be applied by hand faster than a merge is verified.
    let overtaken = numbers("SELECT subject FROM jobs WHERE instr(warnings, 'changed again')");
    let mut expected = BTreeSet::new();
    for number in 0..soak.plan.jobs {
        let is_applied = applied.contains(&number);
        for edit in soak.plan.edits(number) {
            assert_eq!(
                edit.is_applied(&soak.project),
                is_applied,
                "{} and the store disagree",
                edit.path
            );
            let content = if is_applied { edit.after } else { edit.before };
            if content.is_some() {
                expected.insert(edit.path);
            }
        }
        match soak.plan.kind(number) {
            Kind::Delegate(Apply::ByWorker) | Kind::Dispatch(Apply::ByWorker)
                if soak.havoc == Havoc::Kills =>
            {
                assert_eq!(
                    is_applied,
                    started.contains(&number) && !overtaken.contains(&number),
                    "job {number} was to apply itself"
                );
            }
            Kind::Delegate(Apply::Never | Apply::ThenUndo)
            | Kind::Dispatch(Apply::Never | Apply::ThenUndo) => {
                assert!(!is_applied, "job {number} is applied");
            }
            _ => {}
        }
    }
    let found: BTreeSet<_> = names(&soak.project.root.join("parts"))
        .iter()
        .map(|name| format!("parts/{name}"))
        .collect();
    assert_eq!(
        found.difference(&expected).collect::<Vec<_>>(),
        NONE,
        "stray files are in the project"
    );
}

/// A server that has lived through the soak holds no more after ten times as many calls again.
/// Gives its growth in KiB.
pub fn memory_is_flat(soak: &Soak, lead: &mut Lead) -> i64 {
    let server = lead.process_id();
    let mut after = |calls: usize| {
        for _ in 0..calls / 2 {
            lead.call("glm_generate", json!({"prompt": "Hello"}))
                .unwrap();
            lead.call("glm_backend", json!({"task": "Hello"})).unwrap();
        }
        (
            process_status(server, "RssAnon").unwrap(),
            names(Path::new(&format!("/proc/{server}/fd"))).len(),
        )
    };
    let (memory, files) = after(10);
    let (later_memory, later_files) = after(10 * soak.plan.jobs);
    assert!(
        later_memory - memory <= MEMORY_SLACK_KIB,
        "memory grew from {memory} to {later_memory} KiB"
    );
    assert!(
        later_files <= files + 4,
        "open files grew from {files} to {later_files}"
    );
    later_memory - memory
}

pub fn only_unapplied_work_outlives_pruning(soak: &Soak) {
    let worth_keeping = soak.column(
        "SELECT 'task-' || id FROM jobs
         WHERE id IN (SELECT job FROM events WHERE NOT acknowledged)
         OR parent IS NULL AND id IN (SELECT job FROM changes WHERE stage = 'diff'
             EXCEPT SELECT job FROM changes WHERE stage = 'applied')
         ORDER BY id",
    );
    eventually("the workers ending", || soak.project.processes().is_empty());
    soak.project.configure("[jobs]\nkeep_days = 0");
    _ = fs::remove_file(soak.project.home.join("store/pruned"));
    let server = soak.project.serve_raw().initialized();
    let left = || soak.column("SELECT 'task-' || id FROM jobs WHERE parent IS NULL ORDER BY id");
    eventually("old jobs being pruned", || {
        left().len() <= worth_keeping.len()
    });
    assert_eq!(server.close(), Some(0));
    assert_eq!(left(), worth_keeping);
    assert_eq!(
        soak.column("SELECT subject FROM jobs WHERE parent NOT IN (SELECT id FROM jobs)"),
        NONE
    );
    assert_eq!(
        soak.column("SELECT DISTINCT role FROM journal WHERE job NOT IN (SELECT id FROM jobs)"),
        NONE
    );
}

/// A server has started and ended since the last kill, which is when leftovers are cleared.
pub fn nothing_is_left(soak: &Soak) {
    let Project { home, user, .. } = &soak.project;
    assert_eq!(soak.project.processes(), [0; 0]);
    // A sandbox has no variable of the project's, but names its folders.
    let folder = user.parent().unwrap().to_str().unwrap();
    let commands = names(Path::new("/proc"))
        .into_iter()
        .filter_map(|id| fs::read(format!("/proc/{id}/cmdline")).ok());
    let commands = commands.map(|command| String::from_utf8_lossy(&command).into_owned());
    assert_eq!(
        commands
            .filter(|command| command.contains(folder))
            .collect::<Vec<_>>(),
        NONE
    );
    for folder in [
        home.join("copies"),
        home.join("trials"),
        home.join("locks"),
        user.with_file_name("temp"),
    ] {
        assert_eq!(names(&folder), NONE, "left in {}", folder.display());
    }
}

fn names(folder: &Path) -> Vec<String> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned())
        .collect()
}
