//! Which models a delegation tries.

use super::scene::*;
use crate::support::*;

#[test]
fn any_chosen_model_wins_over_the_default_ladder() {
    let mut scene = Scene::new();
    let tried = |scene: &Scene, settings: &str, arguments: Value| {
        scene.configure(settings);
        scene.first_moves(|_| say("Done."));
        scene.delegate(merged(json!({"verify": "true"}), &arguments));
        scene.models().join(",")
    };
    let ladder = "[delegate]\nmodel = 'a, b'\n";
    let of_role = format!("{ladder}[roles.backend]\nmodel = 'r'");
    for (settings, arguments, expected) in [
        ("", json!({"model": " "}), "glm-5.3-flash,glm-5.3"),
        ("", json!({"max_attempts": 3}), "glm-5.3-flash"),
        ("", json!({"model": " x ,y", "max_attempts": 1}), "x,y"),
        (ladder, json!({"max_attempts": 1}), "a,b"),
        (ladder, json!({"model": "x"}), "x"),
        (&of_role, json!({}), "r"),
        ("only = 'o'", json!({"model": "x,y"}), "o"),
    ] {
        assert_eq!(tried(&scene, settings, arguments), expected, "{settings}");
    }
    scene.client = scene.project.set("GLM_MODEL", "e").serve();
    assert_eq!(tried(&scene, "", json!({})), "e");
    assert_eq!(tried(&scene, ladder, json!({})), "a,b");
}

#[test]
fn a_bad_ladder_or_count_is_named_before_any_request() {
    let scene = Scene::new();
    for (arguments, expected) in [
        (
            json!({"model": "a,,b"}),
            "`model`: rung 2 of `a,,b` is empty",
        ),
        (json!({"model": ","}), "rung 1 of"),
        (
            json!({"candidates": 9}),
            "`candidates` is 9. Pass a number from 1 to 8",
        ),
        (json!({"candidates": 0}), "`candidates` is 0"),
    ] {
        let refusal = scene.delegate(arguments).text();
        assert_contains(&refusal, "INVALID_ARGUMENT");
        assert_contains(&refusal, expected);
    }
    scene.configure("[delegate]\nmodel = 'a,'");
    assert_contains(
        scene.delegate(json!({})).text(),
        "INVALID_CONFIG: `[delegate] model`: rung 2",
    );
    assert_eq!(scene.project.mock.count(), 0);
}

#[test]
fn a_rung_at_another_provider_needs_its_key_and_gets_past_a_spent_account() {
    let scene = Scene::new();
    let other = Mock::start();
    let provider = format!("[providers.other]\nbase_url = '{}'\n", other.url);
    let ladder = json!({"model": "glm-5,small@other"});
    scene.configure(&format!("{provider}key_env = 'OTHER_KEY'"));
    assert_contains(
        scene.delegate(ladder.clone()).fails("NO_API_KEY"),
        "OTHER_KEY",
    );
    assert_eq!(scene.project.mock.count(), 0);

    scene.configure(&provider);
    scene.project.mock.script(|_| fail(429, "1113"));
    other.work([calc::fix()]);
    let receipt = scene.delegate(ladder).json();
    assert_eq!(
        scene.attempts(&receipt["job_id"]),
        ["failed unverified weak", "done passed fair kept"]
    );
}
