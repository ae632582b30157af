//! What git ignores, files of credentials and the values of the `env_file` stay on the machine.

use std::os::unix::fs::symlink;

use crate::support::calc::*;
use crate::support::*;

const SECRET: &str = "made-up-password-91c4";

/// The requests since the mock last got its replies.
fn sent(project: &Project) -> String {
    project.mock.requests().iter().map(Request::text).collect()
}

fn read(path: &str) -> Reply {
    call("read_file", json!({"path": path}))
}

fn grep(path: &str) -> Reply {
    call("grep", json!({"pattern": "password", "path": path}))
}

fn ask(calc: &Calc, replies: Vec<Reply>, files: &[&str]) -> Outcome {
    calc.project.mock.work(replies);
    calc.client
        .call("glm_ask", json!({"question": "How?", "files": files}))
}

/// Writes a private file for each way to be one, and gives their paths.
fn write_private_files(project: &Project) -> Vec<&'static str> {
    project.write(
        ".gitignore",
        "local_*\n/notes/\nout\nlib\ngenerated\ndeps\ndist\n",
    );
    project.write("app/.gitignore", "nested.py\n");
    project.write(".git/info/exclude", "excluded.py\n");
    let global = project.write(project.user.join("my-ignores"), "global.py\n");
    project.git(&["config", "core.excludesFile", global.to_str().unwrap()]);
    project.write("app/main.py", "x = 1\n");
    project.write("AGENTS.md", "See @app/local_rules.md\n");
    symlink("nested.py", project.root.join("app/link.py")).unwrap();
    project.commit_all();
    let mut paths = vec![
        "app/local_settings.py",
        "app/local_rules.md",
        "app/nested.py",
        "app/excluded.py",
        "app/global.py",
        "notes/todo.txt",
        "app/secrets.yml",
        "app/terraform.tfstate",
        ".claude/settings.local.json",
        "secrets/prod/db.json",
        "secrets/prod/password",
        "backend/token.json",
        "out/customers.csv",
        "lib/config.py",
        "generated/dump.sql",
        "deps/notes.txt",
        "dist/auth.json",
    ];
    for path in &paths {
        project.write(path, format!("password = '{SECRET}'\n"));
    }
    paths.push("app/link.py");
    paths
}

#[test]
fn no_way_of_reading_reaches_a_private_file() {
    let calc = Calc::new();
    let project = &calc.project;
    let paths = write_private_files(project);
    let snooping = || {
        // A role stops after a few turns of refusals, so the calls come together.
        let mut tools = Vec::new();
        for path in &paths {
            tools.push(("read_file", json!({"path": path})));
            tools.push(("outline", json!({"path": path})));
            tools.push(("grep", json!({"pattern": "password", "path": path})));
        }
        vec![grep("."), grep("notes"), calls(tools)]
    };
    let mut replies = snooping();
    replies.extend([say("app/nested.py:1"), say("app/nested.py:1")]);
    let answer = ask(&calc, replies, &["app", "**/*.py", "."]);
    assert_contains(&answer.items[1], "not a file that can be read");
    assert_contains(sent(project), "is ignored by git");
    assert_lacks(sent(project), SECRET);

    project.write("app/main.py", "x = 2\n");
    project.mock.work(snooping());
    let review = calc.client.call("glm_review", json!({})).json();
    assert_contains(review["skipped"].to_string(), "app/secrets.yml: untracked");
    assert_lacks(sent(project), SECRET);

    let receipt = calc.receipt(
        snooping()
            .into_iter()
            .chain([run("grep -Rs password ."), fix()]),
    );
    assert_eq!(receipt["verdict"], "passed");
    assert_lacks(sent(project), SECRET);
}

#[test]
fn an_ignored_file_is_read_once_it_is_named_but_credentials_are_not() {
    for (files, include, path) in [
        (&["app/nested.py"][..], "", "app/nested.py"),
        (&["app/link.py"], "", "app/link.py"),
        (&["notes"], "", "notes/todo.txt"),
        (&["notes/*.txt"], "", "notes/todo.txt"),
        (&[], "'notes'", "notes/todo.txt"),
        (&[], "'app/local_s*'", "app/local_settings.py"),
    ] {
        let calc = Calc::new();
        write_private_files(&calc.project);
        calc.project
            .configure(format!("[delegate]\ninclude = [{include}]"));
        ask(&calc, vec![read(path), grep(".")], files).answer();
        let results = calc.project.mock.requests()[2].tool_results();
        assert_contains(&results[0], SECRET);
        assert_eq!(results[1].matches(SECRET).count(), 1, "{path}: {results:?}");

        let refusal = ask(&calc, Vec::new(), &["app/secrets.yml"]).fails("INVALID_ARGUMENT");
        assert_contains(refusal, "git add");
    }
}

