//! What z.ai and its like send when things go wrong, and what the lead is told.

use crate::support::*;

fn ask(client: &Client) -> Outcome {
    client.call("glm_generate", json!({"prompt": "Say hello"}))
}

fn only_thinking() -> Reply {
    message(json!({"reasoning_content": "on and on"}), "length")
}

#[test]
fn transient_faults_are_retried_and_their_partial_text_is_dropped() {
    let project = Project::new();
    let client = project.serve();
    let error_frame = raw("data: {\"error\":{\"code\":\"1305\",\"message\":\"overloaded\"}}\n\n");
    for (fault, code) in [
        (fail(500, "1234"), "SERVER_ERROR"),
        (fail(429, "1302"), "RATE_LIMITED"),
        (
            http_reply(502, "text/html", [raw("<h1>Bad Gateway</h1>")]),
            "SERVER_ERROR",
        ),
        (stream([chunk("Hel"), error_frame, done()]), "RATE_LIMITED"),
        (stream([chunk("Hel"), Piece::Cut]), "SERVER_ERROR"),
        (stream([chunk("Hel"), done()]), "SERVER_ERROR"),
        (
            stream([chunk("Hel"), finish("network_error"), done()]),
            "SERVER_ERROR",
        ),
        (
            stream([chunk("Hel"), raw("data: {\"choi\n\n"), finish("stop")]),
            "SERVER_ERROR",
        ),
    ] {
        project
            .mock
            .play([fault.clone(), fault.clone(), say("Hello")]);
        assert_eq!(ask(&client).answer(), "Hello");
        project.mock.play([fault]);
        assert_contains(ask(&client).fails(code), "after 3 tries");
        assert_eq!(project.mock.count(), 3);
    }
}

#[test]
fn permanent_faults_cost_one_request_and_name_their_fix() {
    let project = Project::new();
    let client = project.serve();
    let reset = fail_saying(429, "1308", "Your limit will reset at 2027-01-05 02:00:00");
    let wrong_path = json_reply(
        200,
        json!({"code": 500, "msg": "404 NOT_FOUND", "success": false}),
    );
    let overflow =
        json!({"error": {"code": 400, "type": "exceed_context_size_error", "message": "too long"}});
    for (fault, code, fix) in [
        (fail(429, "1113"), "INSUFFICIENT_BALANCE", "--free"),
        (
            json_reply(429, json!({"code": 1113, "message": "no balance"})),
            "INSUFFICIENT_BALANCE",
            "--free",
        ),
        (reset.clone(), "QUOTA_EXHAUSTED", "2027-01-05 02:00:00"),
        (reset, "QUOTA_EXHAUSTED", "UTC+8"),
        (fail(401, "1000"), "AUTH_FAILED", "ZAI_API_KEY"),
        (fail(400, "1211"), "UNSUPPORTED_MODEL", "GLM_MODEL"),
        (fail(400, "1261"), "CONTEXT_TOO_LONG", "fewer"),
        (json_reply(400, overflow), "CONTEXT_TOO_LONG", "fewer"),
        (
            message(json!({}), "model_context_window_exceeded"),
            "CONTEXT_TOO_LONG",
            "fewer",
        ),
        (
            message(json!({"content": "Some"}), "sensitive"),
            "CONTENT_FILTERED",
            "Rephrase",
        ),
        (wrong_path, "SERVER_ERROR", "GLM_BASE_URL"),
    ] {
        project.mock.play([fault]);
        assert_contains(
            client.call("glm_backend", json!({"task": "x"})).fails(code),
            fix,
        );
        assert_eq!(project.mock.count(), 1, "{code}");
    }
}

