//! Ruby, with Bundler.

use super::ecosystem::{Ecosystem, hooks};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    wrappers: &["bundle"],
    interpreters: &["ruby"],

    missing_name_errors: &[
        r"uninitialized constant (?:\w+::)*(\w+)",
        r"undefined method [`'](\w+)",
    ],
    hooks: hooks!["glm_crew_preload.rb"],

    test_files: &[r"(^|/)(spec|test)/.*_(spec|test)\.rb$"],
    manifests: &["Gemfile"],

    package_folders: &[".bundle"],
    build_inputs: &["Gemfile.lock"],

    home_toolchains: &[".rbenv", ".rvm", ".gem/ruby"],
    ..Ecosystem::EMPTY
};
