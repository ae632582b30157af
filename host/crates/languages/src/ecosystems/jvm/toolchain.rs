//! Maven, Gradle and the JDK.

use std::env;
use std::path::{Path, PathBuf};

use crate::ecosystems::lists::patterns;
use crate::ecosystems::project_root::ProjectRoot;
use crate::ecosystems::toolchain::{
    Builds, CompiledFiles, Guess, Installation, Manifests, Programs, ToolVariables, Toolchain,
    USUAL_OUTPUT,
};

pub static TOOLCHAIN: Toolchain = Toolchain {
    test_command: Guess::Obvious {
        find: test_command,
        other_signs: &[],
        tests_its_parts: true,
        tests_only_itself: false,
    },
    programs: Programs {
        wrappers: &[],
        prefixes: &[],
        interpreters: &[],
        task_files: &[],
        chores: &[],
        many_steps: &["mvn", "mvnw", "gradle", "gradlew"],
        native_linters: &[],
    },
    linters: &[],
    manifests: Manifests {
        names: BUILD_FILES,
        only_dependencies: &[],
        layout: None,
        dependency_files: patterns![
            r"(^|/)(pom\.xml|[^/]+\.gradle(\.kts)?|[^/]+\.versions\.toml|gradle\.lockfile)$",
            r"(^|/)(gradle|maven)-wrapper\.properties$",
        ],
        lock_files: patterns![],
        dependency_lines: &[
            (r"(^|/)pom\.xml$", r"<artifactId>\s*([^<\s]+)"),
            (r"\.gradle(\.kts)?$", r#"["']([\w.-]+:[\w.-]+)[:"']"#),
        ],
        build_scripts: &["build.gradle", "build.gradle.kts", "build.xml", "pom.xml"],
    },
    packages: None,
    builds: Some(Builds {
        incremental_folders: &[],
        marks: &[],
        beside_manifest: &[
            ("build.gradle", "build"),
            ("build.gradle.kts", "build"),
            ("settings.gradle", ".gradle"),
            ("settings.gradle.kts", ".gradle"),
        ],
        cleaning_manifests: BUILD_FILES,
        output_folders: &[],
        output_beside_manifest: USUAL_OUTPUT,
        common_folders: &[
            ("lib", &["build.xml"]),
            ("out", &["build.mill", "build.sc"]),
        ],
        generated_folders: &[],
        inputs: &[],
        caches: &[".gradle"],
    }),
    compiled: Some(CompiledFiles {
        native_modules: &[],
        native_sources: &[],
        sources: &["*.java", "*.kt", "*.scala", "*.groovy"],
        objects: &["*.class"],
    }),
    installation: Some(Installation {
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
        located_toolchains: Some(located_toolchains),
        located_caches: None,
        located_secrets: None,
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
        launcher_folders: &[],
    }),
    variables: Some(ToolVariables {
        locations: &["JAVA_HOME", "ANDROID_HOME"],
        passed: INSTALLATIONS,
        indexes: &[],
        home_folders: &[],
        offline: &[],
        for_home: Some(variables_for_home),
        for_temp: Some(variables_for_temp),
        in_copy: None,
    }),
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

fn variables_for_temp(temp: &Path) -> Vec<(&'static str, String)> {
    let mut options = format!("-Djava.io.tmpdir={temp:?}");
    // Seatbelt does not take `::ffff:127.0.0.1` for localhost.
    if cfg!(target_os = "macos") {
        options += " -Djava.net.preferIPv4Stack=true";
    }
    vec![("JAVA_TOOL_OPTIONS", options)]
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
fn located_toolchains(_: &Path, _: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for folder in INSTALLATIONS.iter().filter_map(env::var_os) {
        paths.extend(
            ["bin", "boot", "lib", "conf/logging"].map(|part| Path::new(&folder).join(part)),
        );
    }
    paths
}
