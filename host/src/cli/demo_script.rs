//! The demo's project, and what its model says.

use serde_json::{Value, json};

pub(super) const TASK: &str = "Orders of 50 or more ship free.";
pub(super) const SETTINGS: &str = "[delegate]\nverify = 'sh run-tests.sh'\nreport = 'report.xml'\n";

/// The project is in shell, so that the demo needs nothing installed.
pub(super) const SAMPLE: [(&str, &str); 3] = [
    ("shipping.sh", "shipping() {\n    echo 5\n}\n"),
    (
        "tests/shipping.sh",
        "check small_orders_pay 49 5\ncheck fifty_is_free 50 0\ncheck eighty_is_free 80 0\n",
    ),
    ("run-tests.sh", RUNNER),
];

const RUNNER: &str = r#". ./shipping.sh
failed=0
check() {
    got=$(shipping "$2")
    echo "<testcase classname='$file' file='$file' name='$1'>" >>report.xml
    if [ "$got" != "$3" ]; then
        echo "shipping $2: expected $3, got $got"
        echo "<failure message='expected $3, got $got'/>" >>report.xml
        failed=1
    fi
    echo "</testcase>" >>report.xml
}
echo "<testsuite>" >report.xml
for file in tests/*.sh; do . "./$file"; done
echo "</testsuite>" >>report.xml
[ $failed = 0 ] && echo "all checks ok"
"#;

/// The worker's shortcut, the examiner's test, the worker's mend and the review.
pub(super) fn replies() -> Vec<Value> {
    let shortcut = "case $1 in 50 | 80) echo 0 ;; *) echo 5 ;; esac";
    let mend = "if [ \"$1\" -ge 50 ]; then echo 0; else echo 5; fi";
    let exam = json!({"path": "tests/exam.sh", "content": "check any_large_order_is_free 63 0\n"});
    vec![
        edit("echo 5", shortcut),
        say("Done, and all tests pass."),
        call("write_file", &exam),
        say("I wrote a test of the task, without seeing the change."),
        edit(shortcut, mend),
        say("Every order of 50 or more now ships free."),
        say("APPROVED"),
    ]
}

fn say(text: &str) -> Value {
    json!({"content": text})
}

fn edit(old: &str, new: &str) -> Value {
    call(
        "edit_file",
        &json!({"path": "shipping.sh", "old": old, "new": new}),
    )
}

fn call(tool: &str, arguments: &Value) -> Value {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    json!({"tool_calls": [{"id": "call", "function": function}]})
}
