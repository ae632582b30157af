//! No acknowledged write is lost: not to another writer, and not to `kill -9`.

use crate::support::*;

fn tick(number: usize) -> Value {
    json!({"path": "f.txt", "old_string": format!("<{number}>"), "new_string": format!("[{number}]")})
}

#[test]
fn simultaneous_edits_and_notes_from_two_servers_all_arrive() {
    let project = workspace_project();
    project.write(
        "f.txt",
        (0..20)
            .map(|number| format!("<{number}>\n"))
            .collect::<String>(),
    );
    let servers = [project.serve(), project.serve()];
    let calls = (0..20).flat_map(|number| {
        let (server, note) = (
            &servers[number % 2],
            json!({"key": format!("k{number}"), "value": number.to_string()}),
        );
        [
            server.start("glm_file_edit", tick(number)),
            server.start("glm_memory_save", note),
        ]
    });
    calls
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|call| assert_eq!(call.finish().json()["code"], "SUCCESS"));
    assert_eq!(
        project.read("f.txt"),
        (0..20)
            .map(|number| format!("[{number}]\n"))
            .collect::<String>()
    );
    for number in 0..20 {
        assert_eq!(
            servers[0].data("memory_get", json!({"key": format!("k{number}")}))["value"],
            number.to_string()
        );
    }
}

#[test]
fn of_simultaneous_creations_one_wins() {
    let project = workspace_project();
    let servers = [project.serve(), project.serve()];
    let create = |number: usize| {
        servers[number % 2].start(
            "glm_file_create",
            json!({"path": "f", "content": number.to_string()}),
        )
    };
    let won: Vec<bool> = (0..8)
        .map(create)
        .collect::<Vec<_>>()
        .into_iter()
        .map(|call| !call.finish().is_error)
        .collect();
    assert_eq!(won.iter().filter(|won| **won).count(), 1);
    assert!(won[project.read("f").parse::<usize>().unwrap()]);
}

#[test]
fn a_kill_among_writes_loses_none_that_was_acknowledged() {
    const BATCH: usize = 24;
    let project = workspace_project();
    let original: String = (0..5 * BATCH)
        .map(|number| format!("<{number}>{}\n", "-".repeat(2000)))
        .collect();
    project.write("f.txt", &original);
    for round in 0..5 {
        let server = project.serve();
        let calls = (round * BATCH..(round + 1) * BATCH).map(|number| {
            let note = json!({"key": format!("k{number}"), "value": "v"});
            let task = json!({"action": "add", "name": format!("t{number}"), "cron": "0 9 29 2 *", "command": "ls"});
            let calls = [("glm_file_edit", tick(number)), ("glm_memory_save", note), ("glm_schedule_task", task)];
            (number, calls.map(|(tool, arguments)| server.start(tool, arguments)))
        });
        let mut calls: Vec<_> = calls.collect();
        let acknowledged = calls.drain(..=round).map(|(number, calls)| {
            calls
                .into_iter()
                .for_each(|call| assert_eq!(call.finish().json()["code"], "SUCCESS"));
            number
        });
        let acknowledged: Vec<usize> = acknowledged.collect();
        server.kill();

        let (text, server) = (project.read("f.txt"), project.serve());
        assert!(
            text.replace('[', "<").replace(']', ">") == original,
            "the file is torn"
        );
        let tasks = server.pages("schedule_task", json!({"action": "list"}), "tasks");
        for number in acknowledged {
            assert!(text.contains(&format!("[{number}]")));
            server.data("memory_get", json!({"key": format!("k{number}")}));
            assert!(
                tasks
                    .iter()
                    .any(|page| column(page, "name").contains(&json!(format!("t{number}"))))
            );
        }
    }
}
