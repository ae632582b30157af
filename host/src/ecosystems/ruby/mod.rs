//! Ruby, with Bundler.

use super::ecosystem::Ecosystem;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    wrappers: &["bundle"],
    interpreters: &["ruby"],

    test_files: &[r"(^|/)(spec|test)/.*_(spec|test)\.rb$"],
    manifests: &["Gemfile"],

    package_folders: &[".bundle"],
    build_inputs: &["Gemfile.lock"],

    home_toolchains: &[".rbenv", ".rvm", ".gem/ruby"],
    ..Ecosystem::EMPTY
};
