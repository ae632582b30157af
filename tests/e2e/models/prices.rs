//! What a reply costs, whatever its model is called, and budgets that cannot bind.

use super::*;

#[test]
fn a_model_is_priced_by_its_server_its_user_or_its_family() {
    let own = "[models.'glm-4.6@other']\ninput_usd = 10\noutput_usd = 0";
    let (calc, other) = calc_with_other(own, "compatible");
    let reported = json!({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.5});
    for (model, reply, cost) in [
        ("z-ai/glm-5.3", say("a"), "$0.0018"),
        ("z-ai/glm-5.3", say("a").usage(reported), "$0.5000"),
        (
            "z-ai/glm-5.3:free",
            say("a").answered_by("z-ai/glm-5.3"),
            "$0.0000",
        ),
        ("GLM-5.3-FlashX", say("a"), "$0.0005"),
        ("glm-4.7", say("a"), "$0.0008"),
        (
            "glm-4.6",
            say("a").answered_by("glm-4.6-20251001"),
            "$0.0100",
        ),
        ("glm-5.3-huge", say("a"), "cost unknown"),
        ("z-ai/glm-4.7-flash", say("a"), "cost unknown"),
    ] {
        other.play([reply]);
        assert_contains(&ask(&calc.client, &format!("{model}@other")).items[1], cost);
    }
}

#[test]
fn only_a_budget_that_the_user_set_and_that_cannot_bind_gets_a_warning() {
    let project = Project::new();
    let client = project.serve();
    let reported = json!({"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.001});
    for (budget, model, reply, told) in [
        ("", "new", say("a"), None),
        ("job_usd = 2.0", "glm-5", say("a"), None),
        ("job_usd = 2.0", "new", say("a").usage(reported), None),
        (
            "job_usd = 2.0",
            "new",
            say("a"),
            Some("job_usd` cannot bind: new has no known price"),
        ),
        (
            "day_usd = 9",
            "glm-5",
            say("a").usage(Value::Null),
            Some("reports no usage"),
        ),
    ] {
        project.configure(format!("[budget]\n{budget}"));
        project.mock.play([reply]);
        let line = ask(&client, model).items.remove(1);
        match told {
            Some(warning) => assert_contains(line, warning),
            None => assert_lacks(line, "warning"),
        }
    }
}
