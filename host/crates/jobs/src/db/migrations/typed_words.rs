//! Turns the warnings and the places of doubts, which formats before 5 kept as text, into data. The
//! wording here is that of those formats.

use std::sync::LazyLock;

use regex::Regex;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::db::Json;
use base::error::Result;
use base::text::pattern;

const SENSITIVE: &str = "changes client config, agent instructions, hooks or CI: ";
const ADVICE: &str = "A task that is not meant to change behaviour needs another `intent`";
static LINES: LazyLock<Regex> = pattern!(r"^(.+):(\d{1,9})(?:-(\d{1,9}))?$");
static BELOW_REQUIRED: LazyLock<Regex> =
    pattern!("^the grade is (weak|fair), below the required (fair|strong)$");

/// A job's id, warnings and evidence.
type OldRow = (i64, Json<Vec<String>>, Option<Json<Value>>);

pub fn convert(connection: &Connection) -> Result<()> {
    let mut query = connection.prepare(
        "SELECT id, warnings, evidence FROM jobs WHERE kind != 'text' AND warnings IS NOT NULL",
    )?;
    let rows = query.query_map([], |row| row.try_into())?;
    let rows: Vec<OldRow> = rows.collect::<rusqlite::Result<_>>()?;
    let mut update =
        connection.prepare("UPDATE jobs SET warnings = ?, evidence = ? WHERE id = ?")?;
    for (id, Json(warnings), mut evidence) in rows {
        let withheld = match &mut evidence {
            Some(Json(evidence)) => convert_evidence(evidence),
            None => Value::Null,
        };
        let typed = warnings.iter().map(|text| warning(text, &withheld));
        update.execute(params![Json(Vec::from_iter(typed)), evidence, id])?;
    }
    Ok(())
}

/// Gives the record of why the work was withheld, which now is one of its warnings.
fn convert_evidence(evidence: &mut Value) -> Value {
    let doubts = evidence.get_mut("doubts").and_then(Value::as_array_mut);
    for doubt in doubts.into_iter().flatten() {
        // The advice is now added when a doubt is shown.
        if let Some((lines, _)) = doubt["detail"]
            .as_str()
            .and_then(|it| it.split_once(ADVICE))
        {
            doubt["detail"] = lines.into();
        }
        // Its lines stay at the start of its detail.
        doubt["excerpt"] = json!({"lines": [], "more": 0});
        if let (Some(code), Some(at)) = (doubt["code"].as_str(), doubt["at"].as_str()) {
            doubt["at"] = place(code, at);
        }
    }
    if let Some(earlier) = evidence.pointer_mut("/earned/evidence") {
        convert_evidence(earlier);
    }
    let withheld = evidence
        .as_object_mut()
        .and_then(|it| it.remove("withheld"));
    withheld.unwrap_or_default()
}

fn place(code: &str, at: &str) -> Value {
    if at.contains("::") || ["regression", "independent_failed", "flaky"].contains(&code) {
        let file = at.split_once("::").map(|(file, _)| file);
        return json!({"test": {"id": at, "file": file}});
    }
    let Some(found) = LINES.captures(at) else {
        return json!({"file": at});
    };
    let number = |group| found.get(group)?.as_str().parse::<usize>().ok();
    json!({"lines": {"path": &found[1], "first": number(2), "last": number(3).or(number(2))}})
}

fn warning(text: &str, withheld: &Value) -> Value {
    if withheld["reason"] == text && withheld["is_conflict"] == true {
        json!({"withheld": {"conflict": text}})
    } else if withheld["reason"] == text {
        json!({"withheld": {"other": text}})
    } else if let Some(paths) = text.strip_prefix(SENSITIVE) {
        json!({"sensitive": [paths]})
    } else if let Some(rest) = text.strip_prefix("the evidence is weak") {
        json!({"weak": {"has_doubts": rest.starts_with(':')}})
    } else if let Some(found) = BELOW_REQUIRED.captures(text) {
        json!({"below_required": {"grade": &found[1], "required": &found[2]}})
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{JobId, Reader, Warning};
    use evidence::Place;

    #[test]
    fn an_old_place_reads_as_it_did() {
        for (code, at, path, has_lines) in [
            ("untested_change", "a b.py:3-14", Some("a b.py"), true),
            ("incomplete", "a.py:3", Some("a.py"), true),
            ("no_effect", "a.py", Some("a.py"), false),
            ("tests_not_run", "t.js::at 10:30", Some("t.js"), false),
            ("regression", "at 10:30", None, false),
        ] {
            let typed: Place = serde_json::from_value(place(code, at)).unwrap();
            let found = (&*typed.to_string(), typed.path(), typed.range().is_some());
            assert_eq!(found, (at, path, has_lines));
        }
    }

    #[test]
    fn an_old_warning_reads_as_it_did() {
        let withheld = json!({"reason": "not applied: CONFLICT", "is_conflict": true});
        for (text, is_note) in [
            ("not applied: CONFLICT", false),
            (&format!("{SENSITIVE}.ci/run, AGENTS.md"), false),
            ("the evidence is weak, since the change did not pass", false),
            (
                "the evidence is weak: read the doubts (glm_job doubts) before you apply",
                false,
            ),
            ("the grade is fair, below the required strong", false),
            ("nothing changed", true),
        ] {
            let typed: Warning = serde_json::from_value(warning(text, &withheld)).unwrap();
            assert_eq!(
                typed.words(Reader::Agent, JobId(1)),
                text.replace("you apply", "you rely on it")
            );
            assert_eq!(matches!(typed, Warning::Note(_)), is_note, "{text}");
        }
    }
}
