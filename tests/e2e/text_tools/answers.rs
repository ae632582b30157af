//! What comes back, when it comes and what it costs.

use crate::support::*;

#[test]
fn calls_run_side_by_side() {
    let project = Project::new();
    let gate = Gate::default();
    let held = gate.clone();
    project
        .mock
        .script(move |request| say(request.text_of("user")).after(&held));
    let client = project.serve();
    let calls: Vec<_> = (0..20)
        .map(|n| client.start("glm_backend", json!({"task": format!("<{n}>")})))
        .collect();
    eventually("all requests being open at once", || {
        project.mock.count() == 20
    });
    gate.open();
    for (n, call) in calls.into_iter().enumerate() {
        assert_contains(call.finish().answer(), format!("<{n}>"));
    }
}

#[test]
fn a_slow_call_gives_a_job_id_and_its_answer_is_announced_and_kept() {
    let mut project = Project::new();
    let gate = Gate::default();
    project.mock.play([say("worth the wait").after(&gate)]);
    let client = project.set("GLM_CREW_WAIT", "0.1").serve();
    let pending = client.call("glm_backend", json!({"task": "x"})).json();
    assert_eq!(pending["status"], "running");
    gate.open();
    let id = pending["job_id"].as_str().unwrap();
    eventually("the announcement", || {
        client
            .call("glm_roles", json!({}))
            .text()
            .contains(&format!("{id} done"))
    });
    client.kill();
    let outcome = project
        .serve()
        .call("glm_job", json!({"action": "result", "job_id": id}));
    assert_eq!(outcome.answer(), "worth the wait");
}

#[test]
fn a_long_answer_comes_in_pages_that_add_up() {
    let project = Project::new();
    let whole: String = (0..9000).map(|n| format!("{n} 번째 줄\n")).collect();
    project.mock.play([say(&whole)]);
    let client = project.serve();
    let mut result = client.call("glm_generate", json!({"prompt": "x"}));
    let mut joined = result.answer().to_owned();
    while let Some((_, offset)) = result.items[1].split_once("offset=") {
        assert!(result.text().len() < 40_000 && result.text().lines().count() < 2000);
        result = client.call(
            "glm_job",
            json!({"action": "result", "job_id": "task-1", "offset": offset}),
        );
        joined += result.answer();
    }
    assert!(joined == whole && result.answer() != whole);
    let printed = project.cli(&["run", "backend", "x"]).success().stdout;
    assert!(printed.trim() == whole.trim());
}

#[test]
fn usage_is_priced_by_the_model_that_answered() {
    let project = Project::new();
    project.configure("[models.priced]\ninput_usd = 10\noutput_usd = 100");
    let client = project.serve();
    let cached = json!({
        "prompt_tokens": 10_000,
        "completion_tokens": 1000,
        "prompt_tokens_details": {"cached_tokens": 4000},
    });
    for (model, reply, line) in [
        // 6,000 at $1.00, 4,000 at $0.20 and 1,000 at $3.20 a million.
        (
            "glm-5",
            say("a").usage(cached),
            "glm-5 · 10000 in, 1000 out · $0.0100",
        ),
        (
            "glm-5",
            say("b").answered_by("priced"),
            "priced · 1000 in, 100 out · $0.0200",
        ),
        (
            "unheard-of",
            say("c"),
            "unheard-of · 1000 in, 100 out · cost unknown",
        ),
    ] {
        project.mock.play([reply]);
        let outcome = client.call("glm_backend", json!({"task": "x", "model": model}));
        assert_contains(&outcome.items[1], line);
    }
    let usage = project.cli(&["usage", "--json"]).success().json();
    let rows = usage["usage"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["role"], row["model"], row["cost_usd"]]));
    let expected = json!([
        ["backend", "glm-5", 0.01],
        ["backend", "priced", 0.02],
        ["backend", "unheard-of", null]
    ]);
    assert_eq!(rows.collect::<Value>(), expected);
}

#[test]
fn the_command_line_prints_the_answer_alone_and_tells_failure_from_misuse() {
    let project = Project::new();
    for arguments in [
        ["run", "backend", "Write it"],
        ["call", "glm_generate", r#"{"prompt": "x"}"#],
    ] {
        assert_eq!(project.cli(&arguments).success().stdout, "ok\n");
    }
    project.mock.play([fail(429, "1113")]);
    let failed = project.cli(&["run", "backend", "Write it"]).exits(1);
    assert_eq!(failed.stdout, "");
    assert_contains(failed.stderr, "INSUFFICIENT_BALANCE");
    project.cli(&["run", "backend"]).exits(2);
}