#[test]
fn thinking_that_used_the_budget_is_turned_off_or_reported() {
    let project = Project::new();
    let client = project.serve();
    project.mock.play([only_thinking(), say("Hello")]);
    let result = ask(&client);
    assert_eq!(result.answer(), "Hello");
    assert_eq!(
        project.mock.requests()[1].body["thinking"]["type"],
        "disabled"
    );

    project.mock.play([only_thinking(), fail(400, "1210")]);
    assert_contains(ask(&client).fails("EMPTY_REPLY"), "thinking");
    assert_eq!(project.mock.count(), 2);

    project.mock.play([only_thinking(), say("Hello")]);
    client
        .call("glm_generate", json!({"prompt": "x", "model": "glm-5.3"}))
        .answer();
    let retry = &project.mock.requests()[1].body;
    assert_eq!(retry["reasoning_effort"], "low");
    assert_eq!(retry["thinking"], Value::Null);
}

#[test]
fn a_reply_without_text_is_asked_for_again_twice_and_its_tokens_count() {
    let project = Project::new();
    let client = project.serve();
    let thought = message(json!({"reasoning_content": "hm"}), "stop");
    for empty in [thought, say("<think>hm</think>"), say(" \n")] {
        project.mock.play([empty.clone(), say("Hello")]);
        let outcome = ask(&client);
        assert_eq!(outcome.answer(), "Hello");
        assert_contains(&outcome.items[1], "2000 in, 200 out");
        project.mock.play([empty]);
        ask(&client).fails("EMPTY_REPLY");
        assert_eq!(project.mock.count(), 3);
    }
}

#[test]
fn a_cut_off_answer_carries_a_warning() {
    let project = Project::new();
    project
        .mock
        .play([message(json!({"content": "def half("}), "length")]);
    let client = project.serve();
    for result in [
        ask(&client),
        client.call("glm_backend", json!({"task": "x"})),
    ] {
        assert_eq!(result.answer(), "def half(");
        assert_contains(&result.items[1], "max_tokens");
    }
}

#[test]
fn leaked_thinking_is_removed_but_a_tag_in_code_stays() {
    let project = Project::new();
    let client = project.serve();
    let code = "```python\nEND = '</think>'\n```";
    let prose = "The tag </think> ends the reasoning.";
    for (content, answer) in [
        (prose, prose),
        ("adding up</think>12", "12"),
        ("<think>hm</think>\n12", "12"),
        (code, code),
    ] {
        project.mock.play([say(content)]);
        assert_eq!(ask(&client).answer(), answer);
    }
}

#[test]
fn a_tool_call_written_as_text_is_not_an_answer() {
    let project = Project::new();
    let written =
        "<tool_call>read_file<arg_key>path</arg_key><arg_value>a.py</arg_value></tool_call>";
    project.mock.play([say(written), say("The real answer")]);
    let client = project.serve();
    let outcome = client.call("glm_backend", json!({"task": "Explain a.py"}));
    assert_eq!(outcome.answer(), "The real answer");
    project.mock.play([say(written)]);
    assert_contains(ask(&client).fails("EMPTY_REPLY"), "`files`");
    let outcome = client.call("glm_generate", json!({"prompt": "Show a <tool_call>"}));
    assert_eq!(outcome.answer(), written);
}

#[test]
fn silence_times_out_before_a_reply_and_within_one() {
    with_enough_time("both requests arriving", |seconds| {
        let mut project = Project::new();
        project.configure("retries = 1");
        let client = project.set("GLM_TIMEOUT", seconds.to_string()).serve();
        project.mock.play([
            stall(),
            stream([chunk("Hel"), Piece::Wait(Gate::default())]),
        ]);
        assert_contains(ask(&client).fails("TIMEOUT"), "GLM_TIMEOUT");
        if project.mock.count() < 2 {
            return None;
        }
        assert_eq!(project.mock.count(), 2);
        Some(())
    });
}

/// A stream of `count` letters, ten a second.
fn steady_stream(count: usize) -> Reply {
    let mut pieces = Vec::new();
    for _ in 0..count {
        pieces.extend([chunk("a"), pause(0.1)]);
    }
    pieces.extend([finish("stop"), done()]);
    stream(pieces)
}

