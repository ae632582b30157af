//! Text calls, beside the peers and beside the mock called directly.

use futures::future::join_all;
use tokio::runtime::{Builder, Runtime};

use crate::contender::{ANSWER, Contender, Server, answer_after, compared};
use crate::figures::{Figure, Target, interleaved, median_of, milliseconds};
use crate::support::*;

const ROUNDS: usize = 21;
const CALLS_PER_ROUND: usize = 50;

pub fn one_at_a_time() {
    let project = Project::new();
    let [floor, own] = in_turn(&project, "One call");
    Figure::new("The same, beside the floor", "ms", own)
        .beside("the mock alone", floor)
        .print(Target::None);
    let mut server = Contender::Crew.start(&project);
    let through_role = median_of(ROUNDS * CALLS_PER_ROUND, || {
        milliseconds(|| {
            assert_contains(
                server.call("glm_backend", json!({"task": "Say hello"})),
                ANSWER,
            )
        })
    });
    Figure::new("One call through a role", "ms", through_role).print(Target::None);
}

/// Prints the median call of each contender, and gives the floor's and glm-crew's.
pub fn in_turn(project: &Project, measure: &str) -> [f64; 2] {
    answer_after(project, 0.0);
    let mut callers = callers(project);
    // Node compiles a function only after many calls.
    for caller in &mut callers {
        for _ in 0..300 {
            caller.ask(1);
        }
    }
    let recorded = || -> i64 {
        project
            .store()
            .query_row(
                "SELECT count(*) FROM jobs WHERE status = 'done'",
                [],
                |row| row.get(0),
            )
            .unwrap()
    };
    let before = recorded();
    let [floor, times @ ..] = interleaved(ROUNDS, &mut callers, |caller| {
        median_of(CALLS_PER_ROUND, || milliseconds(|| caller.ask(1)))
    });
    assert_eq!(
        (recorded() - before) as usize,
        ROUNDS * CALLS_PER_ROUND,
        "each call is recorded as a job"
    );
    compared(measure, "ms", times).print(Target::Times(0.5));
    [floor, times[0]]
}

pub fn at_once(count: usize) {
    let project = Project::new();
    project.configure(format!("concurrency = {count}"));
    answer_after(&project, 0.0);
    let mut callers = callers(&project);
    for caller in &mut callers {
        caller.ask(1);
    }
    answer_after(&project, 1.0);
    let rounds = if count > 64 { 1 } else { 3 };
    let [floor, times @ ..] = interleaved(rounds, &mut callers, |caller| {
        milliseconds(|| caller.ask(count))
    });
    // What is allowed on top of the model's second grows with the count.
    let target = Target::AtMost(1000.0 + 50.0 * count as f64 / 64.0);
    compared(
        format!("{count} calls at once, each answered after 1 s"),
        "ms",
        times,
    )
    .beside("the mock alone", floor)
    .print(target);
}

enum Caller {
    Direct(Runtime, reqwest::Client, String),
    Through(Server),
}

fn callers(project: &Project) -> [Caller; 4] {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let client = model::http_client_builder().no_proxy().build().unwrap();
    let [own, deepseek, glm_mcp] =
        Contender::ALL.map(|contender| Caller::Through(contender.start(project)));
    [
        Caller::Direct(
            runtime,
            client,
            format!("{}/chat/completions", project.mock.url),
        ),
        own,
        deepseek,
        glm_mcp,
    ]
}

impl Caller {
    fn ask(&mut self, count: usize) {
        match self {
            Self::Through(server) => server.ask(count),
            Self::Direct(runtime, client, url) => {
                let question = json!({
                    "model": "glm-5",
                    "messages": [{"role": "user", "content": "Say hello"}],
                });
                let ask = || async {
                    client
                        .post(&*url)
                        .json(&question)
                        .send()
                        .await?
                        .text()
                        .await
                };
                let answers = runtime.block_on(join_all(std::iter::repeat_with(ask).take(count)));
                for answer in answers {
                    assert_contains(answer.unwrap(), ANSWER);
                }
            }
        }
    }
}
