//! What the model is sent for a call's arguments.

use crate::support::*;

#[test]
fn generate_sends_its_defaults_or_its_arguments() {
    let project = Project::new();
    let client = project.serve();
    project.mock.play([say("안녕")]);
    let outcome = client.call("glm_generate", json!({"prompt": "hello"}));
    assert_eq!(outcome.answer(), "안녕");
    let request = project.mock.only_request();
    assert_eq!(
        request.header("authorization").unwrap(),
        format!("Bearer {KEY}")
    );
    assert_eq!(request.model(), "glm-4.7-flash");
    assert_eq!(request.body["max_tokens"], 4096);
    assert_eq!(
        request.messages(),
        [json!({"role": "user", "content": "hello"})]
    );

    let all = json!({
        "prompt": "p",
        "system_prompt": "s",
        "model": "glm-5.2",
        "max_tokens": 9,
        "effort": "high",
    });
    client.call("glm_generate", all).answer();
    let request = &project.mock.requests()[1];
    assert_eq!(request.model(), "glm-5.2");
    assert_eq!(request.text_of("system"), "s");
    assert_eq!(request.body["max_tokens"], 9);
    assert_eq!(request.body["reasoning_effort"], "high");
}

#[test]
fn only_zai_is_sent_its_own_fields() {
    let mut project = Project::new();
    let elsewhere = format!("{}/v1", project.mock.origin);
    let arguments = json!({"prompt": "x", "effort": "none"});
    project
        .serve()
        .call("glm_generate", arguments.clone())
        .answer();
    project
        .set("GLM_BASE_URL", elsewhere)
        .unset("ZAI_API_KEY")
        .serve()
        .call("glm_generate", arguments)
        .answer();
    let [zai, other] = project.mock.requests().try_into().unwrap();
    assert_eq!(zai.body["thinking"]["type"], "disabled");
    assert_eq!(zai.body.get("stream_options"), None);
    assert_eq!(other.body.get("thinking"), None);
    assert_eq!(other.body["stream_options"]["include_usage"], true);
    assert_eq!(other.header("authorization"), None);
}

#[test]
fn each_role_is_briefed_for_its_field_and_with_the_users_standards() {
    let project = Project::new();
    project.configure("[roles.backend]\nstandards = 'Use SQLAlchemy 2.'");
    let client = project.serve();
    for (role, field) in [
        ("backend", "fastapi"),
        ("frontend", "typescript"),
        ("uxui", "accessib"),
        ("tester", "pytest"),
    ] {
        project.mock.play([say("answer")]);
        let outcome = client.call(&format!("glm_{role}"), json!({"task": "로그인 만들기"}));
        assert_eq!(outcome.answer(), "answer");
        let request = project.mock.only_request();
        assert_eq!(request.model(), "glm-5");
        assert!(!request.offers_tools());
        assert_contains(request.text_of("system").to_lowercase(), field);
        assert_contains(request.text_of("user"), "로그인 만들기");
        assert_eq!(
            request.text().contains("Use SQLAlchemy 2."),
            role == "backend"
        );
    }
}

#[test]
fn each_review_cycle_is_a_critique_in_a_fresh_context_and_a_revision() {
    let project = Project::new();
    let client = project.serve();
    for cycles in 0..=3 {
        project
            .mock
            .play((0..9).map(|step| say(format!("step_{step}"))));
        let result = client.call(
            "glm_code",
            json!({"task": "Write it", "review_cycles": cycles}),
        );
        assert_eq!(result.answer(), format!("step_{}", 2 * cycles));
        assert_eq!(project.mock.count(), 1 + 2 * cycles);
    }
    let requests = project.mock.requests();
    assert_contains(requests[1].text_of("user"), "step_0");
    assert_eq!(requests[1].text_of("assistant"), "");
    assert_contains(requests[2].text(), "step_1");
    assert_lacks(requests[3].text(), "step_0");
}

