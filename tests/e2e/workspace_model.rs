//! The workspace tools that go to the model's endpoint.

use crate::support::*;

#[test]
fn cmd_and_bypass_answer_and_count_for_the_process() {
    let project = workspace_project();
    let server = Client::connect(
        project.command(&["serve", "--preset", "antigravity"]),
        Era::Legacy,
    );
    project.mock.play([say("answer")]);
    assert_eq!(
        server.data("bypass", json!({"prompt": "raw"})),
        json!({"response": "answer"})
    );
    let data = server.data(
        "cmd",
        json!({"task_description": "task", "context": "the context", "working_dir": "src/x"}),
    );
    let tokens = json!({"total": 2200, "prompt": 2000, "completion": 200});
    assert_eq!(
        data,
        json!({"content": "answer", "call_count": 2, "model": "glm-4-plus", "tokens": tokens})
    );
    let requests = project.mock.requests();
    assert_eq!(
        requests[0].messages(),
        [json!({"role": "user", "content": "raw"})]
    );
    assert_eq!(requests[1].text_of("user"), "task");
    for part in ["the context", "src/x"] {
        assert_contains(requests[1].text_of("system"), part);
    }
    server.refusal("cmd", json!({"task_description": " "}), "INVALID_PARAMS");
}

#[test]
fn only_transient_faults_are_retried() {
    let project = workspace_project();
    let server = project.serve();
    project.mock.play([fail(401, "1000")]);
    assert_contains(
        server.refusal("bypass", json!({"prompt": "x"}), "API_ERROR"),
        "AUTH_FAILED",
    );
    assert_eq!(project.mock.count(), 1);
    project
        .mock
        .play([fail(500, "1234"), say("a".repeat(50_000))]);
    let long = server.envelope("bypass", json!({"prompt": "x"}));
    assert_eq!(long["data"]["truncated"], true);
    assert_contains(long["message"].to_string(), "glm_job");
}

#[test]
fn an_image_goes_to_the_vision_model_from_the_root() {
    let mut project = workspace_project();
    project.write("shots/a.jpg", b"\x89PNG\r\n");
    project.write("a.txt", "text");
    let server = project.set("GLM_MODEL", "text-only").serve_from_elsewhere();
    let data = server.data("image_analyze", json!({"image_path": "shots/a.jpg"}));
    assert_eq!(data, json!({"analysis": "ok", "model": "glm-5.3-flash"}));
    server.refusal(
        "image_analyze",
        json!({"image_path": "a.txt"}),
        "INVALID_PARAMS",
    );
    server.refusal(
        "image_analyze",
        json!({"image_path": "none.png"}),
        "FILE_NOT_FOUND",
    );
    let sent = project.mock.only_request().text();
    assert_contains(&sent, "data:image/png;base64,iVBORw0K");
    assert_contains(&sent, "Describe this image");
}

#[test]
fn a_web_search_uses_the_endpoint_and_trims_its_results() {
    let project = workspace_project();
    let server = project.serve();
    project.mock.play([search_results([
        ("One", "https://example.com/1", "first"),
        ("Two", "https://example.com/2", ""),
    ])]);
    let found = server.data("web_search", json!({"query": "q", "max_results": 1}));
    assert_eq!(
        found,
        json!({
            "query": "q",
            "results": [{"title": "One", "href": "https://example.com/1", "body": "first"}],
        })
    );
    let request = project.mock.only_request();
    assert_eq!(request.path.as_str(), "/api/paas/v4/web_search");
    assert_eq!(request.body["search_query"], "q");
    project.mock.play([fail(429, "1113")]);
    assert_contains(
        server.refusal("web_search", json!({"query": "q"}), "API_ERROR"),
        "INSUFFICIENT_BALANCE",
    );
}
