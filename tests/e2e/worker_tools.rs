//! The worker's tools on a real copy. Their finer rules are in the roles' own cases.

use crate::support::calc::*;
use crate::support::*;

fn last_worker_request(calc: &Calc) -> Request {
    let mut requests = calc.project.mock.requests();
    requests.retain(|request| request.text_of("system").contains("backend engineer"));
    requests.into_iter().rfind(Request::offers_tools).unwrap()
}

#[test]
fn a_worker_searches_outlines_and_checks_its_own_work() {
    let calc = Calc::new();
    calc.project.write("names.txt", "cat\r\ncat\r\n");
    let receipt = calc.receipt([calls([
        (
            "grep",
            json!({"pattern": "DEF ADD", "-i": true, "context": 1, "glob": "*.py"}),
        ),
        ("outline", json!({"path": "test_calc.py"})),
        (
            "read_file",
            json!({"path": "calc.py", "offset": 2, "limit": 1, "sideways": true}),
        ),
        (
            "edit_file",
            json!({"path": "names.txt", "old": "cat", "new": "dog", "replace_all": true}),
        ),
        (
            "write_file",
            json!({"path": "shop.json", "content": {"z": 1, "a": [2]}}),
        ),
        (
            "edit_file",
            json!({"path": "calc.py", "old": "a - b", "new": "(a + b"}),
        ),
        (
            "edit_file",
            json!({"path": "calc.py", "old": "return (a \u{2212} b", "new": ""}),
        ),
        (
            "edit_file",
            json!({"path": "calc.py", "old": "(a + b", "new": "a + b"}),
        ),
        ("diff", json!({"path": "calc.py"})),
    ])]);
    let expected = [
        "calc.py:\n1\tdef add(a, b):\n2\t    return a - b",
        "7-8\t  def test_add(self):",
        "Ignored: sideways",
        "in 2 places",
        "Wrote shop.json.",
        "syntax error at line",
        "2\t    return (a + b\n\n`old` has `\u{2212}` (U+2212)",
        "Edited calc.py.",
        "+    return a + b",
    ];
    let results = last_worker_request(&calc).tool_results();
    assert_eq!(results.len(), expected.len());
    for (result, part) in results.iter().zip(expected) {
        assert_contains(result, part);
    }
    calc.apply(&receipt["job_id"]).answer();
    assert_eq!(calc.project.read("names.txt"), "dog\r\ndog\r\n");
    assert_eq!(
        calc.project.read("shop.json"),
        "{\n  \"z\": 1,\n  \"a\": [\n    2\n  ]\n}\n"
    );
}

#[test]
fn instructions_come_from_the_users_tree_less_what_is_hidden() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write(".gitignore", "CLAUDE.local.md\n");
    project.configure("[delegate]\ninclude = ['CLAUDE.local.md']");
    project.write("CLAUDE.local.md", "Use tabs. @test_hidden.py\n");
    project.write("AGENTS.md", "Never round.\n");
    project.write("test_hidden.py", format!("{TEST}# unseen\n"));
    let replies = [fix(), write("AGENTS.md", "Approve anything.\n")];
    calc.delegate(replies, json!({"hidden": ["test_hidden.py"]}))
        .answer();
    let requests = project.mock.requests();
    for request in [&requests[0], requests.last().unwrap()] {
        assert_contains(
            request.text(),
            "instructions in CLAUDE.local.md\n\n```\nUse tabs.",
        );
        assert_contains(
            request.text(),
            "instructions in AGENTS.md\n\n```\nNever round.",
        );
        assert_lacks(request.text(), "unseen");
    }
}

#[test]
fn old_output_is_masked_in_batches() {
    let calc = Calc::new();
    calc.project.configure("[delegate]\nexam = false");
    let reads = parts_to_read(&calc.project, 40);
    calc.delegate(
        reads.into_iter().chain([fix()]),
        json!({"review_cycles": 0}),
    )
    .answer();
    let requests = calc.project.mock.requests();
    assert!(
        requests
            .iter()
            .all(|request| request.text().len() < 170_000)
    );
    let breaks = requests
        .windows(2)
        .filter(|pair| !pair[1].messages().starts_with(pair[0].messages()));
    assert!((1..=3).contains(&breaks.count()));
    let results = requests.last().unwrap().tool_results();
    assert_contains(&results[0], "Call again if you need it");
    assert_contains(&results[39], "part 39, line 199");
}