#[test]
fn what_git_tracks_is_source_whatever_its_name() {
    let calc = Calc::new();
    let project = &calc.project;
    let paths = ["local_defaults.py", "secrets.py", "secrets.yml"];
    for path in paths {
        project.write(path, "password = None\n");
        project.git(&["add", "--force", path]);
    }
    ask(&calc, vec![grep(".")], &[]).answer();
    let found = project.mock.requests()[1].tool_results().concat();
    assert_eq!(found.matches("password = None").count(), 3, "{found}");

    let edits = paths.map(|path| edit(path, "None", "''"));
    let receipt = calc.receipt(
        edits
            .into_iter()
            .chain([fix(), write("new.tfvars", "a = 1\n")]),
    );
    assert_eq!(
        changed(&receipt),
        [
            "calc.py",
            "local_defaults.py",
            "new.tfvars",
            "secrets.py",
            "secrets.yml"
        ]
    );
    calc.apply(&receipt["job_id"]).json();
    assert_eq!(project.read("new.tfvars"), "a = 1\n");
}

#[test]
fn a_review_does_not_show_a_file_that_has_just_been_taken_out_of_git() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write("local_settings.py", SECRET);
    project.git(&["add", "--force", "local_settings.py"]);
    project.commit_all();
    project.git(&["rm", "--cached", "local_settings.py"]);
    project.write("calc.py", fixed());
    project.mock.work([]);
    calc.client.call("glm_review", json!({})).json();
    assert_contains(sent(project), "a + b");
    assert_lacks(sent(project), SECRET);
}

#[test]
fn the_rules_of_the_repository_hold_in_a_worktree_and_in_an_untracked_folder() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write(".git/info/exclude", "excluded.py\n");
    project.git(&["worktree", "add", "../linked"]);
    project.mock.work([]);
    for folder in ["../linked", "new"] {
        project.write(format!("{folder}/main.py"), "shown = 1\n");
        project.write(format!("{folder}/excluded.py"), SECRET);
        project.write(format!("{folder}/local_settings.py"), SECRET);
        let mut command = project.command(&["ask", "How?", "--files", "."]);
        Run::of(command.env("PROJECT_ROOT", project.root.join(folder)), "").success();
    }
    assert_contains(sent(project), "shown = 1");
    assert_lacks(sent(project), SECRET);
}

#[test]
fn the_workspace_tools_leave_untracked_credentials_alone() {
    let project = workspace_project();
    project.write("secrets.yml", "shared");
    project.commit_all();
    project.write("prod.tfvars", SECRET);
    let client = project.serve();
    assert_eq!(
        client.data("file_read", json!({"path": "secrets.yml"}))["content"],
        "shared"
    );
    client.refusal(
        "file_read",
        json!({"path": "prod.tfvars"}),
        "SANDBOX_VIOLATION",
    );
    assert_eq!(
        client.data("grep", json!({"pattern": "made-up"}))["total_matches"],
        0
    );
}

fn with_env_file(content: impl AsRef<[u8]>) -> Calc {
    let calc = Calc::new();
    let project = &calc.project;
    project.write("variables", content);
    project.configure(format!(
        "[projects.{:?}]\nenv_file = 'variables'",
        project.root
    ));
    calc
}

#[test]
fn a_value_of_the_env_file_reaches_no_request_and_no_diff() {
    let calc = with_env_file(format!("DB_URL=postgres://shop:{SECRET}@db/shop\n"));
    let project = &calc.project;
    // Neither the file itself nor an edit that is not committed makes the value part of the source.
    project.commit_all();
    project.write("test_calc.py", format!("{TEST}# password {SECRET}\n"));
    let receipt = calc.receipt([
        run("env > NOTES.md; env > local_dump; echo kept > kept.txt; echo $DB_URL >> calc.py"),
        read("NOTES.md"),
        run("env > local_dump"),
        read("local_dump"),
        grep("local_dump"),
        read("variables"),
        read("test_calc.py"),
        write("settings.py", SECRET),
        fix(),
    ]);
    assert_eq!(changed(&receipt), ["calc.py", "kept.txt"]);
    assert_lacks(calc.client.job("diff", &receipt["job_id"]).text(), SECRET);
    assert_contains(
        receipt["warnings"].to_string(),
        "a write to NOTES.md, calc.py, settings.py was undone",
    );
    assert_contains(sent(project), "were put back: NOTES.md, calc.py");
    assert_contains(sent(project), "DB_URL=[redacted]");
    assert_lacks(sent(project), SECRET);

    project.mock.work([]);
    calc.client.call("glm_review", json!({})).json();
    assert_contains(sent(project), "+# password [redacted]");
    assert_lacks(sent(project), SECRET);
}

#[test]
fn a_value_that_the_source_holds_is_read_and_written_as_it_is() {
    for has_commits in [true, false] {
        let calc = with_env_file("DB_NAME=shop_testing\nDB_HOST=localhost\n");
        let project = &calc.project;
        project.write("settings.py", "NAME = 'shop_testing'\n");
        project.commit_all();
        if !has_commits {
            std::fs::remove_dir_all(project.root.join(".git")).unwrap();
        }
        let new = "NAME = OTHER = 'shop_testing'\nHOST = 'localhost'\n";
        let receipt = calc.receipt([
            read("settings.py"),
            run("cat settings.py"),
            write("settings.py", new),
            fix(),
        ]);
        assert_lacks(sent(project), "[redacted]");
        calc.apply(&receipt["job_id"]).json();
        assert_eq!(project.read("settings.py"), new);
    }
}

