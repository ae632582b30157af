//! The store grows with the diffs, and what has been dealt with goes in time.

use std::fmt::Write;

use crate::support::calc::{Calc, edit, fix, write};
use crate::support::*;

/// Prunes whatever is old enough, and gives the jobs that are left.
fn prune(calc: &Calc, days: u32) -> Vec<String> {
    let arguments = ["job", "prune", "--keep-days", &days.to_string()];
    calc.project.cli(&arguments).success();
    let store = calc.project.store();
    let sql = "SELECT 'task-' || id FROM jobs WHERE parent IS NULL ORDER BY id";
    let mut query = store.prepare(sql).unwrap();
    let ids = query.query_map([], |row| row.get(0)).unwrap();
    ids.map(Result::unwrap).collect()
}

fn used_bytes(calc: &Calc) -> usize {
    let sql = "SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let bytes: u32 = calc
        .project
        .store()
        .query_row(sql, [], |row| row.get(0))
        .unwrap();
    bytes as usize
}

fn acknowledge_all(calc: &Calc) {
    let sql = "UPDATE events SET acknowledged = TRUE";
    calc.project.store().execute(sql, []).unwrap();
}

#[test]
fn a_job_goes_in_time_once_it_is_on_a_branch_or_lives_on_in_a_follow_up() {
    let calc = Calc::new();
    calc.project.commit_all();
    let follow_up = |id, reply| calc.delegate([reply], json!({"continue_job": id})).json();
    for _ in 0..4 {
        calc.receipt([fix(), write("NOTES.md", "Sums.\n")]);
    }
    calc.project
        .cli(&["job", "apply", "task-1", "--branch", "all"])
        .success();
    let part = json!({"job_id": "task-2", "branch": "part", "files": ["calc.py"]});
    calc.client.call("glm_apply", part).json();
    follow_up("task-3", write("MORE.md", "More.\n"));
    let spoilt = follow_up("task-4", edit("calc.py", "a + b", "a / 0"));
    assert_eq!(spoilt["verdict"], "failed");
    acknowledge_all(&calc);

    assert_eq!(prune(&calc, 1).len(), 6);
    assert_eq!(prune(&calc, 0), ["task-2", "task-4", "task-5", "task-6"]);
    calc.apply(&json!("task-5")).json();
    assert_contains(calc.project.read("calc.py"), "a + b");
    assert!(calc.project.exists("NOTES.md") && calc.project.exists("MORE.md"));
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_large_file_is_stored_once_however_often_one_of_its_lines_changes() {
    let calc = Calc::new();
    let mut table = String::new();
    for row in 0..100_000u64 {
        writeln!(
            table,
            "row {row} = {};",
            row.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 16
        )
        .unwrap();
    }
    calc.project.write("table.txt", &table);
    calc.receipt([fix()]);
    let mut sizes = vec![used_bytes(&calc)];
    for row in [7, 50_000, 99_000] {
        let read = call("read_file", json!({"path": "table.txt", "start_line": row}));
        let change = edit(
            "table.txt",
            &format!("row {row} ="),
            &format!("line {row} ="),
        );
        calc.apply(&calc.receipt([read, change])["job_id"]).json();
        sizes.push(used_bytes(&calc));
    }
    assert!(sizes[1] - sizes[0] < 3 * table.len() / 2, "{sizes:?}");
    assert!(sizes[3] - sizes[1] < table.len() / 4, "{sizes:?}");
    calc.undo(&json!("task-2")).json();
    assert_contains(calc.project.read("table.txt"), "\nrow 7 =");

    for id in ["task-2", "task-3", "task-4"] {
        calc.project.cli(&["job", "forget", id]).success();
    }
    assert!(used_bytes(&calc) < sizes[0] + table.len() / 20);
}
