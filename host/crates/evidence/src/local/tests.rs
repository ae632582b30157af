//! The lab on real trees, and the settings that such tests run under.

use crate::TestCommand;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::*;
use base::config::{Backend, Environment, Home};
use base::testing::write_file;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(3)
        .unwrap()
}

pub fn tools() -> PathBuf {
    let target = std::env::var_os("CARGO_TARGET_DIR");
    let target = target.map_or_else(|| repository().join("target"), PathBuf::from);
    target.join("tmp/ecosystems")
}

pub fn settings_for(folder: &Path, backend: Backend) -> Settings {
    let root = folder.join("project");
    fs::create_dir(&root).unwrap();
    let mut environment = Environment::read(None, None).unwrap().with_root(root);
    let user = environment.home.user.clone();
    environment.home = Home::within(&folder.join("home"), user);
    let mut settings = Settings::load(&environment).unwrap();
    settings.sandbox.backend = backend;
    settings.sandbox.readable.push(tools());

    let tools = tools().display().to_string();
    let inherited = std::env::var("PATH").unwrap();
    let variables = format!(
        "PATH={tools}/python/bin:{tools}/node/node_modules/.bin:{tools}/bin:{inherited}\n\
         TOOLS={tools}\nSHOP_TOKEN=made-up-secret-value\n"
    );
    fs::write(folder.join("variables"), variables).unwrap();
    settings.project.env_file = Some(folder.join("variables"));
    settings
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_at_once_see_only_their_own_changes() {
    let folder = tempfile::tempdir().unwrap();
    let settings = Arc::new(settings_for(folder.path(), Backend::Auto));
    write_file(&settings.directory, "word", "old\n");
    let copy = PrivateCopy::create(&folder.path().join("copy"), &settings).unwrap();
    let lab = LocalLab::open(&settings, Arc::new(copy)).await.unwrap();
    let test = TestCommand::new("cat word; ls; touch litter", Duration::from_secs(60));

    let words = ["one", "two", "three", "four"];
    let runs = words.map(|word| {
        let changes = [Change::of("word", "old", word)].into();
        lab.run(RunSpec::deciding(test.clone(), &changes))
    });
    for (word, run) in words.iter().zip(futures::future::join_all(runs).await) {
        assert_eq!(run.unwrap().output, format!("{word}\nword"));
    }
}
