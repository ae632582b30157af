//! Each server gets its own fields, and the conversation back as it needs it.

use super::*;
use crate::support::calc::*;

/// Runs a job that begins with `first`, then a follow-up in a new worker, and gives what that sent.
fn follow_up_after(dialect: &str, first: Reply) -> Request {
    let (calc, other) = calc_with_other("[delegate]\nexam = false", dialect);
    other.work([first, fix()]);
    let job = calc.delegate([], json!({"model": "m@other"})).json();
    assert_eq!(job["verdict"], "passed");
    let in_the_job = own_turns(&other.requests()[1]).remove(0);
    other.work([]);
    calc.delegate([], json!({"task": "More", "continue_job": job["job_id"]}));
    let request = other.requests().remove(0);
    assert_eq!(own_turns(&request)[0], in_the_job);
    assert_lacks(request.body.to_string(), "\\u001e");
    request
}

#[test]
fn each_dialect_gets_its_own_fields() {
    let mut project = Project::new();
    let other = Mock::start();
    let thinks = |effort: &str| json!({"reasoning_effort": effort});
    let disabled = json!({"thinking": {"type": "disabled"}});
    let template = json!({"chat_template_kwargs": {"enable_thinking": false}});
    for (dialect, model, effort, mut expected) in [
        ("openai", "gpt-5.2", "max", thinks("high")),
        ("groq", "openai/gpt-oss-120b", "none", thinks("low")),
        ("gemini", "gemini-3-pro", "none", thinks("low")),
        ("deepseek", "m", "none", disabled),
        ("vllm", "m", "none", template),
        ("ollama", "m", "none", thinks("none")),
        ("mistral", "m", "high", thinks("high")),
        ("openrouter", "z-ai/glm-5.3", "none", thinks("low")),
        ("zai", "glm-5.3-flashx", "none", thinks("low")),
        ("zai", "glm-5.5", "medium", thinks("high")),
        ("zai", "glm-4.7", "high", json!({})),
    ] {
        match dialect {
            "openai" | "groq" => expected["max_completion_tokens"] = json!(4096),
            _ => expected["max_tokens"] = json!(4096),
        }
        if !["zai", "mistral"].contains(&dialect) {
            expected["stream_options"] = json!({"include_usage": true});
        }
        let table = other_provider(&mut project, &other, dialect);
        project.configure(table);
        other.play([say("ok")]);
        let arguments = json!({"prompt": "x", "model": format!("{model}@other"), "effort": effort});
        project
            .cli(&["call", "glm_generate", &arguments.to_string()])
            .success();
        let mut body = other.only_request().body;
        let usual = ["model", "messages", "stream"];
        body.as_object_mut()
            .unwrap()
            .retain(|name, _| !usual.contains(&name.as_str()));
        assert_eq!(body, expected, "{dialect} {model}");
    }
}

