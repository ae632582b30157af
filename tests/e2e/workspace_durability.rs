//! No acknowledged write is lost: not to another writer, and not to `kill -9`.

use crate::support::*;

fn edit_of(number: usize) -> Value {
    json!({
        "path": "f.txt",
        "old_string": format!("<{number}>"),
        "new_string": format!("[{number}]"),
    })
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
    let mut calls = Vec::new();
    for number in 0..20 {
        let server = &servers[number % 2];
        let note = json!({"key": format!("k{number}"), "value": number.to_string()});
        calls.push(server.start("glm_file_edit", edit_of(number)));
        calls.push(server.start("glm_memory_save", note));
    }
    for call in calls {
        assert_eq!(call.finish().json()["code"], "SUCCESS");
    }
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
    let calls: Vec<Pending> = (0..8).map(create).collect();
    let won: Vec<bool> = calls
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
        let mut in_flight = Vec::new();
        for number in round * BATCH..(round + 1) * BATCH {
            let note = json!({"key": format!("k{number}"), "value": "v"});
            let name = format!("t{number}");
            let task =
                json!({"action": "add", "name": name, "cron": "0 9 29 2 *", "command": "ls"});
            let calls = [
                server.start("glm_file_edit", edit_of(number)),
                server.start("glm_memory_save", note),
                server.start("glm_schedule_task", task),
            ];
            in_flight.push((number, calls));
        }
        let mut acknowledged = Vec::new();
        for (number, calls) in in_flight.drain(..=round) {
            for call in calls {
                assert_eq!(call.finish().json()["code"], "SUCCESS");
            }
            acknowledged.push(number);
        }
        server.kill();

        let text = project.read("f.txt");
        let server = project.serve();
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
