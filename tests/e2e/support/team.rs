//! A model that plays every role of a plan. It keeps no state, so it can be asked in any order.
//!
//! The step `Write <tax>.` makes the module `tax.py` and its test. With `List it.` the step also adds a
//! line to `NAMES.md`, at the same place as every other step.

use std::sync::LazyLock;

use regex::Regex;

use super::calc::{self, run, write};
use super::*;

static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"Write <(\w+)>").unwrap());

/// A committed project with one passing test.
pub fn project() -> Project {
    let project = Project::new();
    project.write("calc.py", calc::fixed());
    project.write("test_calc.py", calc::TEST);
    project.write("NAMES.md", "Names:\n");
    project.write(".gitignore", "__pycache__\n");
    project.commit_all();
    project.configure(EXAMINER_SETTINGS);
    project.mock.script(answer);
    project
}

pub fn step(name: &str, after: &[&str]) -> Value {
    json!({"id": name, "task": format!("Write <{name}>."), "after": after})
}

pub fn listed_step(name: &str) -> Value {
    json!({"id": name, "task": format!("Write <{name}>. List it.")})
}

pub fn is_worker(request: &Request) -> bool {
    request.offers("diff") && request.offers("write_file")
}

/// The module that a worker's request is about.
pub fn name_in(request: &Request) -> Option<String> {
    let text = request.text_of("user");
    Some(NAME.captures(&text).filter(|_| is_worker(request))?[1].to_owned())
}

pub fn last_message(request: &Request) -> &str {
    request.messages().last().unwrap()["content"]
        .as_str()
        .unwrap_or_default()
}

pub fn source(factor: u32) -> String {
    format!("def value(n):\n    return n * {factor}\n")
}

pub fn test_of(names: &[&str], input: u32, expected: u32) -> String {
    let mut test = "import unittest\n\n\nclass Values(unittest.TestCase):\n".to_owned();
    for name in names {
        test += &format!(
            "    def test_{name}(self):\n        import {name}\n        \
             self.assertEqual({name}.value({input}), {expected})\n"
        );
    }
    test
}

pub fn answer(request: &Request) -> Reply {
    let has_worked = !request.tool_results().is_empty();
    if request.offers("note_requirement") {
        let text = request.text_of("user");
        let names: Vec<&str> = NAME
            .captures_iter(&text)
            .map(|it| it.get(1).unwrap().as_str())
            .collect();
        return match names.last() {
            Some(last) if !has_worked => write(
                &format!("test_exam_{last}_{}.py", names.len()),
                &test_of(&names, 5, 15),
            ),
            _ => say("Done."),
        };
    }
    if !is_worker(request) {
        return say("APPROVED");
    }
    if last_message(request).contains("Conflicts to resolve") {
        return run(r"sed -i -E '/^(<{7}|\|{7}|={7}|>{7})/d' NAMES.md");
    }
    let Some(name) = name_in(request).filter(|_| !has_worked) else {
        return say("Wrote it.");
    };
    let file =
        |path: String, content: String| ("write_file", json!({"path": path, "content": content}));
    let mut work = vec![
        file(format!("{name}.py"), source(3)),
        file(format!("test_{name}.py"), test_of(&[&name], 2, 6)),
    ];
    if request
        .text_of("user")
        .contains(&format!("<{name}>. List it."))
    {
        work.push((
            "run",
            json!({"command": format!("echo {name} >> NAMES.md")}),
        ));
    }
    calls(work)
}
