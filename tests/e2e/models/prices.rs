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

#[test]
fn a_reply_without_usage_leaves_the_known_cost_as_a_lower_bound() {
    let calc = Calc::new();
    let replies = [calc::fix(), say("Done.").usage(Value::Null)];
    let receipt = calc.delegate(replies, json!({"model": "glm-5"})).json();
    let known = 0.00132 * (calc.project.mock.count() - 1) as f64;
    let usage = calc.project.cli(&["usage", "--json"]).json();
    for cost in [&receipt["usage"], &usage["never_applied"]] {
        assert!((cost["cost_usd"].as_f64().unwrap() - known).abs() < 1e-6);
        assert_eq!(cost["cost_is_lower_bound"], true);
    }
    let shown = calc.project.cli(&["usage"]).stdout;
    assert_contains(shown, format!("Total at least ${known:.4}"));
}

#[test]
fn a_retry_without_usage_takes_nothing_from_what_counts_against_the_day() {
    let project = Project::new();
    project.configure("[budget]\nday_usd = 0.001");
    project.mock.play([say(""), say("ok").usage(Value::Null)]);
    let client = project.serve();
    assert_contains(&ask(&client, "glm-5").items[1], "at least $0.0013");
    ask(&client, "glm-5").fails("BUDGET_EXCEEDED");
}
