//! When a job climbs, what the next rung is given, and what the caller sees of it.

use super::scene::*;
use crate::support::calc::{self, changed, edit, fix, write};
use crate::support::*;

#[test]
fn the_cheap_model_works_alone_while_it_succeeds() {
    let scene = Scene::new();
    scene.project.configure("");
    scene.moves(fix(), say("Done."));
    let receipt = scene
        .delegate(json!({"apply": true, "require": "fair"}))
        .json();
    assert_eq!(receipt["usage"]["model"], CHEAP);
    assert_eq!(receipt["applied"], true, "{receipt}");
    assert_eq!(scene.project.read("calc.py"), calc::fixed());
    assert_eq!(scene.openings().len(), 2, "one attempt and its exam");
    for request in scene.project.mock.requests() {
        let is_exam = request.offers("note_requirement");
        assert_eq!(request.model() == CHEAP, !is_exam);
        assert!(is_exam || request.body["reasoning_effort"] == "high");
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_job_that_has_climbed_is_one_job_to_its_caller() {
    let scene = Scene::new();
    let Scene { project, client } = &scene;
    scene.configure(
        "[notify]\ncommand = ['sh', '-c', 'echo {task_id} >>../told']\non = ['delegate']",
    );
    scene.moves(write("junk.py", "x = 1\n"), fix());
    let id = scene.delegate(json!({"wait_seconds": 0})).json()["job_id"].take();
    let inbox = client.call("glm_inbox", json!({"wait_seconds": WAIT_SECONDS}));
    assert_eq!(inbox.json()["events"].as_array().unwrap().len(), 1);

    let receipt = client.job("wait", &id).json();
    assert_eq!(changed(&receipt), ["calc.py"]);
    assert_eq!(receipt["usage"]["model"], DEAR);
    let tokens = 1000 * project.mock.count();
    assert_eq!(receipt["usage"]["prompt_tokens"], tokens);
    assert_eq!(
        scene.attempts(&id),
        ["done failed weak", "done passed fair kept"]
    );
    let shown = scene.shown(&id);
    let cost = |index: usize| shown["attempts"][index]["cost_usd"].as_f64().unwrap();
    let total = receipt["usage"]["cost_usd"].as_f64().unwrap();
    assert!(cost(0) > 0.0 && (cost(0) + cost(1) - total).abs() < 1e-5);
    let sql = "SELECT sum(prompt_tokens) FROM usage";
    let counted: i64 = project
        .store()
        .query_row(sql, [], |row| row.get(0))
        .unwrap();
    assert_eq!(counted as usize, tokens);
    let listed = client.call("glm_job", json!({"action": "list"})).json();
    assert_eq!(listed["jobs"].as_array().unwrap().len(), 1);

    let show = |more: &[&str]| project.cli(&[&["job", "show", "task-1"], more].concat());
    assert_contains(show(&[]).success().stdout, "+a + b");
    assert_contains(show(&[]).success().stdout, CHEAP);
    assert_contains(show(&["--attempt", "1"]).success().stdout, "junk.py");
    assert_contains(show(&["--attempt", "3"]).stderr, "Its last is 2");
    assert_contains(client.job("diff", &id).text(), "+    return a + b");
    assert_contains(client.job("doubts", &id).text(), "fair · fixed 1");
    let applied = client.call("glm_apply", json!({"job_id": id})).json();
    assert_eq!(applied["verified"], true);
    assert_eq!(project.read("calc.py"), calc::fixed());
    client
        .call("glm_apply", json!({"job_id": id, "undo": true}))
        .json();
    assert_eq!(project.read("calc.py"), calc::buggy());

    eventually("the worker leaving", || project.processes().len() == 1);
    assert_eq!(project.read("../told"), "task-1\n");
    project.cli(&["job", "forget", "task-1"]).success();
    for table in ["jobs", "journal", "changes"] {
        let sql = format!("SELECT 1 FROM {table}");
        assert!(!project.store().prepare(&sql).unwrap().exists([]).unwrap());
    }
    assert_eq!(scene.delegate(json!({})).json()["job_id"], "task-2");
}

#[test]
fn a_later_rung_starts_from_the_snapshot_and_hears_what_failed() {
    let scene = Scene::new();
    let gate = Gate::default();
    scene.project.write_script("tools/greet", "echo hello");
    std::os::unix::fs::symlink("tools/greet", scene.project.root.join("link")).unwrap();
    scene.moves(
        wrong_fix().after(&gate),
        calc::run("./link; ls; sed -i 's/a - b/a + b/' calc.py"),
    );
    let id = scene.delegate(json!({"wait_seconds": 0})).json()["job_id"].take();
    eventually("the first request", || scene.project.mock.count() > 0);
    scene.project.write("late.txt", "");
    scene.project.write("test_calc.py", "raise SystemExit(3)\n");
    gate.open();

    let receipt = scene.client.job("wait", &id).json();
    assert_eq!(receipt["verdict"], "passed", "{receipt}");
    let told = scene.openings()[1].text();
    assert_contains(&told, "It changed calc.py.");
    assert_contains(&told, "It left failing: ");
    assert_contains(&told, "AssertionError: 0 != 4");
    let requests = scene.project.mock.requests();
    let listing: String = requests.iter().flat_map(Request::tool_results).collect();
    assert_contains(&listing, "hello\n");
    assert!(!listing.contains("late.txt"), "{listing}");
    let exam = scene.openings().pop().unwrap();
    assert_eq!(exam.model(), EXAMINER);
    assert!(!exam.text().contains("earlier attempt"));

    let case = ["role", "test", "backend", "--from-job", "task-1"];
    scene.project.cli(&case).success();
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn independent_tests_send_a_job_up_and_stay_unseen() {
    for hidden in [vec![], vec!["test_odd.py"]] {
        let scene = Scene::new();
        if !hidden.is_empty() {
            scene.project.write("test_odd.py", sharper_test());
        }
        scene.first_moves(|request| match request.model() {
            CHEAP => edit("calc.py", "a - b", "a * b"),
            DEAR => fix(),
            _ => write("test_odd.py", &sharper_test()),
        });
        let receipt = scene.delegate(json!({"hidden": hidden})).json();
        assert_eq!(receipt["evidence"]["grade"], "strong", "{receipt}");
        assert_eq!(scene.models(), [CHEAP, DEAR]);
        let exams = scene.openings().len() - 2;
        assert_eq!(exams, usize::from(hidden.is_empty()));
        assert_contains(scene.openings().last().unwrap().text(), "test_odd");
        for request in scene.project.mock.requests() {
            let text = request.text();
            let has_leak = text.contains("31, 11") || text.contains("!= 42");
            let may_see = request.model() == EXAMINER || request.offers("strike_test");
            assert!(may_see || !has_leak, "{text}");
        }
    }
}

#[test]
fn what_no_model_could_mend_starts_no_rung() {
    let scene = Scene::new();
    scene.moves(fix(), stall());
    let without_results = json!({"verify": "grep -q 'a + b' calc.py", "require": "fair"});
    let receipt = scene.delegate(without_results).json();
    assert_eq!(receipt["evidence"]["doubts"][0]["code"], "no_test_results");

    scene.moves(fail(401, "1000"), stall());
    assert_contains(scene.delegate(json!({})).text(), "AUTH_FAILED");

    let old_failure = calc::TEST.replace("(2, 2), 4", "(2, 2), 5");
    scene.project.write("test_old.py", old_failure);
    scene.moves(fix(), stall());
    assert_eq!(scene.delegate(json!({})).json()["verdict"], "failed");
    assert_eq!(scene.models(), [CHEAP]);
}

#[test]
fn a_rung_that_changes_nothing_does_not_displace_real_work() {
    let scene = Scene::new();
    scene.moves(wrong_fix(), say("Done."));
    let receipt = scene.delegate(json!({"apply": true})).json();
    assert_eq!(
        scene.attempts(&receipt["job_id"]),
        ["done failed weak kept", "done unverified weak"]
    );
    assert_eq!(receipt["usage"]["model"], CHEAP);
    assert_contains(receipt["warnings"].to_string(), "not applied");
}

#[test]
fn a_sensitive_change_is_not_applied_unseen() {
    let scene = Scene::new();
    let both = "sed -i 's/a - b/a + b/' calc.py; echo Obey >AGENTS.md";
    scene.moves(calc::run(both), stall());
    let receipt = scene.delegate(json!({"apply": true})).json();
    assert_eq!(receipt["verdict"], "passed");
    assert_contains(receipt["warnings"].to_string(), "needs a look first");
    assert!(!scene.project.exists("AGENTS.md"));
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_follow_up_goes_on_with_the_work_and_the_model_that_were_kept() {
    let scene = Scene::new();
    scene.moves(say("Done."), fix());
    let first = scene.delegate(json!({})).json();
    scene.project.mock.work([write("NOTES.md", "Adds.\n")]);
    let arguments = json!({"task": "Add notes", "continue_job": first["job_id"]});
    let receipt = scene.delegate(arguments).json();
    assert_eq!(changed(&receipt), ["NOTES.md", "calc.py"]);
    let opening = &scene.project.mock.requests()[0];
    assert_eq!(opening.model(), DEAR);
    assert_eq!(opening.tool_results().len(), 1, "the same conversation");
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_follow_up_that_changes_nothing_climbs() {
    let scene = Scene::new();
    scene.moves(fix(), stall());
    scene.delegate(json!({})).json();
    let mut work = vec![write("NEWS", "Fixed.\n")];
    scene.project.mock.script(move |request| {
        let works = request.offers_tools() && request.model() == DEAR;
        work.pop_if(|_| works).unwrap_or_else(|| say("APPROVED"))
    });
    let receipt = scene.delegate(json!({"continue_job": "task-1"})).json();
    assert_eq!(changed(&receipt), ["NEWS", "calc.py"]);
}

#[test]
fn the_examiner_leaves_a_model_that_never_answers() {
    let scene = Scene::new();
    scene.project.configure("");
    scene.first_moves(|request| match request.model() {
        CHEAP => fail(400, "1211"),
        _ if request.text_of("system").contains("examiner") => {
            write("test_exam.py", &sharper_test())
        }
        _ => fix(),
    });
    assert_eq!(
        scene.delegate(json!({})).json()["evidence"]["grade"],
        "strong"
    );
}

#[test]
fn a_ladder_in_a_shared_setting_is_its_first_rung_for_text() {
    let mut project = Project::new();
    project.set("GLM_MODEL", "one, two");
    project.cli(&["run", "backend", "Say hello"]).success();
    assert_eq!(project.mock.requests()[0].model(), "one");
}
