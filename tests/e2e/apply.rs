//! `glm_apply`: merging a job's diff into the user's tree, and taking it out again.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::calc::*;
use crate::support::*;

#[test]
fn apply_and_undo_keep_the_users_own_edits() {
    let calc = Calc::new();
    let id = &calc.receipt([fix()])["job_id"];
    assert_eq!(calc.apply(id).json()["verified"], true);
    calc.apply(id).answer();
    calc.project.write("calc.py", fixed() + "# mine\n");
    assert_eq!(calc.undo(id).json()["applied"], false);
    assert_eq!(calc.project.read("calc.py"), buggy() + "# mine\n");
    assert_contains(calc.undo(id).fails("INVALID_ARGUMENT"), "not applied");

    calc.project.write("other.py", "");
    let merged = calc.apply(id).json();
    assert_eq!(calc.project.read("calc.py"), fixed() + "# mine\n");
    assert_eq!(merged["verified"], false);
    assert_contains(merged["warnings"].to_string(), "calc.py, other.py");
    assert_eq!(
        calc.project.git(&["status", "--porcelain"]),
        " M calc.py\n?? other.py\n"
    );
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_conflict_writes_nothing_and_other_files_can_still_be_chosen() {
    let calc = Calc::new();
    let id = &calc.receipt([write("added.py", "x = 1\n"), fix()])["job_id"];
    let mine = buggy().replace("a - b", "sum((a, b))");
    calc.project.write("calc.py", &mine);
    assert_contains(calc.apply(id).fails("CONFLICT"), "calc.py");
    let unresolved = calc.delegate([], json!({"continue_job": id, "apply": true}));
    assert_eq!(unresolved.json()["verdict"], "failed");
    assert_contains(
        calc.client
            .call("glm_apply", json!({"job_id": id, "files": ["aded.py"]}))
            .fails("INVALID_ARGUMENT"),
        "`added.py`",
    );
    assert_eq!(calc.project.read("calc.py"), mine);
    assert!(!calc.project.exists("added.py"));

    let partial = calc
        .client
        .call("glm_apply", json!({"job_id": id, "files": ["./added.py"]}))
        .json();
    assert_eq!(partial["files"], json!(["added.py"]));
    assert_eq!(partial["verified"], false);
    calc.project.write("added.py", "x = 2\n");
    calc.undo(id).fails("CONFLICT");
}

#[test]
fn a_write_that_is_refused_rolls_the_others_back() {
    let calc = Calc::new();
    let id = &calc.receipt([fix(), run("ln -s ../user zlink")])["job_id"];
    assert_contains(calc.apply(id).fails("FORBIDDEN"), "nothing was changed");
    assert_eq!(calc.project.read("calc.py"), buggy());
    assert!(!calc.project.exists("zlink"));
    assert_eq!(calc.client.job("status", id).json()["applied"], false);
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn an_apply_that_was_killed_is_finished_by_the_next_server() {
    let calc = Calc::new();
    let id = &calc.receipt([
        fix(),
        run("mkdir many; for n in $(seq 1000 2500); do echo $n > many/$n; done"),
    ])["job_id"];
    let mut applying = calc
        .project
        .command(&["job", "apply", "task-1"])
        .spawn()
        .unwrap();
    eventually("the first file", || calc.project.exists("many/1000"));
    calc.project.kill_all();
    applying.wait().unwrap();
    let client = calc.project.serve();
    eventually("the apply being finished", || {
        client.job("status", id).json()["applied"] == true
    });
    assert_eq!(
        calc.project.root.join("many").read_dir().unwrap().count(),
        1501
    );
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_renamed_or_deleted_file_makes_the_result_unverified() {
    for (command, told) in [
        ("mv util.py helpers.py", "helpers.py"),
        ("rm util.py", "files are gone"),
    ] {
        let calc = Calc::new();
        calc.project.write("util.py", "");
        let id = &calc.receipt([fix()])["job_id"];
        Run::of(calc.project.program("sh").args(["-c", command]), "").success();
        assert_contains(calc.apply(id).json()["warnings"].to_string(), told);
    }
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn a_generated_file_that_git_tracks_can_be_removed() {
    let calc = Calc::new();
    calc.project.write("old/.DS_Store", "");
    calc.project.commit_all();
    assert_eq!(
        calc.delegate(
            [fix(), run("rm -r old")],
            json!({"apply": true, "require": "weak"})
        )
        .json()["applied"],
        true
    );
    assert!(!calc.project.exists("old"));
}

type Tree = BTreeMap<PathBuf, (Vec<u8>, bool)>;

fn trees() -> impl Strategy<Value = Tree> {
    let path = prop::sample::select(vec!["a", "a/b", "a/c d", "보고서.md", "x/y/z", "x/y"])
        .prop_map(PathBuf::from);
    let content = prop::collection::vec(
        prop::sample::select(vec![b'a', b'b', b'\n', b'\r', 0, 0xB0]),
        0..20,
    );
    prop::collection::btree_map(path, (content, any::<bool>()), 1..5).prop_map(|all: Tree| {
        let is_folder = |path: &PathBuf| {
            all.keys()
                .any(|other| other != path && other.starts_with(path))
        };
        all.clone()
            .into_iter()
            .filter(|(path, _)| !is_folder(path))
            .collect()
    })
}

fn plant(folder: &Path, tree: &Tree) {
    for (path, (content, executable)) in tree {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(
            path,
            fs::Permissions::from_mode(if *executable { 0o755 } else { 0o644 }),
        )
        .unwrap();
    }
}

fn survey(folder: &Path) -> Tree {
    let mut tree = Tree::new();
    for entry in ignore::Walk::new(folder).flatten() {
        let path = entry.path();
        if path.is_file() {
            let is_executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
            let relative = path.strip_prefix(folder).unwrap().to_owned();
            tree.insert(relative, (fs::read(path).unwrap(), is_executable));
        }
    }
    tree
}

#[test]
#[ignore = "slow: scripts/test runs it"]
fn apply_gives_the_jobs_tree_and_undo_gives_back_the_users() {
    let config = Config {
        cases: 12,
        max_shrink_iters: 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(trees(), trees()), |(before, after)| {
        prop_assume!(before != after);
        let project = Project::new();
        let work = project.root.join("work");
        plant(&work, &before);
        plant(&project.root.join("wanted"), &after);
        project.mock.work([run("rm -r work && cp -pR wanted work")]);
        project
            .cli(&["delegate", "Replace it", "--review-cycles", "0"])
            .success();
        project.cli(&["job", "apply", "task-1"]).success();
        prop_assert_eq!(survey(&work), after);
        project.cli(&["job", "undo", "task-1"]).success();
        prop_assert_eq!(survey(&work), before);
        Ok(())
    });
    outcome.unwrap();
}
