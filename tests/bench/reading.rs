//! What reading costs: the lead who asks a question, and a worker that reads much.

use std::fs;

use crate::contender::{Contender, text_of};
use crate::figures::{Figure, Target};
use crate::support::calc::{parts_to_read, write};
use crate::support::*;

/// The answer has the 200 words that the role's prompt allows, and a citation of each file.
pub fn question() {
    let project = Project::new();
    let reads = parts_to_read(&project, 25);
    let sentence =
        |part| format!("Part {part} only repeats its filler words (part{part}.txt:1-200). ");
    let answer: String = (0..25).map(sentence).collect();
    assert_eq!(answer.split_whitespace().count(), 200);
    project.mock.work(reads.into_iter().chain([say(&answer)]));

    let mut server = Contender::Crew.start(&project);
    let question = "Which of the parts holds anything besides filler, and where?";
    let request = json!({"name": "glm_ask", "arguments": {"question": question}});
    let response = server.client.request("tools/call", request.clone());
    assert_contains(text_of(&response), answer.trim());
    let read = project
        .mock
        .requests()
        .pop()
        .unwrap()
        .tool_results()
        .concat()
        .len();
    assert!(read >= 200_000);
    let through_the_lead = request.to_string().len() + response["result"].to_string().len();
    Figure::new(
        "Through the lead for a question",
        "bytes",
        through_the_lead as f64,
    )
    .beside("read by the model", read as f64)
    .print(Target::AtMost(3000.0));
}

/// The same job by today's worker and by the first released one, which masks nothing.
pub fn long_job() {
    let (bytes, extending) = input_of_sixty_reads("backend");
    let (released_bytes, _) = input_of_sixty_reads("old-worker");
    Figure::new("Input of a job of 60 reads", "KB", bytes / 1e3)
        .beside("the worker of WIT 1.0.0", released_bytes / 1e3)
        .print(Target::Times(0.5));
    Figure::new(
        "Its requests that do not extend the one before",
        "%",
        100.0 - extending,
    )
    .print(Target::AtMost(15.0));
}

/// The bytes of all requests, and the percentage that start with the whole request before.
fn input_of_sixty_reads(role: &str) -> (f64, f64) {
    let project = Project::new();
    let released = fs::read(repository().join("tests/released/wit-1.0.0/old-worker.wasm"));
    project.write("old-worker.wasm", released.unwrap());
    project.cli(&["role", "add", "old-worker.wasm"]).success();
    let reads = parts_to_read(&project, 60);
    project
        .mock
        .work(reads.into_iter().chain([write("done.txt", "done\n")]));
    let options = ["--role", role, "--model", "glm-5", "--review-cycles", "0"];
    let command = ["delegate", "Read all parts", "--verify", "test -f done.txt"];
    project.cli(&[&command[..], &options].concat()).success();

    let requests = project.mock.requests();
    assert_eq!(requests.len(), 62);
    let bytes: usize = requests
        .iter()
        .map(|request| request.body.to_string().len())
        .sum();
    let pairs = requests.windows(2);
    let extending = pairs.filter(|pair| pair[1].messages().starts_with(pair[0].messages()));
    (bytes as f64, extending.count() as f64 * 100.0 / 61.0)
}
