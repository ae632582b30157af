//! A copy behaves like the user's own checkout.

use std::os::unix::fs::symlink;

use super::{assert_passes, delegate, tool_output};
use crate::sandbox::{Machine, on_each_machine};
use crate::support::calc::{run, write};
use crate::support::*;

on_each_machine!(
    commands_have_git_bash_and_a_temp_folder_that_lasts,
    packages_and_caches_take_writes_and_forget_them,
    toolchains_are_found_behind_links_and_variables,
);

fn commands_have_git_bash_and_a_temp_folder_that_lasts(machine: Machine) {
    let project = machine.project();
    project.write("a \"b\".txt", "old\n");
    project.write(".env", "TOKEN=made-up-secret\n");
    project.commit_all();
    project.git(&["tag", "shop/v1.2"]);
    let work = [
        write("a \"b\".txt", "new\n"),
        run("git diff; git status --short; [[ -d .git ]] && echo {x,y}z > \"$TMPDIR/note\""),
        run("cat \"$TMPDIR/note\"; git log -p --all; git commit -qam Mine && git tag forged"),
        run("git log --format=%s"),
    ];
    let verify = "[[ $(git describe) = shop/v1.2 && ! -e $TMPDIR/note && $USER ]]";
    assert_passes(delegate(&project, verify, work), &["a \"b\".txt"]);
    let output = tool_output(&project);
    for part in ["-old\n+new", "xz yz", "Mine\n"] {
        assert_contains(&output, part);
    }
    assert_lacks(&output, "made-up-secret");
    assert_contains(project.mock.requests()[0].text(), "git has one commit");
    assert_eq!(project.git(&["tag"]).trim(), "shop/v1.2");
}

fn packages_and_caches_take_writes_and_forget_them(machine: Machine) {
    let project = machine.project();
    let package = project.write("node_modules/a/lib/index.js", "theirs\n");
    let lock = project.write(project.user.join(".gradle/wrapper/dists/a.lck"), "theirs\n");
    let verify = "set -e; for file in node_modules/a/lib/index.js $GRADLE_USER_HOME/wrapper/dists/a.lck; \
                  do test $(wc -l <$file) = 1; echo more >>$file; done; \
                  python3 -c 'import os; assert os.isatty(os.openpty()[1])'";
    let outcome = delegate(&project, verify, [write("new", "")]);
    if machine == Machine::WithoutOverlays {
        assert_contains(outcome.json()["warnings"].to_string(), "read-only here");
    } else {
        assert_passes(outcome, &["new"]);
    }
    assert_eq!(
        project.read(package) + &project.read(lock),
        "theirs\ntheirs\n"
    );
}

fn toolchains_are_found_behind_links_and_variables(machine: Machine) {
    let mut project = machine.project();
    let user = project.user.clone();
    project.write_script(user.join("tools/runner"), "cat \"$GOPATH/pkg/mod/module\"");
    project.write(user.join("tools/notes"), "private\n");
    project.write(user.join("work/go/pkg/mod/module"), "");
    project.write(user.join("bin/other"), "");
    symlink("../tools/runner", user.join("bin/run-tests")).unwrap();
    project.write(user.join(".config/go/env"), "GOFLAGS=-mod=mod\n");
    project.write(
        user.join(".m2/settings.xml"),
        "<password>made-up</password>",
    );
    project
        .put_on_path(&user.join("bin"))
        .put_on_path(&user.join("unpacked/bin"))
        .set("GOPATH", user.join("work/go"));
    for path in [
        "unpacked/bin/gofmt",
        "unpacked/pkg/include/textflag.h",
        "pkg/tool/mine.go",
        "unpacked/src/fmt",
        "unpacked/conda-meta/history",
        "unpacked/share/zoneinfo",
        "src/mine",
    ] {
        project.write(user.join(path), "");
    }
    let verify = format!(
        "run-tests && cat ~/.config/go/env {user:?}/unpacked/src/fmt && cat {user:?}/unpacked/share/zoneinfo && \
         ! cat {user:?}/src/mine && \
         ! cat {user:?}/tools/notes && ! cat {user:?}/.m2/settings.xml"
    );
    assert_passes(delegate(&project, &verify, [write("new", "")]), &["new"]);
}

