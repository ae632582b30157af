//! What `usage` and the job list say of jobs.

use crate::support::calc::{Calc, buggy, fix, write};
use crate::support::*;

fn usage(calc: &Calc) -> Value {
    calc.project.cli(&["usage", "--json"]).success().json()
}

#[test]
fn each_job_counts_once_under_its_grade_and_as_applied_or_not() {
    let calc = Calc::new();
    let once = json!({"model": "glm-5", "max_attempts": 1});
    let failed = calc.delegate([write("junk.py", "x = 1\n")], once).json();
    calc.project.mock.script(|request| {
        let has_begun = !request.tool_results().is_empty();
        match request.model() {
            _ if !request.offers_tools() => say("APPROVED"),
            "glm-5.3" if !has_begun => fix(),
            _ => say("Done."),
        }
    });
    let arguments = json!({
        "task": "Fix add",
        "verify": calc::VERIFY,
        "model": "glm-5,glm-5.3",
        "apply": true,
        "require": "fair",
    });
    let climbed = calc.client.call("glm_delegate", arguments).json();
    calc.client
        .call("glm_generate", json!({"prompt": "Hi"}))
        .answer();

    let totals = usage(&calc);
    let cost = |receipt: &Value| receipt["usage"]["cost_usd"].clone();
    let fair = json!({"jobs": 1, "applied": 1, "cost_usd": cost(&climbed)});
    assert_eq!(totals["grades"]["fair"], fair, "{climbed}");
    assert_eq!(totals["grades"]["weak"]["jobs"], 1);
    assert_eq!(totals["grades"]["none"]["jobs"], 0);
    assert_eq!(
        totals["never_applied"],
        json!({"jobs": 1, "cost_usd": cost(&failed)})
    );
    let others = totals["other_attempts_usd"].as_f64().unwrap();
    assert!(0.0 < others && others < cost(&climbed).as_f64().unwrap());
    assert_contains(
        calc.project.cli(&["usage"]).stdout,
        "Never applied: 1 of these",
    );

    let list = || {
        calc.client
            .call("glm_job", json!({"action": "list"}))
            .json()["jobs"]
            .clone()
    };
    assert_eq!(column(&list(), "applied"), [false, true, false]);
    assert_contains(calc.project.cli(&["job", "list"]).stdout, "fair   yes");
    calc.undo(&climbed["job_id"]).json();
    assert_eq!(column(&list(), "applied"), [false; 3]);
    assert_eq!(usage(&calc)["never_applied"]["jobs"], 2);

    let no_days = calc.project.cli(&["usage", "--json", "--days", "0"]).json();
    assert_eq!(no_days["never_applied"]["jobs"], 0);
}

#[test]
fn the_bytes_are_those_of_attachments_reads_and_diffs() {
    let calc = Calc::new();
    let receipt = calc.delegate([fix()], json!({"model": "glm-5"})).json();
    let diff = calc
        .project
        .cli(&["job", "diff", receipt["job_id"].as_str().unwrap()]);
    let bytes = |name: &str| usage(&calc)["bytes_kept_from_lead"][name].as_u64().unwrap() as usize;
    assert_eq!(bytes("written"), diff.stdout.len());
    let by_the_job = bytes("read");

    calc.project.mock.play([say("An answer")]);
    let arguments = json!({"task": "Explain", "files": ["calc.py"], "review_cycles": 0});
    calc.client.call("glm_backend", arguments).answer();
    assert_eq!(bytes("read"), by_the_job + buggy().len());

    calc.delegate([calc::run("printf %09000d 1")], json!({"model": "glm-5"}));
    assert!(bytes("read") > by_the_job + buggy().len() + 9000);
}
