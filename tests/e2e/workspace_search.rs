//! `glm_dir_list` and `glm_grep`.

use std::os::unix::fs::symlink;

use crate::support::*;

#[test]
fn a_listing_has_folders_first_and_honours_its_flags() {
    let project = workspace_project();
    for path in ["B.txt", "a.txt", "z/y/x.txt"] {
        project.write(path, "abc");
    }
    symlink(&project.user, project.root.join("out")).unwrap();
    let server = project.serve();
    let listed = |arguments| column(&server.data("dir_list", arguments)["items"], "path");
    assert_eq!(listed(json!({"path": "."})), ["z", "a.txt", "B.txt"]);
    assert_eq!(
        listed(json!({"path": "z", "recursive": "true"})),
        ["z/y", "z/y/x.txt"]
    );
    assert_eq!(
        listed(json!({"path": ".", "recursive": true, "only_directories": true})),
        ["z", "z/y"]
    );
    let listing = server.data("dir_list", json!({"path": "."}));
    assert_eq!(listing["path"], json!(project.root));
    assert_eq!(column(&listing["items"], "size"), [0, 3, 3]);
    assert_eq!(
        column(&listing["items"], "type"),
        ["directory", "file", "file"]
    );
    server.refusal("dir_list", json!({"path": "a.txt"}), "INVALID_PARAMS");
    server.refusal("dir_list", json!({"path": "none"}), "FILE_NOT_FOUND");
}

#[test]
fn grep_gives_lines_with_their_context_however_the_file_was_saved() {
    let project = workspace_project();
    let server = project.serve();
    for text in ["one\n  two\nthree\n", "\u{feff}one\r\n  two\r\nthree\r\n"] {
        project.write("d/a.txt", text);
        let found = server.data(
            "grep",
            json!({"pattern": "^ONE$|TWO$", "case_sensitive": false, "context_lines": 1}),
        );
        let expected = json!([
            {
                "file": "d/a.txt",
                "line_number": 1,
                "content": "one",
                "context_before": [],
                "context_after": ["  two"],
            },
            {
                "file": "d/a.txt",
                "line_number": 2,
                "content": "two",
                "context_before": ["one"],
                "context_after": ["three"],
            },
        ]);
        assert_eq!(found["results"], expected);
    }
    assert_eq!(
        server.data("grep", json!({"pattern": "two"}))["results"][0]["context_before"],
        Value::Null
    );
    server.refusal("grep", json!({"pattern": "("}), "INVALID_PARAMS");
    server.refusal(
        "grep",
        json!({"pattern": "a", "file_pattern": "["}),
        "INVALID_PARAMS",
    );
    server.refusal(
        "grep",
        json!({"pattern": "a", "path": "none"}),
        "FILE_NOT_FOUND",
    );
}

#[test]
fn grep_checks_every_file_and_narrows_as_asked() {
    let project = workspace_project();
    for path in [
        "a.py",
        "b.log",
        "src/c.py",
        "src/.env",
        "venv/d.py",
        "../user/private.txt",
    ] {
        project.write(path, "needle\n");
    }
    project.write("e.bin", "\0needle\n");
    project.write(".gitignore", "*.log");
    symlink(&project.user, project.root.join("out")).unwrap();
    symlink("../user/private.txt", project.root.join("link.txt")).unwrap();
    let server = project.serve();
    let files = |mut arguments: Value| {
        arguments["pattern"] = json!("needle");
        column(&server.data("grep", arguments)["results"], "file")
    };
    assert_eq!(files(json!({})), ["a.py", "b.log", "src/c.py"]);
    assert_eq!(files(json!({"recursive": false})), ["a.py", "b.log"]);
    assert_eq!(files(json!({"file_pattern": "*.py"})), ["a.py", "src/c.py"]);
    assert_eq!(
        files(json!({"respect_gitignore": true})),
        ["a.py", "src/c.py"]
    );
    assert_eq!(files(json!({"path": "src/c.py"})), ["src/c.py"]);
    assert_eq!(files(json!({"path": "venv"})), ["venv/d.py"]);
}

#[test]
fn long_results_come_in_order_and_in_pages() {
    let project = workspace_project();
    let names: Vec<String> = (0..600)
        .map(|number| format!("d{}/{number:03}.txt", number / 100))
        .collect();
    for name in &names {
        project.write(name, "needle\n");
    }
    let server = project.serve();
    let joined = |pages: Vec<Value>, field| {
        pages
            .iter()
            .flat_map(|page| column(page, field))
            .collect::<Vec<_>>()
    };
    for max_results in [100, 10_000] {
        let pages = server.pages(
            "grep",
            json!({"pattern": "needle", "max_results": max_results}),
            "results",
        );
        assert_eq!(joined(pages, "file"), names);
    }
    assert_eq!(
        joined(
            server.pages("dir_list", json!({"path": ".", "recursive": true}), "items"),
            "path"
        )[6..],
        names
    );
}
