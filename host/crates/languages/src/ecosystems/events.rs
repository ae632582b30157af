//! Reads what the hooks for Python, Node and Ruby write: one JSON object on each line.

use serde::Deserialize;

use super::results::{BrokenUnit, Collector, Outcome, Reason, TestResult, TestResults};
use super::tree::Tree;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Test {
        file: String,
        name: String,
        outcome: Outcome,
        message: String,
    },
    Broken {
        file: String,
        message: String,
        syntax: bool,
    },
    End {
        complete: bool,
    },
}

pub fn parse(text: &str, tree: &Tree) -> Result<TestResults, Reason> {
    let mut collector = Collector::default();
    collector.results.stopped_early = true;
    // A runner that was killed may have left half a line.
    for line in text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
    {
        let event = serde_json::from_str(line)
            .map_err(|error| format!("the runner's report is malformed: {error}"))?;
        match event {
            Event::Test {
                file,
                name,
                outcome,
                message,
            } => {
                let relative = tree.relative(&file);
                let unit = relative.as_ref().unwrap_or(&file);
                let id = format!("{unit}::{}", tree.without_roots(&name));
                let test = TestResult {
                    outcome,
                    file: relative,
                    message,
                };
                collector.add(&id, test);
            }
            Event::Broken {
                file,
                message,
                syntax,
            } => {
                let relative = tree.relative(&file).filter(|path| !path.is_empty());
                collector.results.broken.push(BrokenUnit {
                    name: relative.clone().unwrap_or(file),
                    file: relative,
                    message,
                    does_not_compile: syntax,
                });
            }
            Event::End { complete } => collector.results.stopped_early = !complete,
        }
    }
    Ok(collector.results)
}