#[test]
fn newer_gpts_get_tools_without_thinking_and_glm_on_mistral_gets_a_limit() {
    for (dialect, model, field, value) in [
        ("openai", "gpt-5.6-mini", "reasoning_effort", json!("none")),
        ("mistral", "zai-glm-5-2", "max_tokens", json!(32_768)),
    ] {
        let (calc, other) = calc_with_other("", dialect);
        other.play([fail(402, "none")]);
        calc.delegate(
            [],
            json!({"model": format!("{model}@other"), "effort": "high"}),
        );
        assert_eq!(other.requests()[0].body[field], value);
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn signatures_go_back_in_the_job_and_in_its_follow_up() {
    let signed = json!({"google": {"thought_signature": "SIGNED"}});
    let request = follow_up_after(
        "gemini",
        listing(json!({}), json!({"extra_content": signed})),
    );
    let turns = own_turns(&request);
    assert_eq!(turns[0]["tool_calls"][0]["extra_content"], signed);
    assert_contains(turns[1].to_string(), "skip_thought_signature_validator");

    let details = json!([{"type": "reasoning.encrypted", "data": "SEALED", "index": 0}]);
    let fields = json!({"reasoning": "hm", "reasoning_details": details});
    let turns = own_turns(&follow_up_after("openrouter", listing(fields, json!({}))));
    assert_eq!(
        (&turns[0]["reasoning_details"], &turns[0]["reasoning"]),
        (&details, &json!("hm"))
    );
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn reasoning_goes_back_as_each_server_takes_it() {
    let thinking = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]);
    let short = json!({"reasoning": "hm"});
    for (dialect, fields, field, sent, has_long_name) in [
        ("compatible", &short, "reasoning", json!("hm"), false),
        ("groq", &short, "reasoning", Value::Null, false),
        (
            "mistral",
            &json!({"content": thinking}),
            "content",
            thinking.clone(),
            false,
        ),
        ("deepseek", &json!({}), "reasoning_content", json!(""), true),
        (
            "compatible",
            &json!({"reasoning_content": "hm"}),
            "reasoning_content",
            json!("hm"),
            true,
        ),
    ] {
        let turns = own_turns(&follow_up_after(
            dialect,
            listing(fields.clone(), json!({})),
        ));
        assert_eq!(turns[0][field], sent, "{dialect}");
        for turn in turns {
            assert_eq!(
                turn["reasoning_content"].is_string(),
                has_long_name,
                "{dialect}"
            );
        }
    }
}

#[test]
fn a_signature_outlasts_a_resume_and_goes_to_no_other_server() {
    let (calc, other) = calc_with_other("fallback = ['m@other']", "mistral");
    let signed = json!({"extra_content": {"google": {"thought_signature": "SIGNED"}}});
    let first = listing(json!({"reasoning_content": "hm"}), signed);
    other.play([fail(402, "none")]);
    calc.delegate([first, fail(429, "1113")], json!({"model": "glm-5"}));
    let request = other.only_request();
    let sent = request.body.to_string();
    for foreign in ["SIGNED", "reasoning_content", "call_one"] {
        assert_lacks(&sent, foreign);
    }
    let id = &own_turns(&request)[0]["tool_calls"][0]["id"];
    assert_eq!(id.as_str().unwrap().len(), 9);
    assert_eq!(&request.messages().last().unwrap()["tool_call_id"], id);

    calc.project.mock.work([]);
    calc.client.job("resume", &json!("task-1"));
    calc.client.job("wait", &json!("task-1"));
    let turn = own_turns(&calc.project.mock.requests()[0]).remove(0);
    assert_contains(turn.to_string(), "SIGNED");
    assert_eq!(turn["reasoning_content"], "hm");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_gateway_that_refuses_a_field_is_asked_again_as_it_says_and_only_once() {
    let (calc, other) = calc_with_other("[delegate]\nexam = false", "compatible");
    let mut work = vec![
        fix(),
        listing(json!({"reasoning_content": "hm"}), json!({})),
    ];
    other.script(move |request| {
        let has = |field: &str| request.body.to_string().contains(&format!("\"{field}\":"));
        let refusal = if has("max_tokens") {
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        } else if has("reasoning_effort") {
            "Unrecognized request argument supplied: reasoning_effort"
        } else if has("reasoning_content") {
            "property 'reasoning_content' is unsupported"
        } else if request.offers_tools() {
            return work.pop().unwrap_or_else(|| say("Done."));
        } else {
            return say("APPROVED");
        };
        fail_saying(400, "invalid_request_error", refusal)
    });
    let receipt = calc
        .delegate([], json!({"model": "glm-5@other", "effort": "high"}))
        .json();
    assert_eq!(receipt["verdict"], "passed");
    let answered = receipt["usage"]["prompt_tokens"].as_u64().unwrap() / 1000;
    assert_eq!(other.count() as u64, answered + 3);

    let mut work = vec![fix()];
    other.script(move |request| {
        if own_turns(request)
            .iter()
            .any(|turn| turn["reasoning_content"].is_null())
        {
            return fail_saying(
                400,
                "invalid",
                "The `reasoning_content` must be passed back",
            );
        }
        work.pop().unwrap_or_else(|| say("APPROVED"))
    });
    let receipt = calc.delegate([], json!({"model": "m@other"})).json();
    assert_eq!(
        (&receipt["status"], &receipt["verdict"]),
        (&json!("done"), &json!("passed"))
    );
}

#[test]
fn errors_without_json_are_understood() {
    let (calc, other) = calc_with_other("", "cerebras");
    for body in ["", "The request exceeds the available context size"] {
        other.play([http_reply(400, "text/plain", [raw(body)])]);
        ask(&calc.client, "m@other").fails("CONTEXT_TOO_LONG");
    }
}

#[test]
fn a_prompt_that_the_server_cut_short_gets_a_warning() {
    let (calc, other) = calc_with_other("", "ollama");
    let prompt = "total = add(total, price)\n".repeat(3000);
    for (tokens, is_cut) in [(4096, true), (21_000, false)] {
        other.play([say("ok").usage(json!({"prompt_tokens": tokens, "completion_tokens": 1}))]);
        let arguments = json!({"prompt": prompt, "model": "m@other"});
        let outcome = calc.client.call("glm_generate", arguments);
        assert_eq!(outcome.items[1].contains("cut the prompt short"), is_cut);
    }
}

#[test]
fn a_model_that_has_no_tools_on_chat_completions_is_said_to_have_none() {
    for dialect in ["openai", "compatible"] {
        let (calc, other) = calc_with_other("", dialect);
        other.script(|request| {
            let refusal = match request.body["reasoning_effort"] == "none" {
                true => "'reasoning_effort' does not support 'none' with this model.",
                false => "Function tools with reasoning_effort are not supported. Use /v1/responses or set reasoning_effort to 'none'.",
            };
            fail_saying(400, "invalid_request_error", refusal)
        });
        let outcome = calc.delegate([], json!({"model": "gpt-6-astra@other"}));
        let error = outcome.json()["error"].to_string();
        assert_contains(&error, "UNSUPPORTED_MODEL");
        assert_contains(&error, "gpt-6-astra takes no tools on Chat Completions");
        assert_lacks(&error, "effort");
    }
}