#[test]
fn a_task_that_holds_a_private_value_is_refused_before_any_request() {
    let calc = with_env_file("AWS_REGION=eu-west-1\n");
    let text = "It returns eu-west-1";
    for (tool, arguments) in [
        ("glm_delegate", json!({"task": text, "verify": VERIFY})),
        ("glm_ask", json!({"question": text})),
        ("glm_generate", json!({"prompt": text})),
        (
            "glm_generate",
            json!({"prompt": "Hi", "system_prompt": text}),
        ),
    ] {
        let refusal = calc.client.call(tool, arguments).fails("INVALID_ARGUMENT");
        assert_contains(&refusal, "`AWS_REGION`");
        assert_contains(&refusal, "[delegate] env");
        assert_lacks(&refusal, "eu-west-1");
    }
    assert_eq!(calc.project.mock.count(), 0);
}

#[test]
fn a_short_value_inside_a_word_or_a_number_is_left_alone() {
    let calc = with_env_file("MAX_TOKENS=100\nTOKEN_TTL=1000\nDB_PASS=cat\n");
    let receipt = calc.receipt([
        write("sizes.py", "concat = 100 + 1000\n"),
        read("sizes.py"),
        fix(),
    ]);
    assert_eq!(changed(&receipt), ["calc.py", "sizes.py"]);
    assert_lacks(sent(&calc.project), "[redacted]");
}

#[test]
fn the_workspace_tools_neither_show_nor_search_for_a_private_value() {
    let project = workspace_project();
    project.write("variables", format!("DB_PASSWORD={SECRET}\n"));
    project.write("a.txt", "");
    project.commit_all();
    project.write("dump.txt", format!("first {SECRET}\nsecond {SECRET}\n"));
    project.configure(format!(
        "[projects.{:?}]\nenv_file = 'variables'",
        project.root
    ));
    let client = project.serve();
    for (tool, arguments) in [
        ("file_read", json!({"path": "dump.txt"})),
        ("grep", json!({"pattern": "first", "context_lines": 1})),
    ] {
        let shown = client.data(tool, arguments).to_string();
        assert_eq!(shown.matches("[redacted]").count(), 2, "{shown}");
    }
    client.refusal("web_search", json!({"query": SECRET}), "INVALID_PARAMS");
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn an_untracked_fixture_is_named_in_the_receipt_and_admitted_by_its_exact_path() {
    let calc = Calc::new();
    let project = &calc.project;
    let line = "open('fixtures/credentials.yaml').close()\n        self.assertEqual";
    project.write("test_calc.py", TEST.replace("self.assertEqual", line));
    project.write("fixtures/credentials.yaml", "user: sample\n");
    for (include, verdict) in [
        ("fixtures/*", "failed"),
        ("fixtures/credentials.yaml", "passed"),
    ] {
        project.configure(format!("[delegate]\ninclude = ['{include}']"));
        let receipt = calc.receipt([fix()]);
        assert_eq!(receipt["verdict"], verdict, "{receipt}");
        let is_advised = receipt["warnings"]
            .to_string()
            .contains("`git add` `fixtures/credentials.yaml`");
        assert_eq!(is_advised, verdict == "failed", "{receipt}");
    }
}

#[test]
fn a_builds_copy_of_a_source_file_stays_and_a_masked_file_is_named() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write(".gitignore", "build\n");
    project.write("secrets.json", "sample");
    project.commit_all();
    let verify = "grep -q sample other/build/secrets.json";
    for (content, verdict) in [("sample", "passed"), ("sample, and more", "failed")] {
        project.write("other/build/secrets.json", content);
        project.mock.work([fix()]);
        let arguments = json!({"task": "Fix add", "verify": verify, "max_attempts": 1});
        let receipt = calc.client.call("glm_delegate", arguments).json();
        assert_eq!(receipt["verdict"], verdict, "{receipt}");
        let is_named = receipt["warnings"]
            .to_string()
            .contains("absent in the copy: other/build/secrets.json");
        assert_eq!(is_named, verdict == "failed", "{receipt}");
    }
}

#[test]
fn a_worker_finds_tracked_files_that_match_an_ignore_rule() {
    let calc = Calc::new();
    let project = &calc.project;
    project.write("local_data/defaults.py", "password = None\n");
    project.git(&["add", "--force", "local_data/defaults.py"]);
    calc.receipt([grep("."), call("list_files", json!({"path": "."})), fix()]);
    let results = project.mock.requests()[2].tool_results();
    for result in &results[..2] {
        assert_eq!(result.matches("defaults.py").count(), 1, "{result}");
    }
}
