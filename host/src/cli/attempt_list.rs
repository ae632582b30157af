//! A job's attempts, as `job show` lists them.

use super::terminal::table;
use jobs::attempt_list::{AttemptList, Row};

pub(super) fn render(list: &AttemptList) -> String {
    if list.rows.is_empty() {
        return String::new();
    }
    let head = [
        "attempt", "model", "status", "verdict", "grade", "lines", "cost", "note",
    ];
    table(head, list.rows.iter().map(cells)) + "\n\n"
}

fn cells(row: &Row) -> [String; 8] {
    let note = match &row.error {
        _ if row.kept => "kept".to_owned(),
        Some(error) => base::text::head(error, 80),
        None => String::new(),
    };
    [
        row.attempt.to_string(),
        row.model.clone(),
        row.status.to_string(),
        row.verdict.map(|word| word.to_string()).unwrap_or_default(),
        row.grade.map(|word| word.to_string()).unwrap_or_default(),
        row.changed_lines.to_string(),
        row.cost.to_string(),
        note,
    ]
}
