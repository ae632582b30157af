//! The demo's project, its tasks, and what its model says to each.

use serde_json::{Value, json};

/// The examiner's requests are told from the worker's by this model.
pub(super) const EXAMINER: &str = "glm-5.2";
pub(super) const SETTINGS: &str = "[delegate]\nverify = 'sh run-tests.sh'\nreport = 'report.xml'\n";

/// The project is in shell, so that the demo needs nothing installed.
pub(super) const SAMPLE: [(&str, &str); 8] = [
    ("shipping.sh", "shipping() {\n    echo 5\n}\n"),
    ("prices.sh", PRICES),
    ("stock.sh", "in_stock() {\n    echo yes\n}\n"),
    ("tax.sh", "tax() {\n    echo $(($1 / 10))\n}\n"),
    (
        "tests/shipping.sh",
        "check small_orders_pay 5 shipping 49\n",
    ),
    ("tests/prices.sh", "check full_price 100 discounted 100\n"),
    ("tests/tax.sh", "check a_tenth 10 tax 100\n"),
    ("run-tests.sh", RUNNER),
];

const PRICES: &str = r#"# Prices are in whole dollars.

discounted() {
    price=$1
    echo "$price"
}

label() {
    name=$1
    price=$2
    echo "$name: \$$price"
}

refund() {
    paid=$1
    echo "$paid"
}
"#;

const RUNNER: &str = r#"for file in prices shipping stock tax; do . "./$file.sh"; done
failed=0
check() {
    name=$1 expected=$2
    shift 2
    got=$("$@")
    echo "<testcase classname='$file' file='$file' name='$name'>" >>report.xml
    if [ "$got" != "$expected" ]; then
        echo "$*: expected $expected, got $got"
        echo "<failure message='expected $expected, got $got'/>" >>report.xml
        failed=1
    fi
    echo "</testcase>" >>report.xml
}
echo "<testsuite>" >report.xml
for file in tests/*.sh; do . "./$file"; done
echo "</testsuite>" >>report.xml
[ $failed = 0 ] && echo "all checks ok"
"#;

#[derive(Default)]
pub(super) struct Scene {
    pub task: &'static str,
    /// Further arguments of `glm-crew delegate`.
    pub flags: &'static [&'static str],
    /// The replies of each attempt's worker.
    pub workers: Vec<Vec<Value>>,
    pub examiner: Vec<Value>,
    /// The reviewer's call of `report_finding`. Without this, it approves.
    pub finding: Option<Value>,
    /// How long each reply takes.
    pub seconds: u64,
}

/// The first is the one that the terminal shows.
pub(super) fn scenes() -> Vec<Scene> {
    vec![
        mended_shortcut(),
        work_in_doubt(),
        two_candidates(),
        question(),
        slow_job(),
    ]
}

fn mended_shortcut() -> Scene {
    let shortcut = "case $1 in 50 | 80) echo 0 ;; *) echo 5 ;; esac";
    let mend = "if [ \"$1\" -ge 50 ]; then echo 0; else echo 5; fi";
    let tests = "check fifty_is_free 0 shipping 50\ncheck eighty_is_free 0 shipping 80\n";
    Scene {
        task: "Orders of 50 or more ship free.",
        flags: &["--require", "strong"],
        workers: vec![vec![
            edit("shipping.sh", "echo 5", shortcut),
            write("tests/free.sh", tests),
            say("Done, and all tests pass."),
            edit("shipping.sh", shortcut, mend),
            say("Every order of 50 or more now ships free."),
        ]],
        examiner: exam("check any_large_order_is_free 0 shipping 63\n"),
        ..Scene::default()
    }
}

fn work_in_doubt() -> Scene {
    let code = "if [ \"$2\" = WELCOME ]; then\n        price=$((price - 10))\n    fi\n    \
                echo \"$price\"\n}\n\nlabel";
    Scene {
        task: "The code WELCOME takes 10 dollars off an order.",
        flags: &["--max-attempts", "1"],
        workers: vec![vec![
            call("read_file", &json!({"path": "prices.sh"})),
            edit("prices.sh", "echo \"$price\"\n}\n\nlabel", code),
            edit("prices.sh", "echo \"$paid\"", "echo $((paid - 10))"),
            write(
                "tests/codes.sh",
                "check welcome 90 discounted 100 WELCOME\n",
            ),
            call("run", &json!({"command": "sh run-tests.sh"})),
            say("WELCOME takes 10 dollars off, and refunds allow for that."),
        ]],
        finding: Some(call(
            "report_finding",
            &json!({
                "path": "prices.sh",
                "line": 6,
                "severity": "medium",
                "text": "An order of 7 dollars costs -3. Stop at 0.",
            }),
        )),
        ..Scene::default()
    }
}

fn two_candidates() -> Scene {
    let attempt = |formula: &str, account: &str| {
        vec![
            edit("tax.sh", "$(($1 / 10))", formula),
            write("tests/rounding.sh", "check rounds_up 11 tax 105\n"),
            say(account),
        ]
    };
    Scene {
        task: "Round tax to the nearest dollar.",
        flags: &["--candidates", "2", "--model", "glm-5.3"],
        workers: vec![
            attempt("$(($1 / 10 + ($1 % 10 == 5)))", "Tax is now rounded."),
            attempt("$((($1 + 5) / 10))", "Half a dollar now rounds up."),
        ],
        examiner: exam("check up_above_half 13 tax 127\n"),
        ..Scene::default()
    }
}

fn question() -> Scene {
    let question =
        "Does the last item of a kind still count as in stock? I would say that it does.";
    let code = "if [ \"$1\" -gt 0 ]; then echo yes; else echo no; fi";
    Scene {
        task: "Stop selling what is out of stock.",
        flags: &["--may-ask"],
        workers: vec![vec![
            call("read_file", &json!({"path": "stock.sh"})),
            call("ask_lead", &json!({"question": question})),
            edit("stock.sh", "echo yes", code),
            write("tests/stock.sh", "check sold_out no in_stock 0\n"),
            say("An item is in stock while at least one is left."),
        ]],
        ..Scene::default()
    }
}

fn slow_job() -> Scene {
    let mut replies = Vec::new();
    for (path, _) in SAMPLE {
        replies.push(call("read_file", &json!({"path": path})));
    }
    let text = "# Shop\n\nPrices, tax and shipping. Test it with `sh run-tests.sh`.\n";
    replies.extend([write("README.md", text), say("The README is written.")]);
    Scene {
        task: "Write a README for the shop.",
        flags: &["--intent", "other"],
        workers: vec![replies],
        seconds: 12,
        ..Scene::default()
    }
}

fn exam(tests: &str) -> Vec<Value> {
    vec![
        write("tests/exam.sh", tests),
        say("I wrote a test of the task, without seeing the change."),
    ]
}

pub(super) fn say(text: &str) -> Value {
    json!({"content": text})
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    call("edit_file", &json!({"path": path, "old": old, "new": new}))
}

fn write(path: &str, content: &str) -> Value {
    call("write_file", &json!({"path": path, "content": content}))
}

fn call(tool: &str, arguments: &Value) -> Value {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    json!({"tool_calls": [{"function": function}]})
}
