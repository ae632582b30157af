//! The tools that answer in text: what the model is sent, what comes back and what it costs.

use crate::support::*;

#[test]
fn generate_sends_its_defaults_or_its_arguments() {
    let project = Project::new();
    let client = project.serve();
    project.mock.play([say("안녕")]);
    assert_eq!(
        client
            .call("glm_generate", json!({"prompt": "hello"}))
            .answer(),
        "안녕"
    );
    let request = project.mock.only_request();
    assert_eq!(
        request.header("authorization").unwrap(),
        format!("Bearer {KEY}")
    );
    assert_eq!(
        (request.model(), &request.body["max_tokens"]),
        ("glm-4.7-flash", &json!(4096))
    );
    assert_eq!(
        request.messages(),
        [json!({"role": "user", "content": "hello"})]
    );

    let all = json!({"prompt": "p", "system_prompt": "s", "model": "glm-5.2", "max_tokens": 9, "effort": "high"});
    client.call("glm_generate", all).answer();
    let request = &project.mock.requests()[1];
    assert_eq!(
        (request.model(), &*request.text_of("system")),
        ("glm-5.2", "s")
    );
    assert_eq!(
        (
            &request.body["max_tokens"],
            &request.body["reasoning_effort"]
        ),
        (&json!(9), &json!("high"))
    );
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
    assert_eq!(
        (
            &zai.body["thinking"]["type"],
            zai.body.get("stream_options")
        ),
        (&json!("disabled"), None)
    );
    assert_eq!(
        (
            other.body.get("thinking"),
            &other.body["stream_options"]["include_usage"]
        ),
        (None, &json!(true))
    );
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
        assert_eq!(
            client
                .call(&format!("glm_{role}"), json!({"task": "로그인 만들기"}))
                .answer(),
            "answer"
        );
        let request = project.mock.only_request();
        assert_eq!((request.model(), request.offers_tools()), ("glm-5", false));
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
        assert_eq!(
            (result.answer(), project.mock.count()),
            (&*format!("step_{}", 2 * cycles), 1 + 2 * cycles)
        );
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
        assert_eq!((result.answer(), project.mock.count()), ("the draft", 2));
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
    let arguments = json!({"prompt": "[\"5\"]", "system_prompt": "false", "max_tokens": "5", "files": "[\"a.py\"]"});
    project.serve().call("glm_generate", arguments).answer();
    let request = project.mock.only_request();
    assert_eq!(
        (&request.body["max_tokens"], &*request.text_of("system")),
        (&json!(5), "false")
    );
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
fn calls_run_side_by_side() {
    let (project, gate) = (Project::new(), Gate::default());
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
    let (mut project, gate) = (Project::new(), Gate::default());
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
    assert_eq!(
        project
            .serve()
            .call("glm_job", json!({"action": "result", "job_id": id}))
            .answer(),
        "worth the wait"
    );
}

#[test]
fn a_call_whose_server_died_reads_as_interrupted() {
    let mut project = Project::new();
    project.mock.play([stall()]);
    let client = project.set("GLM_CREW_WAIT", "0").serve();
    let id = client.call("glm_generate", json!({"prompt": "x"})).json()["job_id"].clone();
    client.kill();
    assert_eq!(
        project
            .serve()
            .call("glm_job", json!({"action": "status", "job_id": id}))
            .json()["status"],
        "interrupted"
    );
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
    assert!(
        project
            .cli(&["run", "backend", "x"])
            .success()
            .stdout
            .trim()
            == whole.trim()
    );
}

#[test]
fn usage_is_priced_by_the_model_that_answered() {
    let project = Project::new();
    project.configure("[models.priced]\ninput_usd = 10\noutput_usd = 100");
    let client = project.serve();
    let cached = json!({"prompt_tokens": 10_000, "completion_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 4000}});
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
        assert_contains(
            &client
                .call("glm_backend", json!({"task": "x", "model": model}))
                .items[1],
            line,
        );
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
fn the_model_is_chosen_by_precedence() {
    let mut project = Project::new();
    let client = project.set("GLM_MODEL", "from-variable").serve();
    for (config, argument, expected) in [
        ("", None, "from-variable"),
        ("[roles.backend]\nmodel = 'from-role'", None, "from-role"),
        (
            "[roles.backend]\nmodel = 'from-role'",
            Some("from-argument"),
            "from-argument",
        ),
        ("only = 'only'", Some("from-argument"), "only"),
    ] {
        project.configure(config);
        project.mock.play([say("ok")]);
        client
            .call("glm_backend", json!({"task": "x", "model": argument}))
            .answer();
        assert_eq!(project.mock.only_request().model(), expected);
    }
}

#[test]
fn broken_settings_are_a_tool_error_until_they_are_mended() {
    let mut project = Project::new();
    project.configure("retrys = 1");
    let client = project.serve();
    assert!(client.tool_names().contains(&"glm_backend".into()));
    let refusal = client
        .call("glm_backend", json!({"task": "x"}))
        .fails("INVALID_CONFIG");
    assert_contains(
        refusal,
        "config.toml, line 3: unknown key `retrys`. Did you mean `retries`?",
    );
    project.write(
        project.home.join("config.toml"),
        "\u{feff}[model]\r\nretries = 1\r\n",
    );
    assert_eq!(
        client.call("glm_backend", json!({"task": "x"})).answer(),
        "ok"
    );

    for name in ["GLM_TIMEOUT", "GLM_BASE_URL"] {
        let refusal = project
            .set(name, "soon")
            .serve()
            .call("glm_generate", json!({"prompt": "x"}));
        assert_contains(refusal.fails("INVALID_CONFIG"), name);
    }
}

#[test]
fn without_a_key_the_tools_are_listed_and_a_call_names_the_fix() {
    let mut project = Project::new();
    // The mock under a spelling that does not count as loopback, and so needs a key.
    let url = project.mock.url.replace("127.0.0.1", "[::ffff:127.0.0.1]");
    let client = project
        .unset("ZAI_API_KEY")
        .set("GLM_BASE_URL", url)
        .serve();
    assert_eq!(client.tool_names().len(), 12);
    assert_contains(
        client
            .call("glm_backend", json!({"task": "x"}))
            .fails("NO_API_KEY"),
        "ZAI_API_KEY",
    );
    assert_eq!(project.mock.count(), 0);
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

#[test]
fn a_mistyped_tool_gets_the_nearest_and_an_ignored_argument_is_named() {
    let project = Project::new();
    let client = project.serve();
    assert_contains(
        client
            .call("glm_genrate", json!({"prompt": "x"}))
            .fails("ROLE_NOT_FOUND"),
        "mean `glm_generate`",
    );
    assert_contains(
        client
            .call("glm_backend", json!({"task": "x", "context": "y"}))
            .text(),
        "ignored: context",
    );
}

#[test]
fn common_slips_in_the_settings_are_explained() {
    let project = Project::new();
    for (slip, told) in [
        ("[models.glm-5.3]", "needs quotes"),
        ("api_key = 'abc'", "ZAI_API_KEY"),
        ("only =\u{a0}'glm-5'", "non-breaking space"),
        ("[budget]\njob_usd = '1.5'", "expected a number"),
    ] {
        project.configure(slip);
        assert_contains(project.cli(&["run", "backend", "x"]).exits(1).stderr, told);
    }
}

#[test]
fn a_folder_below_a_project_with_settings_says_that_they_do_not_apply() {
    let mut project = Project::new();
    project.write(".glm-crew/config.toml", "");
    let below = project.write("src/app.py", "").with_file_name("");
    let done = Run::of(
        project
            .unset("PROJECT_ROOT")
            .command(&["run", "backend", "x"])
            .current_dir(below),
        "",
    )
    .success();
    assert_contains(
        done.stderr,
        format!("jobs of {} do not apply", project.root.display()),
    );
}
