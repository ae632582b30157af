//! Java and Kotlin, with Maven and Gradle.

use super::ecosystem::{Ecosystem, USUAL_OUTPUT};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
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