#[test]
#[ignore = "needs the toolchains that scripts/test installs"]
fn packages_above_the_project_or_behind_a_link_are_there() {
    let project = Project::new();
    let above = project.root.parent().unwrap();
    project.write(above.join("node_modules/hoisted/index.js"), "");
    project.write(above.join("environments/shop/pyvenv.cfg"), "");
    symlink(above.join("environments/shop"), project.root.join(".venv")).unwrap();
    let verify = "node -e 'require(\"hoisted\")' && cat .venv/pyvenv.cfg";
    assert_passes(delegate(&project, verify, [write("new", "")]), &["new"]);
}

#[test]
fn a_worktree_has_the_settings_of_its_checkout_and_is_no_part_of_it() {
    let mut project = Project::new();
    project.write(".gitignore", ".glm-crew\n.env\n");
    project.commit_all();
    project.write(
        ".glm-crew/config.toml",
        "[delegate]\nenv = { SHOP = 'open' }",
    );
    project.write(".env", "MODE=test\n");
    project.configure(format!(
        "[projects.{:?}]\ntrusted = true\nenv_file = '.env'",
        project.root
    ));
    project.git(&["worktree", "add", "--detach", "agents/topic"]);
    let verify = "test $SHOP-$MODE = open-test && test ! -e agents/topic && git status";
    assert_passes(delegate(&project, verify, [write("new", "")]), &["new"]);

    let topic = project.root.join("agents/topic");
    project.set("PROJECT_ROOT", &topic);
    assert_passes(delegate(&project, verify, [write("new", "")]), &["new"]);

    let impostor = project.root.with_file_name("impostor");
    project.write(impostor.join(".git"), project.read(topic.join(".git")));
    project.set("PROJECT_ROOT", &impostor);
    assert_passes(
        delegate(&project, "test -z $MODE", [write("new", "")]),
        &["new"],
    );
}

#[test]
#[ignore = "needs the toolchains that scripts/test installs"]
fn a_monorepo_is_checked_where_the_diff_touches_it() {
    let project = Project::new();
    project.write("package.json", r#"{"scripts": {"test": "exit 1"}}"#);
    project.write("backend/pyproject.toml", "[tool.pytest]");
    project.write_script("backend/.venv/bin/python", "test -e new");
    project.write("backend/.venv/pyvenv.cfg", "");
    assert_passes(
        delegate(&project, "", [write("backend/new", "")]),
        &["backend/new"],
    );
    let receipt = delegate(&project, "", [write("new", "")]).json();
    assert_eq!(receipt["verdict"], "failed");
    assert_eq!(receipt["verify"]["command"], "npm test");
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_command_that_takes_too_much_is_stopped() {
    for machine in [Machine::Bubblewrap, Machine::Landlock] {
        let project = machine.project();
        machine.configure(&project, "memory_mib = 100\nprocesses = 20\nfile_mib = 1");
        let work = [
            run("python3 -c 'import time; held = b\"x\" * (200 << 20); time.sleep(100)'"),
            run("for n in {1..30}; do sleep 100 & done; wait"),
            run("head -c 2M /dev/zero > \"$TMPDIR/large\""),
            write("new", ""),
        ];
        assert_passes(delegate(&project, "true", work), &["new"]);
        for setting in ["memory_mib", "processes", "file_mib"] {
            assert_contains(tool_output(&project), format!("`[sandbox] {setting}`"));
        }
    }
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn files_in_the_sandboxs_own_tmp_count_as_memory() {
    let project = Machine::Bubblewrap.project();
    Machine::Bubblewrap.configure(&project, "memory_mib = 100");
    let work = [
        run("head -c 200M /dev/zero > /tmp/large; sleep 20"),
        write("new", ""),
    ];
    assert_passes(delegate(&project, "true", work), &["new"]);
    assert_contains(tool_output(&project), "`[sandbox] memory_mib`");
}

#[test]
#[ignore = "needs the toolchains that scripts/test installs"]
fn java_has_a_temp_folder_under_landlock() {
    let project = Machine::Landlock.project();
    let source = r#"class Temp { public static void main(String[] words) throws Exception {
        java.io.File.createTempFile("shop", null); } }"#;
    assert_passes(
        delegate(&project, "java Temp.java", [write("Temp.java", source)]),
        &["Temp.java"],
    );
}
