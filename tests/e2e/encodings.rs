//! Files that must be UTF-8, as editors on Windows save them.

use crate::support::*;

/// "Größe" in Windows-1252, on the second line.
const LEGACY: &[u8] = b"# Sizes\r\n# Gr\xf6\xdfe\r\n";

#[test]
fn a_file_in_another_encoding_is_refused_with_its_name_and_line() {
    for (path, arguments) in [
        ("config.toml", &["run", "backend", "Hello"][..]),
        ("variables", &["run", "backend", "Hello"]),
        ("roles/sizes.md", &["run", "sizes", "Hello"]),
    ] {
        let project = Project::new();
        let env_file = project.home.join("variables");
        project.configure(format!(
            "[projects.{:?}]\nenv_file = {env_file:?}",
            project.root
        ));
        project.write(project.home.join(path), LEGACY);
        let refusal = project.cli(arguments).exits(1).stderr;
        assert_contains(&refusal, path);
        assert_contains(&refusal, "line 2 is not UTF-8");
        assert_eq!(project.mock.count(), 0);
    }
}

#[test]
fn a_task_in_another_encoding_is_refused() {
    let project = Project::new();
    let task = std::fs::File::open(project.write("task.txt", LEGACY)).unwrap();
    let output = project
        .command(&["run", "backend", "-"])
        .stdin(task)
        .stderr(std::process::Stdio::piped())
        .output()
        .unwrap();
    assert_contains(
        String::from_utf8(output.stderr).unwrap(),
        "standard input: line 2 is not UTF-8",
    );
    assert_eq!(project.mock.count(), 0);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let project = Project::new();
    let settings = "\u{feff}[roles.backend]\r\nstandards = '''Größe\r\nzählt'''\r\n";
    project.write(project.home.join("config.toml"), settings);
    project.mock.work([]);
    Run::of(
        &mut project.command(&["run", "backend", "-"]),
        "\u{feff}One\r\nTwo\r\n",
    )
    .success();
    let request = project.mock.requests()[0].text();
    assert_contains(&request, "Größe\nzählt");
    assert_contains(&request, "One\nTwo");
    assert_lacks(&request, "\u{feff}");
}

#[test]
fn a_stray_byte_garbles_no_search_and_is_not_lost_in_a_rewrite() {
    let calc = calc::Calc::new();
    let content = ["# Größe für Äpfel\n# Maß ".as_bytes(), b"\xe9\n"].concat();
    calc.project.write("sizes.py", content);
    let receipt = calc.receipt([
        call("grep", json!({"pattern": "# Ma"})),
        calc::write("sizes.py", "# Maß \u{fffd}\n"),
        calc::fix(),
    ]);
    let results = calc.project.mock.requests()[2].tool_results();
    assert_contains(&results[0], "Maß");
    assert_contains(&results[1], "bytes that are not utf-8");
    assert_eq!(calc::changed(&receipt), ["calc.py"]);
}

#[test]
fn a_search_shows_source_in_another_encoding_as_it_reads() {
    let project = Project::new();
    project.write("sizes.py", b"# Die Gr\xf6\xdfe der Schachtel\n");
    project
        .mock
        .work([call("grep", json!({"pattern": "Schachtel"}))]);
    project.cli(&["ask", "How large?"]).success();
    assert_contains(project.mock.requests()[1].tool_results().concat(), "Größe");
}
