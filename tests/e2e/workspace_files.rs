//! The file tools: what they keep, what they refuse, and their backups.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use unicode_normalization::UnicodeNormalization;

use crate::support::*;

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "old_string": old, "new_string": new})
}

#[test]
fn all_25_tools_are_listed_and_answer_bad_arguments_with_an_envelope() {
    let project = workspace_project();
    let server = project.serve();
    assert_eq!(server.tools().len(), 25);
    for tool in server
        .tools()
        .iter()
        .filter(|tool| !tool["inputSchema"]["required"].is_null())
    {
        let message = server.refusal(
            &tool["name"].as_str().unwrap()[4..],
            json!({"unknown": 1}),
            "INVALID_PARAMS",
        );
        assert_contains(
            message,
            tool["inputSchema"]["required"][0].as_str().unwrap(),
        );
    }
}

#[test]
fn a_file_is_created_read_deleted_and_brought_back() {
    let project = workspace_project();
    let server = project.serve();
    let created = server.data("file_create", json!({"path": "d/e/a.txt", "content": "한"}));
    assert_eq!(created["path"], json!(project.root.join("d/e/a.txt")));
    assert_eq!(created["size_bytes"], 3);
    server.refusal(
        "file_create",
        json!({"path": "d/e/a.txt", "content": ""}),
        "FILE_EXISTS",
    );
    let read = server.data("file_read", json!({"path": created["path"]}));
    assert_eq!(
        read,
        json!({"content": "한", "encoding": "utf-8", "size_bytes": 3})
    );
    server.refusal(
        "file_create",
        json!({"path": "new/", "content": ""}),
        "INVALID_PARAMS",
    );
    server.refusal("file_delete", json!({"path": "d"}), "INVALID_PARAMS");
    server.refusal(
        "file_rollback",
        json!({"path": "d/e/a.txt"}),
        "FILE_NOT_FOUND",
    );
    let deleted = server.data("file_delete", json!({"path": "d/e/a.txt"}));
    assert_eq!(project.read(deleted["backup_path"].as_str().unwrap()), "한");
    server.refusal("file_read", json!({"path": "d/e/a.txt"}), "FILE_NOT_FOUND");
    server.refusal(
        "file_delete",
        json!({"path": "d/e/a.txt"}),
        "FILE_NOT_FOUND",
    );
    server.data("file_rollback", json!({"path": "d/e/a.txt"}));
    assert_eq!(project.read("d/e/a.txt"), "한");
}

#[test]
fn an_edit_keeps_every_other_byte_and_the_permissions() {
    let project = workspace_project();
    let server = project.serve();
    let cp949 = encoding_rs::EUC_KR.encode("b # 한글 주석입니다\n").0;
    let gbk = encoding_rs::GBK.encode("# 这是一个中文注释\nb\n").0;
    for before in [
        b"a\r\nb\r\nc\nd\r\n",
        &*cp949,
        &*gbk,
        b"\xef\xbb\xbfb",
        b"\xed\x95\x9c \xff b \xfe",
    ] {
        let path = project.write("f", before);
        fs::set_permissions(&path, Permissions::from_mode(0o751)).unwrap();
        server.data("file_edit", edit("f", "b", "B"));
        let expected: Vec<u8> = before
            .iter()
            .map(|&byte| if byte == b'b' { b'B' } else { byte })
            .collect();
        assert_eq!(fs::read(&path).unwrap(), expected);
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o777,
            0o751
        );
    }
}

#[test]
fn an_edit_is_literal_and_needs_exactly_one_match() {
    let project = workspace_project();
    let server = project.serve();
    project.write("f", "a X b");
    server.data("file_edit", edit("f", "X", "$& $$ $1"));
    for old in ["$", "X", ""] {
        server.refusal("file_edit", edit("f", old, "y"), "INVALID_PARAMS");
    }
    assert_eq!(project.read("f"), "a $& $$ $1 b");
}

#[test]
fn encodings_are_honoured_or_detected() {
    let project = workspace_project();
    let server = project.serve();
    let text = "한글 주석입니다";
    server.data(
        "file_create",
        json!({"path": "k", "content": text, "encoding": "CP949"}),
    );
    assert_eq!(
        fs::read(project.root.join("k")).unwrap(),
        &*encoding_rs::EUC_KR.encode(text).0
    );
    assert_eq!(
        server.data("file_read", json!({"path": "k"}))["content"],
        text
    );
    assert_eq!(
        server.data("file_read", json!({"path": "k", "encoding": "latin-1"}))["content"],
        "ÇÑ±Û ÁÖ¼®ÀÔ´Ï´Ù"
    );
    server.refusal(
        "file_read",
        json!({"path": "k", "encoding": "klingon"}),
        "INVALID_PARAMS",
    );
    server.refusal(
        "file_create",
        json!({"path": "n", "content": "😀", "encoding": "cp949"}),
        "INVALID_PARAMS",
    );
    assert!(!project.exists("n"));
}

#[test]
fn a_long_file_comes_in_pages_and_a_huge_binary_or_endless_one_is_refused() {
    let project = workspace_project();
    let server = project.serve();
    let text = "\"한\"\n".repeat(20_000);
    project.write("long", &text);
    let pages = server.pages("file_read", json!({"path": "long"}), "content");
    assert_eq!(
        pages
            .iter()
            .map(|page| page.as_str().unwrap())
            .collect::<String>(),
        text
    );
    project.write("huge", vec![b'a'; (10 << 20) + 1]);
    project.write("binary", b"\x7fELF\0");
    Run::of(project.program("mkfifo").arg("pipe"), "").success();
    for path in ["huge", "binary", "pipe", "."] {
        server.refusal("file_read", json!({"path": path}), "INVALID_PARAMS");
    }
}

