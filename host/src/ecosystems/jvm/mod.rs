//! Java and Kotlin, with Maven and Gradle.

pub mod results;

use super::ecosystem::{Ecosystem, USUAL_OUTPUT, hooks};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    missing_name_errors: &[
        r"symbol: +(?:method|class|variable) (\w+)",
        r"method (\w+) in class \S+ cannot be applied",
        r"[Uu]nresolved reference:? '?(\w+)",
    ],
    hooks: hooks![
        "gradle.sh",
        "jvm-after.sh",
        "jvm-before.sh",
        "narrow.gradle"
    ],
    shims: &["gradle"],

    test_files: &[r"(^|/)src/test/(java|kotlin|groovy|scala|resources)/"],
    possible_test_files: &[r"Tests?\.(java|kt)$"],
    manifests: &["pom.xml", "build.gradle"],

    output_beside_manifest: USUAL_OUTPUT,
    caches: &[".gradle"],

    home_toolchains: &[".sdkman/candidates"],
    home_caches: &[".m2/repository", ".gradle/caches", ".gradle/wrapper"],
    location_variables: &["JAVA_HOME"],
    ..Ecosystem::EMPTY
};
