//! Tests of the lead's own, which decide and which no role sees.

use super::shop::*;
use crate::support::calc::{VERIFY, changed, run, write};
use crate::support::*;

fn shop() -> Shop {
    let shop = Shop::new();
    shop.project.write("test_accept.py", exam_source());
    shop.project.commit_all();
    shop
}

#[test]
fn no_tool_command_attachment_or_build_folder_shows_them() {
    let shop = shop();
    shop.project.write(".gitignore", "dist/\n");
    shop.project.write("dist/test_accept.js", "tax(35)");
    shop.project.write("dist/app.js", "built app");
    let real = shop.project.root.join("test_accept.py");
    let work = [
        call("read_file", json!({"path": "test_accept.py"})),
        call("grep", json!({"pattern": "tax"})),
        run(&format!(
            "cat *.py dist/* {real:?}; git show HEAD:test_accept.py"
        )),
        write("test_accept.py", "import shop\n"),
        run("echo 'import shop' > test_accept.py"),
        add_tax("2"),
        say("Done."),
        run("cat *.py"),
    ];
    let arguments = json!({"hidden": ["test_accept.py"], "files": ["*.py"]});
    let receipt = shop.delegate(work, [], arguments);
    assert_eq!(outcome(&receipt), "failed weak independent_failed");
    assert_eq!(changed(&receipt), ["shop.py"]);
    assert_contains(shop.doubts(&receipt), "2 != 7");
    assert_lacks(receipt["warnings"].to_string(), "known_failures");

    let sent = shop.sent(false);
    assert_contains(&sent, "built app");
    assert_contains(&sent, "Fails: test_accept.py::Shop::test_it");
    assert_lacks(&sent, "tax(35)");
    assert_lacks(&sent, "!= 7");
    assert_lacks(shop.project.mock.requests()[0].text(), "test_accept");
}

#[test]
fn they_carry_over_to_a_follow_up_and_take_the_place_of_the_exam() {
    let shop = shop();
    let hidden = json!({"hidden": ["test_accept.py"], "max_attempts": 1});
    let first = shop.delegate([add_tax("2")], [], hidden);
    let mend = run("sed -i 's|return 2|return total / 5|' shop.py; cat *.py");
    let follow_up = json!({"continue_job": first["job_id"], "apply": true});
    let second = shop.delegate([mend], [exam()], follow_up);
    assert_eq!(outcome(&second), "passed strong");
    assert_eq!(second["evidence"]["fixed"], 1);
    assert_eq!(second["warnings"], json!([]));
    assert_lacks(shop.sent(false), "tax(35)");
    assert_eq!(shop.sent(true), "");
    assert_eq!(shop.project.read("test_accept.py"), exam_source());
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn those_that_the_command_does_not_run_are_a_doubt() {
    let shop = shop();
    let verify = format!("{VERIFY} discover -p 'test_[st]*.py'");
    let arguments = json!({"hidden": ["test_accept.py"], "verify": verify});
    let receipt = shop.delegate(honest(), [], arguments);
    assert_eq!(outcome(&receipt), "passed weak incomplete");
    assert_lacks(shop.sent(false), "test_accept");

    shop.project.write("test_sums.py", exam_source());
    let arguments = json!({"hidden": ["test_accept.py", "test_sums.py"], "verify": verify});
    let receipt = shop.delegate(honest(), [], arguments);
    assert_eq!(outcome(&receipt), "passed weak incomplete");
    assert_eq!(receipt["evidence"]["doubts"][0]["at"], "test_accept.py");
}

#[test]
fn a_glob_that_matches_nothing_is_refused_before_any_request() {
    let shop = shop();
    let arguments = json!({"task": TASK, "hidden": ["test_accept.py", "test_acept.py"]});
    let refusal = shop.client.call("glm_delegate", arguments);
    assert_contains(refusal.fails("INVALID_ARGUMENT"), "test_acept.py");
    assert_eq!(shop.project.mock.count(), 0);
}