#[test]
fn a_steady_stream_may_outlast_the_limit_on_silence() {
    with_enough_time("a stream without a long gap", |seconds| {
        let mut project = Project::new();
        project.configure("retries = 0");
        let client = project.set("GLM_TIMEOUT", seconds.to_string()).serve();
        // The stream is longer than each limit, so a limit on its whole length fails every attempt.
        let count = 15 * seconds as usize;
        project.mock.play([steady_stream(count)]);
        let result = ask(&client);
        if result.is_error {
            result.fails("TIMEOUT");
            return None;
        }
        assert_eq!(result.answer(), "a".repeat(count));
        assert_eq!(project.mock.count(), 1);
        Some(())
    });
}

#[test]
fn the_deadline_ends_a_steady_stream() {
    let project = Project::new();
    project.configure("retries = 1\ndeadline = 0.5");
    project
        .mock
        .play([steady_stream(10 * WAIT_SECONDS as usize)]);
    assert_contains(ask(&project.serve()).fails("TIMEOUT"), "deadline");
}

#[test]
fn a_stream_may_be_split_anywhere_and_framed_in_any_legal_way() {
    let project = Project::new();
    let client = project.serve();
    let frames = [
        r#": keep-alive"#,
        r#"data:{"choices":[{"delta":{"content":"안녕"},"finish_reason":null}]}"#,
        r#"data: {"choices":[{"delta":{"content":null},"finish_reason":"stop"}]}"#,
        r#"data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}"#,
    ];
    for gap in ["\n\n", "\r\n\r\n"] {
        let mut pieces = Vec::new();
        for byte in frames.join(gap).bytes() {
            pieces.extend([raw([byte]), pause(0.0001)]);
        }
        project.mock.play([stream(pieces)]);
        assert_eq!(ask(&client).answer(), "안녕");
        assert_eq!(project.mock.count(), 1);
    }
    project.mock.play([json_reply(
        200,
        json!({"choices": [{"message": {"content": "whole"}, "finish_reason": "stop"}]}),
    )]);
    assert_eq!(ask(&client).answer(), "whole");
}

#[test]
fn the_base_url_is_used_as_given() {
    let mut project = Project::new();
    for ending in [
        "",
        "/",
        "/chat/completions",
        "/chat/completions?api-version=1",
    ] {
        project.mock.play([say("ok")]);
        let url = format!("{}/api/coding/paas/v4{ending}", project.mock.origin);
        ask(&project.set("GLM_BASE_URL", url).serve()).answer();
        assert_eq!(
            project.mock.only_request().path,
            "/api/coding/paas/v4/chat/completions"
        );
    }
}

#[test]
fn the_key_follows_no_redirect_and_is_never_repeated() {
    let project = Project::new();
    let elsewhere = Mock::start();
    let client = project.serve();
    project
        .mock
        .play([json_reply(307, json!({})).header("location", &elsewhere.url)]);
    ask(&client).fails("SERVER_ERROR");
    assert_eq!(elsewhere.count(), 0);

    // The long message is shortened in the middle of the key.
    for before in [String::new(), "x".repeat(480)] {
        project.mock.play([fail_saying(
            401,
            "1000",
            &format!("{before} {KEY} is wrong"),
        )]);
        assert_lacks(ask(&client).fails("AUTH_FAILED"), &KEY[..12]);
    }
    project.mock.play([say(format!("Your key is {KEY}"))]);
    assert_lacks(ask(&client).text() + &project.log(), KEY);
    let mut grep = project.program("grep");
    grep.args(["-rlF", KEY]).arg(&project.user);
    assert_eq!(Run::of(&mut grep, "").exits(1).stdout, "");
}

#[test]
fn a_reply_without_usage_has_no_known_cost() {
    let project = Project::new();
    project.mock.play([say("ok").usage(Value::Null)]);
    assert_contains(
        project.cli(&["run", "backend", "x"]).success().stderr,
        "cost unknown",
    );
}
