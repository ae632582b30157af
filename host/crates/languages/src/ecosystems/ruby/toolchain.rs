//! Bundler and Rake.

use crate::ecosystems::linters::{Given, Linter};
use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Builds, Guess, Installation, Manifests, Packages, Programs, ToolVariables, Toolchain,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: &[],
        tests_its_parts: true,
        tests_only_itself: false,
    },
    programs: Programs {
        wrappers: &["bundle"],
        prefixes: &["bundle exec"],
        interpreters: &["ruby"],
        task_files: &[],
        chores: &["rubocop"],
        many_steps: &[],
        native_linters: &[],
    },
    linters: &[Linter {
        program: "rubocop",
        command: "rubocop --force-exclusion --format emacs",
        signs: &[(".rubocop.yml", "")],
        extensions: &["rb"],
        is_given: Given::AllFiles,
    }],
    manifests: Manifests {
        names: &["Gemfile"],
        only_dependencies: &["Gemfile"],
        layout: None,
        dependency_files: patterns![r"(^|/)(Gemfile(\.lock)?|[^/]+\.gemspec)$"],
        lock_files: patterns![],
        dependency_lines: &[(r"(^|/)Gemfile$", r#"(?m)^\s*gem\s+["']([^"']+)"#)],
        build_scripts: &["Rakefile"],
    },
    packages: Some(Packages {
        is_folder: None,
        folders: &[".bundle"],
        links: &[],
        metadata_folders: &[],
        building_installers: &[],
        missing_errors: patterns![r"Could not find (?:gem ')?([\w-]+?)(?:[ ']|-\d)"],
    }),
    builds: Some(Builds {
        incremental_folders: &[],
        marks: &[],
        beside_manifest: &[],
        cleaning_manifests: &[],
        output_folders: &[],
        output_beside_manifest: &[],
        common_folders: &[("vendor", &["Gemfile"])],
        generated_folders: &[],
        inputs: &["Gemfile.lock"],
        caches: &[],
    }),
    compiled: None,
    installation: Some(Installation {
        home_toolchains: &[".rbenv", ".rvm", ".gem/ruby", ".local/share/gem/ruby"],
        home_caches: &[],
        home_settings: &[],
        moved_folders: &[],
        located_toolchains: None,
        located_caches: None,
        located_secrets: None,
        beside_bin: &[],
        launcher_folders: &[],
    }),
    variables: Some(ToolVariables {
        locations: &["GEM_HOME", "RBENV_ROOT"],
        passed: &["GEM_PATH", "RBENV_VERSION"],
        indexes: &[],
        home_folders: &[],
        offline: &[],
        for_home: None,
        for_temp: None,
        in_copy: None,
    }),
};

fn test_command(root: &ProjectRoot) -> Option<String> {
    let rakefile = root.read("Rakefile");
    let has_test_task = ["TestTask", "task :test", "task test:"]
        .iter()
        .any(|words| rakefile.contains(words));
    let command = if root.has(".rspec") || root.has("spec/spec_helper.rb") {
        "rspec"
    } else if has_test_task || (!rakefile.is_empty() && root.has("test/test_helper.rb")) {
        "rake test"
    } else {
        return None;
    };
    // Where Bundler is not even installed, the gems are the system's.
    let has_bundler = root.has("Gemfile.lock") || which::which("bundle").is_ok();
    Some(match root.has("Gemfile") && has_bundler {
        true => format!("bundle exec {command}"),
        false => command.to_owned(),
    })
}
