//! Ruby, with Bundler.

use super::ecosystem::{Ecosystem, hooks};
use super::project_root::ProjectRoot;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    test_command,
    wrappers: &["bundle"],
    interpreters: &["ruby"],

    missing_name_errors: &[
        r"uninitialized constant (?:\w+::)*(\w+)",
        r"undefined method [`'](\w+)",
    ],
    hooks: hooks!["glm_crew_preload.rb"],

    test_files: &[r"(^|/)(spec|test)/.*_(spec|test)\.rb$"],
    manifests: &["Gemfile"],
    dependency_files: &[r"(^|/)(Gemfile(\.lock)?|[^/]+\.gemspec)$"],

    package_folders: &[".bundle"],
    build_inputs: &["Gemfile.lock"],

    home_toolchains: &[".rbenv", ".rvm", ".gem/ruby", ".local/share/gem/ruby"],
    location_variables: &["GEM_HOME", "RBENV_ROOT"],
    passed_variables: &["GEM_PATH", "RBENV_VERSION"],
    ..Ecosystem::EMPTY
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
    Some(match root.has("Gemfile") {
        true => format!("bundle exec {command}"),
        false => command.to_owned(),
    })
}
