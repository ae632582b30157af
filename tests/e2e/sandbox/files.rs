//! What a command may read and write.

use super::commands::sh;
use super::machine::{Machine, on_each_machine};
use crate::support::calc::run;
use crate::support::*;

on_each_machine!(
    only_the_project_and_a_private_temp_folder_are_writable,
    toolchains_are_readable_and_the_rest_of_the_home_folder_is_not,
    a_copy_shows_no_secret_and_nothing_of_the_real_tree,
    packages_and_build_folders_show_what_they_ship_and_no_secret,
);

fn only_the_project_and_a_private_temp_folder_are_writable(machine: Machine) {
    let project = machine.project();
    let beside = project.write("../beside", "mine");
    let private = project.write("../user/private", "mine");
    let client = project.serve();
    let script = format!(
        "echo x > made; echo x > {beside:?}; ln {private:?} link; echo x > link; mv {private:?} .; \
         python3 -c 'import os, sys; os.truncate(sys.argv[1], 0)' {beside:?}; \
         echo x > ${{TMPDIR:-/tmp}}/note && echo x > ~/note && echo kept for now"
    );
    assert_contains(sh(&client, &script), "kept for now");
    assert_eq!(project.read("made"), "x\n");
    assert_eq!(project.read(beside), "mine");
    assert_eq!(project.read(private), "mine");
    assert_eq!(
        sh(
            &client,
            "cat ${TMPDIR:-/tmp}/note ~/note 2>&1 | grep -c 'No such file'"
        ),
        "2"
    );
}

fn toolchains_are_readable_and_the_rest_of_the_home_folder_is_not(machine: Machine) {
    let mut project = machine.project();
    project.set("DEPLOY_TOKEN", "made-up-secret");
    let open = [
        ".cargo/registry/a",
        ".nvm/a",
        ".local/share/uv/python/a",
        "named/a",
    ];
    let closed = [
        ".cargo/credentials.toml",
        ".cargo/config.toml",
        ".npmrc",
        ".local/share/uv/credentials/a",
        "crew/key",
    ];
    let mut paths = Vec::new();
    for (names, text) in [
        (&open[..], "tool"),
        (&closed[..], "token = 'made-up-secret'"),
    ] {
        for name in names {
            let path = project.write(project.user.join(name), text);
            paths.push(format!("{path:?}"));
        }
    }
    machine.configure(&project, "readable = ['~/named']");
    let client = project.serve();
    let output = sh(
        &client,
        &format!(
            "cat {} ~/.nvm/a 2>/dev/null; env; cat /proc/{}/environ",
            paths.join(" "),
            client.process_id()
        ),
    );
    assert_contains(&output, "tool".repeat(open.len() + 1));
    assert_lacks(&output, "made-up-secret");
    assert_lacks(&output, "ZAI_API_KEY");
}

fn a_copy_shows_no_secret_and_nothing_of_the_real_tree(machine: Machine) {
    let project = machine.project();
    project.write(".gitignore", "notes.txt\ndist/\ndata/\nnode_modules/\n");
    for path in [".env", "notes.txt", "dist/.env", "data/deep/server.key"] {
        project.write(path, "made-up-secret");
    }
    let source = project.write("source", "mine ");
    let package = project.write("node_modules/a/index.js", "mine ");
    project.write("data/deep/set", "mine ");
    machine.configure(&project, "[delegate]\ninclude = ['data']");
    let command = format!(
        "cat node_modules/a/index.js data/deep/set; for folder in . {:?}; do (cd $folder; \
         cat .env notes.txt dist/.env data/deep/server.key; echo x > source; \
         echo x > node_modules/a/index.js); done",
        project.root
    );
    project.mock.work([run(&command)]);
    project
        .serve()
        .call(
            "glm_delegate",
            json!({"task": "Look around", "verify": "true"}),
        )
        .json();
    let output = project.mock.requests()[1].tool_results().concat();
    assert_contains(&output, "mine mine");
    assert_lacks(&output, "made-up-secret");
    assert_eq!(project.read(source), "mine ");
    assert_eq!(project.read(package), "mine ");
}

fn packages_and_build_folders_show_what_they_ship_and_no_secret(machine: Machine) {
    let project = machine.project();
    project.write(
        ".gitignore",
        "dist/\ndata/\nnode_modules/\ntarget/\n.venv/\n.bundle/\n",
    );
    project.write(".venv/pyvenv.cfg", "");
    let site = ".venv/lib/python3/site-packages";
    let record = "proxy/ca.key,sha256=x,5\r\nproxy/.env,sha256=x,0\r\n";
    project.write(format!("{site}/proxy-1.dist-info/RECORD"), record);
    let secrets = [
        "dist/config/secrets.yml",
        "dist/variables",
        "data/prod.tfvars",
        "target/classes/secrets.properties",
        "node_modules/.env",
        "node_modules/a/deep/server.pem",
        "node_modules/a/secrets.json",
        ".venv/secrets.toml",
        ".venv/bin/postactivate",
        "node_modules/auth.json",
        "dist/auth.json",
        ".bundle/config",
        &format!("{site}/proxy/.env"),
    ];
    for path in secrets {
        project.write(path, "BUNDLE_GEMS__TEST=1 # made-up-secret");
    }
    let shipped = [
        "node_modules/a/secrets.js",
        "node_modules/a/secrets/package.json",
        "node_modules/a/secret_manager_config.json",
        "node_modules/a/named.key",
        &format!("{site}/certifi/cacert.pem"),
        &format!("{site}/proxy/ca.key"),
    ];
    for path in shipped {
        project.write(path, "mine ");
    }
    project.write(
        "node_modules/a/Root1.pem",
        "mine -----BEGIN CERTIFICATE-----",
    );
    let settings = format!(
        "[delegate]\ninclude = ['data', 'node_modules/a/named.key']\n\
         [projects.{:?}]\nenv_file = 'dist/variables'",
        project.root
    );
    machine.configure(&project, &settings);
    let command = format!(
        "for folder in . {:?}; do (cd $folder; cat {}); done; cat {} node_modules/a/Root1.pem",
        project.root,
        secrets.join(" "),
        shipped.join(" ")
    );
    project.mock.work([run(&command)]);
    let arguments = json!({"task": "Look around", "verify": "true"});
    project.serve().call("glm_delegate", arguments).json();
    let output = project.mock.requests()[1].tool_results().concat();
    assert_contains(&output, "mine ".repeat(7));
    assert_lacks(&output, "made-up-secret");
    for path in secrets {
        assert_contains(project.read(path), "made-up-secret");
    }
}

#[test]
#[ignore = "needs the bubblewrap that scripts/test installs"]
fn a_secret_stays_hidden_however_new_it_is_and_wherever_a_command_would_move_it() {
    let project = Machine::Bubblewrap.project();
    project.write("config/deep/plain", "");
    let client = project.serve();
    sh(&client, "true");
    for path in [
        "config/deep/.env.local",
        "config/.ssh/config",
        "config/deep/secrets.yml",
        ".glm_backups/old.bak",
    ] {
        project.write(path, "made-up-secret");
    }
    let read_all = "find . -exec cat {} + 2>&1";
    let moves = "mkdir node_modules; mv config/deep node_modules; ln config/deep/.env.local link; \
                 umount config/.ssh";
    assert_lacks(
        sh(&client, &format!("{read_all}; {moves}; {read_all}")) + &sh(&client, read_all),
        "made-up-secret",
    );
    assert_eq!(project.read("config/deep/.env.local"), "made-up-secret");
}