#[test]
fn approval_ends_the_cycles_and_a_failed_review_keeps_the_draft() {
    let project = Project::new();
    let client = project.serve();
    for (review, warns) in [(say("APPROVED"), false), (fail(429, "1113"), true)] {
        project.mock.play([say("the draft"), review]);
        let result = client.call("glm_code", json!({"task": "Write it", "review_cycles": 3}));
        assert_eq!(result.answer(), "the draft");
        assert_eq!(project.mock.count(), 2);
        assert_eq!(result.items[1].contains("warning"), warns, "{result:?}");
    }
}

#[test]
fn bad_arguments_are_named_and_cost_nothing() {
    let project = Project::new();
    let client = project.serve();
    for (arguments, named) in [
        (json!({}), "task"),
        (json!({"task": " "}), "task"),
        (json!({"task": "x".repeat(5 << 20)}), "limit"),
        (json!({"task": "x", "review_cycles": 4}), "0 to 3"),
        (json!({"task": "x", "review_cycles": -1}), "0 to 3"),
        (
            json!({"task": "x", "review_cycles": "many"}),
            "review_cycles",
        ),
        (
            json!({"task": "x", "review_cycle": 2}),
            "Did you mean `review_cycles`",
        ),
        (json!({"task": "x", "effort": "extreme"}), "effort"),
    ] {
        assert_contains(
            client.call("glm_code", arguments).fails("INVALID_ARGUMENT"),
            named,
        );
    }
    let unknown = client.call("glm_code", json!({"task": "x", "role": "backedn"}));
    assert_contains(unknown.fails("ROLE_NOT_FOUND"), "Did you mean `backend`");
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn arguments_sent_as_strings_are_converted_and_text_is_left_alone() {
    let project = Project::new();
    project.write("a.py", "in_the_file = 1\n");
    let arguments = json!({
        "prompt": "[\"5\"]",
        "system_prompt": "false",
        "max_tokens": "5",
        "files": "[\"a.py\"]",
    });
    project.serve().call("glm_generate", arguments).answer();
    let request = project.mock.only_request();
    assert_eq!(request.body["max_tokens"], 5);
    assert_eq!(request.text_of("system"), "false");
    assert_contains(request.text(), "in_the_file");
    assert!(request.text().ends_with("[\"5\"]"));
}

#[test]
fn files_go_by_reference_but_never_secrets_or_more_than_fits() {
    let project = Project::new();
    project.write("src/a.py", "first = 1\nsecond = 2\n");
    project.write("lib/b.py", "third = 3\n");
    project.write("lib/.env", "TOKEN=hush\n");
    project.write("../beside.txt", "hush\n");
    project.write("big.txt", "a line of text\n".repeat(60_000));
    let client = project.serve();
    client
        .call(
            "glm_backend",
            json!({"task": "Explain", "files": ["src/a.py:2-2", "lib/*"]}),
        )
        .answer();
    let sent = project.mock.only_request().text_of("user");
    assert_eq!(
        ["first", "second", "third", "hush"].map(|word| sent.contains(word)),
        [false, true, true, false]
    );

    for path in ["lib/.env", "../beside.txt", "missing.py", "big.txt"] {
        let refusal = client.call("glm_backend", json!({"task": "Explain", "files": [path]}));
        assert!(refusal.is_error, "{path}");
        assert_contains(refusal.text(), path);
    }
    assert_eq!(project.mock.count(), 1);
}

#[test]
fn a_mistyped_tool_gets_the_nearest_and_an_ignored_argument_is_named() {
    let project = Project::new();
    let client = project.serve();
    let outcome = client.call("glm_genrate", json!({"prompt": "x"}));
    assert_contains(outcome.fails("ROLE_NOT_FOUND"), "mean `glm_generate`");
    let outcome = client.call("glm_backend", json!({"task": "x", "context": "y"}));
    assert_contains(outcome.text(), "ignored: context");
}
