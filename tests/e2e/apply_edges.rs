//! Applies that meet an editor, a full disk, odd file names or a sparse checkout.

use std::fs;
use std::io::Write;

use crate::support::calc::*;
use crate::support::*;

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_save_through_an_open_descriptor_is_never_lost() {
    let calc = Calc::new();
    let id = &calc.receipt([write("added.py", "x = 1\n"), fix()])["job_id"];
    let path = calc.project.root.join("calc.py");
    let mut editor = fs::File::options().append(true).open(path).unwrap();
    assert_contains(
        calc.apply(id).fails("CONFLICT"),
        "`calc.py` open for writing",
    );
    assert!(!calc.project.exists("added.py"));
    editor.write_all(b"# mine\n").unwrap();
    drop(editor);
    calc.apply(id).answer();
    assert_eq!(calc.project.read("calc.py"), fixed() + "# mine\n");
}

/// Runs a script in which `disk` is a file system of 256 KiB that holds what the folder held.
#[cfg(target_os = "linux")]
fn on_small_disk(project: &Project, disk: &str, script: &str) -> String {
    let script = format!(
        r#"cp -a "$1" ~/seed && mount -t tmpfs -o size=256k disk "$1" && cp -a ~/seed/. "$1" &&
        cd "$PROJECT_ROOT" && {script}"#
    );
    let mut command = project.program("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &script]);
    command
        .arg(env!("CARGO_BIN_EXE_glm-crew"))
        .arg(project.root.join(disk));
    Run::of(&mut command, "").success().stdout
}

#[cfg(target_os = "linux")]
#[test]
fn a_disk_that_fills_gets_all_of_a_diff_or_nothing() {
    // In the second case the files are on another file system than the backups.
    for disk in [".", "parts"] {
        let project = Project::new();
        for number in 0..10 {
            project.write(format!("parts/{number}.txt"), "old\n");
        }
        project
            .mock
            .work([run("sed -i s/old/new/ parts/*; rm parts/9.txt")]);
        project
            .cli(&["delegate", "Renew", "--verify", "true"])
            .success();
        let script = r#"for pages in 0 1 3 6 9 12 20; do
            cat /dev/zero > "$1/filler" 2> /dev/null; truncate -s -$((pages * 4096)) "$1/filler"
            "$0" job apply task-1 2>&1 | grep -o DISK_FULL; rm "$1/filler"
            echo $(cat parts/* | uniq -c) $(find . -name '.glm-staged*' -o -name staging)
        done"#;
        let printed = on_small_disk(&project, disk, script);
        let outcomes = printed
            .replace("DISK_FULL\n10 old\n", "0")
            .replace("9 new\n", "1");
        assert!(
            outcomes.starts_with("000") && outcomes.ends_with('1'),
            "{printed}"
        );
        assert_eq!(outcomes.len(), 7, "{printed}");
    }
}

#[test]
fn git_takes_the_diff_of_any_file_and_a_name_means_that_file_alone() {
    let calc = Calc::new();
    for name in ["app/[id]/page", "app/i/page", "tab\t\"q\" é\\"] {
        calc.project.write(name, b"old \xe9\r\n");
    }
    calc.project.commit_all();
    let script = "sed -i s/old/new/ app/*/page tab*; touch 'empty file'; chmod +x calc.py; \
                  printf '\\0\\1' > logo";
    let id = &calc
        .delegate([run(script)], json!({"verify": "true"}))
        .json()["job_id"];
    let chosen = json!({"job_id": id, "files": ["app/[id]/page"]});
    assert_eq!(
        calc.client.call("glm_apply", chosen).json()["files"],
        json!(["app/[id]/page"])
    );
    calc.undo(id).answer();

    let patch = calc
        .project
        .command(&["job", "diff", "task-1"])
        .output()
        .unwrap();
    calc.project.write("../job.patch", patch.stdout);
    calc.project.git(&["apply", "../job.patch"]);
    assert_eq!(calc.client.job("status", id).json()["applied"], true);
}

#[test]
fn a_protected_name_is_not_taken_for_a_pattern() {
    let calc = Calc::new();
    calc.project.write("app/[id]/page", "old\n");
    calc.project.write("app/i/page", "old\n");
    let arguments = json!({"verify": "true", "protect": ["app/[id]/page"]});
    let receipt = calc
        .delegate([run("sed -i s/old/new/ app/*/page")], arguments)
        .json();
    assert_eq!(changed(&receipt), ["app/i/page"]);
}

#[test]
fn creating_a_file_that_a_sparse_checkout_left_out_is_warned_of() {
    let calc = Calc::new();
    calc.project.write("hidden/tool.py", "kept = True\n");
    calc.project.commit_all();
    calc.project.git(&["sparse-checkout", "set", "elsewhere"]);
    let work = [fix(), write("hidden/tool.py", "x = 1\n")];
    let receipt = calc
        .delegate(work, json!({"apply": true, "require": "weak"}))
        .json();
    assert_eq!(receipt["applied"], false);
    for reply in [&receipt, &calc.apply(&receipt["job_id"]).json()] {
        assert_contains(reply["warnings"].to_string(), "sparse checkout");
        assert_contains(reply["warnings"].to_string(), "hidden/tool.py");
    }
}

#[test]
fn verified_goes_by_content() {
    let calc = Calc::new();
    let notes = calc.project.write("notes.txt", "same\n");
    let modified = notes.metadata().unwrap().modified().unwrap();
    let id = &calc.receipt([fix()])["job_id"];
    for (text, verified) in [("same\n", true), ("SAME\n", false), ("same\n", true)] {
        calc.project.write("notes.txt", text);
        fs::File::open(&notes)
            .unwrap()
            .set_modified(modified)
            .unwrap();
        assert_eq!(calc.apply(id).json()["verified"], verified, "{text}");
    }
}
