use base::workspace::Blob;
use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use proptest::prelude::*;
use tempfile::TempDir;

use super::paths::parents;
use super::*;
use base::config::{Environment, Home, Settings};
use base::error::{Code, Result};
use base::testing::write_file;

struct Fixture {
    folder: TempDir,
    settings: Settings,
}

impl Fixture {
    /// A project in which each file holds its own path.
    fn new(paths: &str, gitignore: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("project");
        write_file(&root, ".gitignore", gitignore);
        for path in paths.split_whitespace() {
            write_file(&root, path, path);
        }
        let mut environment = Environment::read(None, None).unwrap().with_root(root);
        environment.home = Home::within(&folder.path().join("home"), folder.path().join("user"));
        Self {
            settings: Settings::load(&environment).unwrap(),
            folder,
        }
    }

    fn copy(&self) -> Result<PrivateCopy> {
        PrivateCopy::create(&self.folder.path().join("copy"), &self.settings)
    }

    fn track(&self, paths: &str) {
        let mut git = std::process::Command::new("sh");
        git.args(["-c", &format!("git init -q && git add -f {paths}")])
            .current_dir(&self.settings.directory);
        assert!(git.status().unwrap().success());
    }
}

fn files(root: &Path) -> BTreeMap<String, Blob> {
    let mut files = BTreeMap::new();
    for entry in ignore::WalkBuilder::new(root)
        .standard_filters(false)
        .build()
        .flatten()
    {
        let metadata = entry.metadata().unwrap();
        if !metadata.is_dir() {
            let path = entry.path().strip_prefix(root).unwrap().to_str().unwrap();
            files.insert(
                path.to_owned(),
                scan::read(entry.path(), &metadata).unwrap(),
            );
        }
    }
    files
}

fn listed(root: &Path) -> String {
    files(root).into_keys().collect::<Vec<_>>().join(" ")
}

