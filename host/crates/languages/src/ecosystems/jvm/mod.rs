//! Java and Kotlin, with Maven and Gradle.

pub mod results;

use std::env;
use std::path::{Path, PathBuf};

use super::ecosystem::{Ecosystem, USUAL_OUTPUT, hooks};
use super::project_root::ProjectRoot;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    test_command,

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
    manifests: BUILD_FILES,
    dependency_files: &[
        r"(^|/)(pom\.xml|[^/]+\.gradle(\.kts)?|[^/]+\.versions\.toml|gradle\.lockfile)$",
        r"(^|/)(gradle|maven)-wrapper\.properties$",
    ],

    builds_beside: &[
        ("build.gradle", "build"),
        ("build.gradle.kts", "build"),
        ("settings.gradle", ".gradle"),
        ("settings.gradle.kts", ".gradle"),
    ],
    compiled_sources: &["*.java", "*.kt", "*.scala", "*.groovy"],
    compiled_files: &["*.class"],
    cleaning_manifests: BUILD_FILES,
    output_beside_manifest: USUAL_OUTPUT,
    caches: &[".gradle"],

    home_toolchains: &[".sdkman/candidates", ".m2/toolchains.xml"],
    home_caches: &[
        ".m2/repository",
        ".m2/wrapper",
        ".gradle/caches",
        ".gradle/wrapper",
        ".gradle/jdks",
    ],
    home_settings: &[".m2/settings.xml"],
    moved_folders: &[
        ("GRADLE_USER_HOME", ".gradle"),
        ("MAVEN_USER_HOME", ".m2"),
        ("SDKMAN_DIR", ".sdkman"),
    ],
    location_variables: &["JAVA_HOME", "ANDROID_HOME"],
    passed_variables: INSTALLATIONS,
    located_toolchains,
    beside_bin: &[
        (
            "lib/jvm.cfg",
            &[
                "conf/security",
                "conf/logging.properties",
                "jmods",
                "release",
            ],
        ),
        ("jre/lib/rt.jar", &["jre"]),
        ("bin/m2.conf", &["boot", "conf/logging"]),
    ],
    variables_for_home,
    variables_for_temp: |temp| vec![("JAVA_TOOL_OPTIONS", format!("-Djava.io.tmpdir={temp:?}"))],
    ..Ecosystem::EMPTY
};

const INSTALLATIONS: &[&str] = &["M2_HOME", "MAVEN_HOME", "GRADLE_HOME"];
const BUILD_FILES: &[&str] = &["pom.xml", "build.gradle", "build.gradle.kts"];

/// Offline, both tools use what they have and do not first wait for a repository.
fn test_command(root: &ProjectRoot) -> Option<String> {
    let program = |wrapper: &str, installed: &str| match root.has(wrapper) {
        true => format!("./{wrapper}"),
        false => installed.to_owned(),
    };
    if root.has("pom.xml") {
        return Some(format!("{} -B -o test", program("mvnw", "mvn")));
    }
    let scripts = [
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ];
    if scripts.iter().any(|name| root.has(name)) {
        return Some(format!("{} --offline test", program("gradlew", "gradle")));
    }
    None
}

/// Java takes the home folder from the system's list of users.
fn variables_for_home(home: &Path) -> Vec<(&'static str, String)> {
    let home = home.to_string_lossy();
    let mut variables = vec![("GRADLE_USER_HOME", format!("{home}/.gradle"))];
    // Maven splits its options at spaces.
    if !home.contains(char::is_whitespace) {
        variables.push(("MAVEN_OPTS", format!("-Duser.home={home}")));
    }
    variables
}

/// People also point these at the folders that hold their passwords, so only programs are opened.
fn located_toolchains(_: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for folder in INSTALLATIONS.iter().filter_map(env::var_os) {
        paths.extend(
            ["bin", "boot", "lib", "conf/logging"].map(|part| Path::new(&folder).join(part)),
        );
    }
    paths
}
