//! Settings that choose the model, and settings that are wrong.

use crate::support::*;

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
    assert_eq!(client.tool_names().len(), 15);
    let outcome = client.call("glm_backend", json!({"task": "x"}));
    assert_contains(outcome.fails("NO_API_KEY"), "ZAI_API_KEY");
    assert_eq!(project.mock.count(), 0);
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
    project.unset("PROJECT_ROOT");
    let mut command = project.command(&["run", "backend", "x"]);
    let done = Run::of(command.current_dir(below), "").success();
    assert_contains(
        done.stderr,
        format!("jobs of {} do not apply", project.root.display()),
    );
}

#[test]
fn a_trusted_project_lowers_a_budget_and_never_raises_one() {
    let project = Project::new();
    let run = || project.cli(&["run", "backend", "Say hello"]);
    project.write(".glm-crew/config.toml", "[budget]\njob_calls = 0\n");
    run().success();
    project.cli(&["trust"]).success();
    assert_contains(run().exits(1).stderr, "job_calls` in .glm-crew/config.toml");
    project.write(".glm-crew/config.toml", "[budget]\njob_seconds = 0.2\n");
    project.mock.play([stall()]);
    assert_contains(
        project.cli(&["ask", "What is here?"]).exits(1).text(),
        "job_seconds` in .glm-crew/config.toml",
    );

    // Its budget for the day is for its own jobs.
    let mut other = Project::new();
    other.set("GLM_CREW_HOME", &project.home);
    other.write(".glm-crew/config.toml", "[budget]\nday_usd = 0.0001\n");
    other.cli(&["trust"]).success();
    other.cli(&["run", "backend", "Say hello"]).success();
    assert_contains(
        other.cli(&["run", "backend", "Again"]).exits(1).stderr,
        "day_usd` in .glm-crew/config.toml",
    );

    project.configure("[budget]\njob_calls = 0");
    project.cli(&["trust"]).success();
    for calls in [0, 9] {
        project.write(
            ".glm-crew/config.toml",
            format!("[budget]\njob_calls = {calls}\n"),
        );
        let refusal = run().exits(1).stderr;
        assert!(refusal.trim_end().ends_with("job_calls`"), "{refusal}");
    }
    assert_contains(project.cli(&["doctor"]).text(), "may lower a budget");
}