fn changed(copy: &PrivateCopy) -> String {
    copy.changes()
        .unwrap()
        .into_iter()
        .map(|change| change.path)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn the_copy_holds_sources_and_build_inputs_and_mounts_the_rest() {
    let mut fixture = Fixture::new(
        "a.py x.log kept.log logs/kept logs/other .env t/a.key t/b.key .glm-crew/config.toml \
         __pycache__/a.pyc p/_version.py p.egg-info/PKG-INFO web/node_modules/m/i.js web/dist/i.js \
         py/pyvenv.cfg data/set local/a local/b t/node_modules/fixture.js rust/Cargo.toml \
         settings.test",
        "\u{feff}*.log\r\nlogs/\r\n_version.py\r\ndist\r\n/data\r\nlocal\r\n",
    );
    fixture.track("kept.log logs/kept t");
    fixture.settings.delegate.include = ["data/", "local/a", "t/a.key", ".env"]
        .map(String::from)
        .into();
    fixture.settings.project.env_file = Some("settings.test".into());
    let copy = fixture.copy().unwrap();
    assert_eq!(
        listed(copy.tree()),
        ".gitignore a.py kept.log local/a logs/kept p.egg-info/PKG-INFO p/_version.py \
         rust/Cargo.toml t/a.key t/node_modules/fixture.js"
    );
    let mut mounted: Vec<&str> = copy
        .snapshot
        .mounted
        .iter()
        .map(|mount| mount.path.as_str())
        .collect();
    mounted.sort_unstable();
    assert_eq!(
        mounted,
        ["data", "py", "rust/target", "web/dist", "web/node_modules"]
    );
    assert_eq!(changed(&copy), "");
}

#[test]
fn only_real_work_is_a_change_and_a_reset_removes_the_rest() {
    let fixture = Fixture::new(
        "a.py kept.log _version.py package.json",
        "*.log\n_version.py\n",
    );
    fixture.track("kept.log");
    let copy = fixture.copy().unwrap();
    let written = "kept.log new.log _version.py .env .git/config __pycache__/a.pyc dist/a.js \
                   src/build/b.py node_modules/m";
    for path in written.split(' ') {
        write_file(copy.tree(), path, "new");
    }
    assert_eq!(changed(&copy), "kept.log src/build/b.py");
    let leftovers = copy.reset(&copy.changes().unwrap()).unwrap();
    assert_eq!(
        leftovers,
        [
            ".env",
            ".git",
            "_version.py",
            "dist",
            "new.log",
            "node_modules"
        ]
    );
    assert_eq!(
        listed(copy.tree()),
        ".gitignore _version.py a.py kept.log package.json src/build/b.py"
    );
    assert_eq!(
        fs::read(copy.tree().join("_version.py")).unwrap(),
        b"_version.py"
    );
}

#[test]
fn a_restored_modification_time_hides_nothing_from_the_diff_or_from_build_tools() {
    let fixture = Fixture::new("a.py", "");
    let copy = fixture.copy().unwrap();
    let file = copy.tree().join("a.py");
    let modified = || fs::metadata(&file).unwrap().modified().unwrap();
    let before = modified();
    write_file(copy.tree(), "a.py", "b.py");
    File::open(&file).unwrap().set_modified(before).unwrap();
    assert_eq!(changed(&copy), "a.py");
    copy.reset(&copy.changes().unwrap()).unwrap();
    assert!(modified() > before);
}

#[test]
fn a_compiled_module_goes_once_its_language_is_changed() {
    let fixture = Fixture::new("a.py fast.c fast.so", "*.so");
    let copy = fixture.copy().unwrap();
    for (source, stays) in [("a.py", true), ("fast.c", false)] {
        write_file(copy.tree(), source, "new");
        copy.reset(&copy.changes().unwrap()).unwrap();
        assert_eq!(copy.tree().join("fast.so").exists(), stays);
    }
}

#[test]
fn symlinks_are_never_followed() {
    let fixture = Fixture::new("src/a.py", "");
    let copy = fixture.copy().unwrap();
    let outside = fixture.folder.path().join("outside");
    write_file(&outside, "a.py", "mine");
    fs::remove_dir_all(copy.tree().join("src")).unwrap();
    symlink(&outside, copy.tree().join("src")).unwrap();
    let mut changes = copy.changes().unwrap().to_vec();
    assert_eq!(
        changes
            .iter()
            .map(|change| change.after.as_ref().map(|blob| blob.mode))
            .collect::<Vec<_>>(),
        [Some(0o120000), None]
    );
    changes[1].after = changes[1].before.clone();
    assert_eq!(copy.reset(&changes).unwrap_err().code, Code::Conflict);
    changes[1].path = "../outside/a.py".into();
    assert_eq!(copy.reset(&changes[1..]).unwrap_err().code, Code::Forbidden);
    copy.reset(&[]).unwrap();
    assert_eq!(listed(copy.tree()), ".gitignore src/a.py");
    assert_eq!(fs::read(outside.join("a.py")).unwrap(), b"mine");
}

#[test]
fn what_is_over_a_limit_is_refused_by_name() {
    let fixture = Fixture::new("", "");
    let huge = fixture.settings.directory.join("huge.bin");
    File::create(&huge).unwrap().set_len(3 << 30).unwrap();
    let refusal = fixture.copy().err().unwrap();
    assert!(
        refusal.code == Code::InvalidArgument && refusal.message.contains("huge.bin"),
        "{refusal}"
    );
    fs::remove_file(huge).unwrap();

    let copy = fixture.copy().unwrap();
    File::create(copy.tree().join("dump.bin"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    assert!(copy.changes().unwrap_err().message.contains("dump.bin"));
    assert_eq!(copy.reset(&[]).unwrap(), ["dump.bin"]);
}

#[test]
fn the_manifest_goes_by_content_and_mode() {
    let fixture = Fixture::new("same edited moved run x.log", "*.log");
    let root = &fixture.settings.directory;
    symlink("same", root.join("link")).unwrap();
    let manifest = fixture.copy().unwrap().manifest();
    let drift = || manifest.drift(root, &source_files(&fixture.settings).unwrap());
    write_file(root, "same", "same");
    write_file(root, "x.log", "more");
    assert_eq!(drift(), Drift::default());

    let modified = fs::metadata(root.join("edited"))
        .unwrap()
        .modified()
        .unwrap();
    write_file(root, "edited", "EDITED");
    File::open(root.join("edited"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    fs::rename(root.join("moved"), root.join("renamed")).unwrap();
    fs::set_permissions(root.join("run"), Permissions::from_mode(0o755)).unwrap();
    assert_eq!(drift().changed, ["edited", "renamed", "run"]);
    assert_eq!(drift().gone, ["moved"]);
}

#[test]
fn the_oldest_index_is_upgraded_whole_and_keeps_its_time() {
    let fixture = Fixture::new("a.py d/b.py node_modules/m", "");
    let copy = fixture.copy().unwrap();
    let index = copy.folder.join("snapshot.json");
    let mut oldest = fs::read_to_string(&index).unwrap();
    for field in [
        "ignore_files",
        "withheld",
        "commit",
        "modified",
        "fingerprint",
    ] {
        oldest = oldest.replace(field, "unknown");
    }
    fs::write(&index, oldest.replace("mounted", "lent")).unwrap();
    let made_at = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1000);
    File::open(&index).unwrap().set_modified(made_at).unwrap();

    for _ in 0..2 {
        super::upgrade_index(&copy.folder).unwrap();
        let opened = PrivateCopy::open(&copy.folder).unwrap();
        assert_eq!(opened.manifest(), copy.manifest());
        assert_eq!(opened.snapshot.mounted[0].path, "node_modules");
        assert_eq!(fs::metadata(&index).unwrap().modified().unwrap(), made_at);
    }
}

/// An action, a path and a content.
type Step = (u8, String, String);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec((0..5_u8, "[ab](/[ab]){0,2}", "[ab]{1,2}"), 0..6)
}

fn disturb(tree: &Path, steps: &[Step]) {
    for (action, path, content) in steps {
        for folder in parents(path) {
            let folder = tree.join(folder);
            if !fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir()) {
                crate::remove_tree(&folder).unwrap();
                fs::create_dir(folder).unwrap();
            }
        }
        let file = tree.join(path);
        crate::remove_tree(&file).unwrap();
        match action {
            0 => {}
            1 => symlink(content, file).unwrap(),
            _ => {
                let mode = if *action == 2 { 0o755 } else { 0o644 };
                fs::write(&file, content).unwrap();
                fs::set_permissions(file, Permissions::from_mode(mode)).unwrap();
            }
        }
    }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 48, ..base::testing::seeded() })]

    #[test]
    fn a_reopened_copy_is_reset_to_any_earlier_state(
        original in steps(),
        kept in steps(),
        taken_back in steps(),
    ) {
        let fixture = Fixture::new("", "");
        disturb(&fixture.settings.directory, &original);
        let copy = fixture.copy().unwrap();
        disturb(copy.tree(), &kept);
        let state = files(copy.tree());
        let changes = copy.changes().unwrap();
        disturb(copy.tree(), &taken_back);

        let copy = PrivateCopy::open(&copy.folder).unwrap();
        copy.reset(&changes).unwrap();
        prop_assert_eq!(files(copy.tree()), state);
        prop_assert_eq!(copy.changes().unwrap(), changes);
        copy.reset(&[]).unwrap();
        prop_assert_eq!(files(copy.tree()), files(&fixture.settings.directory));
    }
}