#[test]
fn a_name_is_found_in_either_normal_form() {
    let project = workspace_project();
    let server = project.serve();
    let stored: String = "문서/보고서.md".nfd().collect();
    project.write(&stored, "old");
    server.data("file_edit", edit("문서/보고서.md", "old", "new"));
    assert_eq!(
        server.data("file_read", json!({"path": "문서/보고서.md"}))["content"],
        "new"
    );
    assert_eq!(project.read(&stored), "new");
    assert_eq!(
        server.data("dir_list", json!({"path": ".", "recursive": true}))["total_items"],
        2
    );
}

#[test]
fn symlinks_lead_nowhere_outside_and_stay_links_inside() {
    let project = workspace_project();
    let server = project.serve();
    symlink(&project.user, project.root.join("out")).unwrap();
    symlink(project.user.join("n.txt"), project.root.join("dangling")).unwrap();
    for path in ["out/n.txt", "dangling", "../user/n.txt"] {
        server.refusal(
            "file_create",
            json!({"path": path, "content": "x", "overwrite": true}),
            "SANDBOX_VIOLATION",
        );
    }
    assert!(!project.user.join("n.txt").exists());

    project.write("real", "old");
    symlink("real", project.root.join("link")).unwrap();
    server.data("file_edit", edit("link", "old", "new"));
    server.data("file_delete", json!({"path": "link"}));
    assert_eq!(project.read("real"), "new");
    server.data("file_rollback", json!({"path": "link"}));
    assert_eq!(
        fs::read_link(project.root.join("link")).unwrap().to_str(),
        Some("real")
    );
}

#[test]
fn secrets_and_state_are_guarded_in_every_tool() {
    let mut project = workspace_project();
    let home = project.root.join("tools/home");
    project.write(
        home.join("config.toml"),
        format!("[projects.{:?}]\nenv_file = 'vars'", project.root),
    );
    project.set("GLM_CREW_HOME", home);
    let guarded = ".env.staging id_rsa .git/config .glm-crew/roles/a.md .glm_backups/a.bak \
                   data/action_logs.jsonl data/memory/general.json data/schedule.json \
                   tools/home/roles/a.md vars node_modules/a/b.js";
    for path in guarded.split(' ') {
        project.write(path, "hidden");
    }
    project.write(".env.example", "not hidden");
    let server = project.serve();
    for path in guarded.split(' ') {
        let arguments = json!({
            "path": path, "image_path": path, "db_path": path, "cwd": path, "repo_path": path,
            "content": "x", "overwrite": true, "old_string": "hidden", "new_string": "x",
            "pattern": ".", "query": "SELECT 1", "command": "ls",
        });
        let tools = "file_read file_create file_edit file_delete file_rollback dir_list grep \
                     image_analyze db_query shell_exec git_log";
        for tool in tools.split(' ') {
            server.refusal(tool, arguments.clone(), "SANDBOX_VIOLATION");
        }
        assert_eq!(project.read(path), "hidden");
    }
    assert_eq!(
        column(
            &server.data("grep", json!({"pattern": "hidden"}))["results"],
            "file"
        ),
        [".env.example"]
    );
    let listing = server.data("dir_list", json!({"path": ".", "recursive": true}));
    assert_eq!(
        column(&listing["items"], "path"),
        ["data", "tools", ".env.example"]
    );
}

#[test]
fn a_root_below_a_guarded_name_works() {
    let mut project = workspace_project();
    let root = project
        .write("node_modules/lib/a.js", "text")
        .parent()
        .unwrap()
        .to_owned();
    let server = project.set("PROJECT_ROOT", root).serve();
    assert_eq!(
        server.data("file_read", json!({"path": "a.js"}))["content"],
        "text"
    );
    assert_eq!(
        server.data("grep", json!({"pattern": "text"}))["total_matches"],
        1
    );
}

#[test]
fn backups_are_kept_by_full_path_and_count_upward() {
    let project = workspace_project();
    let server = project.serve();
    let set = |path: &str, content: String| {
        server.data(
            "file_create",
            json!({"path": path, "content": content, "overwrite": true}),
        )
    };
    for number in 1..=14 {
        for path in ["a/[x]", "b/[x]", "a/x"] {
            set(path, format!("{path} {number}"));
        }
    }
    for version in [10, -11] {
        server.refusal(
            "file_rollback",
            json!({"path": "a/[x]", "version": version}),
            "INVALID_PARAMS",
        );
    }
    for (path, index, number) in [("a/[x]", -1, 13), ("b/[x]", 1, 12), ("a/x", -2, 5)] {
        let restored = server.data("file_rollback", json!({"path": path, "version": index}));
        assert_eq!(restored["version"], number);
        assert_eq!(project.read(path), format!("{path} {number}"));
        assert_eq!(
            project.read(restored["restored_from"].as_str().unwrap()),
            project.read(path)
        );
    }
}

#[test]
fn a_rollback_can_be_undone_and_touches_nothing_else() {
    let project = workspace_project();
    project.write("f", "one");
    project.write("f.tmp", "mine");
    project.commit_all();
    let server = project.serve();
    server.data("file_edit", edit("f", "one", "two"));
    for expected in ["one", "two"] {
        server.data("file_rollback", json!({"path": "f"}));
        assert_eq!(project.read("f"), expected);
    }
    assert_eq!(project.git(&["status", "--porcelain"]), " M f\n");
}

#[test]
fn nothing_changes_when_the_backup_cannot_be_made() {
    let project = workspace_project();
    project.write("f", "one");
    project.write(".glm_backups", "a file in the way");
    assert_contains(
        project
            .serve()
            .refusal("file_edit", edit("f", "one", "two"), "INTERNAL_ERROR"),
        "backup",
    );
    assert_eq!(project.read("f"), "one");
}
