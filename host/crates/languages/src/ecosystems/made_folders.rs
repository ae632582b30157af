//! Tells a tool's folder from one of the user's that only has the same name.

use std::fs;
use std::path::Path;

use ignore::WalkBuilder;

use super::all::{builds, compiled_files, toolchains};
use super::lists::is_listed;
use base::text;

const IMPORTED_EXTENSIONS: &[&str] = &["css", "gql", "graphql", "json", "proto", "svelte", "vue"];
const LARGEST_SCRIPT: u64 = 1 << 20;
const CODE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "cpp", "cs", "dart", "erl", "ex", "go", "h", "hpp", "java", "js", "jsx",
    "kt", "mjs", "php", "py", "pyi", "rb", "rs", "scala", "swift", "ts", "tsx",
];

/// Whether a tool fills this folder, which is named like output or packages.
pub fn is_made_by_a_tool(folder: &Path, name: &str) -> bool {
    let makers = builds().flat_map(|builds| builds.common_folders);
    let manifests: Vec<&str> = makers
        .filter(|(made, _)| *made == name)
        .flat_map(|(_, manifests)| manifests.iter().copied())
        .collect();
    if manifests.is_empty() {
        return true;
    }
    // Symfony and Rails keep packages deeper down, as in `assets/vendor`.
    let top = match name {
        "vendor" => package_of(folder),
        _ => None,
    };
    let is_there = |manifest: &&str| {
        folder.with_file_name(manifest).exists()
            || top.is_some_and(|top| top.join(manifest).exists())
    };
    manifests.iter().any(is_there)
        || holds_sources(folder)
        || toolchains()
            .flat_map(|toolchain| toolchain.manifests.build_scripts)
            .any(|script| mentions(&folder.with_file_name(script), name))
        || holds_built_files(folder)
}

/// Whether a folder that is named like generated sources holds some.
pub fn holds_generated_code(folder: &Path) -> bool {
    holds_any(folder, CODE_EXTENSIONS) || holds_sources(folder)
}

fn holds_any(folder: &Path, extensions: &[&str]) -> bool {
    let is_wanted = |path: &Path| {
        let extension = path.extension().unwrap_or_default();
        extensions.iter().any(|known| extension == *known)
    };
    let entries = WalkBuilder::new(folder).standard_filters(false).build();
    entries.flatten().any(|entry| is_wanted(entry.path()))
}

/// The top of the package or repository that the folder is in.
fn package_of(folder: &Path) -> Option<&Path> {
    let is_top = |above: &&Path| {
        let manifests = toolchains().flat_map(|toolchain| toolchain.manifests.names);
        let mut signs = manifests.chain(&[".git", "composer.json"]);
        signs.any(|sign| above.join(sign).exists())
    };
    folder.ancestors().skip(1).find(is_top)
}

/// Whether the folder is below `src`, and holds what code there would import.
fn holds_sources(folder: &Path) -> bool {
    let within = package_of(folder).and_then(|top| folder.strip_prefix(top).ok());
    let is_below_src = within.is_some_and(|path| path.iter().any(|part| part == "src"))
        || folder.parent().is_some_and(|above| above.ends_with("src"));
    is_below_src && holds_any(folder, &[CODE_EXTENSIONS, IMPORTED_EXTENSIONS].concat())
}

/// Whether the script uses the folder's name, other than in a comment or as the name of a target.
fn mentions(script: &Path, folder: &str) -> bool {
    if !fs::metadata(script).is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SCRIPT) {
        return false;
    }
    let content = text::decode(&fs::read(script).unwrap_or_default());
    let is_in_name = |character: char| character.is_alphanumeric() || "._-".contains(character);
    content.lines().any(|line| {
        let code = line.split('#').next().unwrap_or_default();
        let is_rule =
            !code.starts_with(char::is_whitespace) && code.contains(':') && !code.contains('=');
        let is_prose = code.contains("echo ");
        match is_rule || is_prose {
            true => code.contains(&format!("{folder}/")),
            false => code
                .split(|character| !is_in_name(character))
                .any(|word| word == folder),
        }
    })
}

/// Compilers and `pip install --target` need no manifest.
fn holds_built_files(folder: &Path) -> bool {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            [".a", ".dist-info", ".jar"]
                .iter()
                .any(|ending| name.ends_with(ending))
                || compiled_files().any(|files| {
                    is_listed(&name, files.objects) || is_listed(&name, files.native_modules)
                })
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_name_needs_a_sign_of_its_tool() {
        for (name, file, content, expected) in [
            ("out", "pyproject.toml", "", false),
            ("out", "Makefile", "test:\n\trm coverage.out", false),
            ("out", "Makefile", "all:\n\tcc a.c -o out/a", true),
            ("out", "Makefile", "OUT := out", true),
            ("out", "Makefile", "# Check out the README", false),
            (
                "deps",
                "Makefile",
                "deps:\n\tpip install .\ntest: deps",
                false,
            ),
            ("out", "out/a.o", "", true),
            ("lib", "lib/local_config.py", "", false),
            ("lib", "package.json", "{}", true),
            ("deps", "package.json", "{}", false),
            ("deps", "mix.exs", "", true),
            ("vendor", "vendor/six-1.dist-info/RECORD", "", true),
            ("dist", "a.py", "", true),
        ] {
            let project = tempfile::tempdir().unwrap();
            base::testing::write_file(project.path(), file, content);
            let found = is_made_by_a_tool(&project.path().join(name), name);
            assert_eq!(found, expected, "{name} with {file}");
        }
    }

    #[test]
    fn a_folder_deeper_down_goes_by_its_package() {
        for (manifest, path, expected) in [
            ("src/shop/package.json", "src/shop/web/src/app/lib", true),
            ("src/shop/package.json", "src/shop/tools/lib", false),
            ("Gemfile", "assets/vendor", true),
        ] {
            let project = tempfile::tempdir().unwrap();
            base::testing::write_file(project.path(), manifest, "");
            base::testing::write_file(&project.path().join(path), "index.js", "");
            let name = path.rsplit('/').next().unwrap();
            let found = is_made_by_a_tool(&project.path().join(path), name);
            assert_eq!(found, expected, "{path}");
        }
    }

    #[test]
    fn generated_data_is_not_generated_code() {
        for (folder, file, expected) in [
            ("generated", "dump.sql", false),
            ("generated", "api/shop_pb2.py", true),
            ("src/generated", "routes.json", true),
            ("src/generated", "payroll.csv", false),
        ] {
            let project = tempfile::tempdir().unwrap();
            let folder = project.path().join(folder);
            base::testing::write_file(&folder, file, "");
            assert_eq!(holds_generated_code(&folder), expected, "{file}");
        }
    }
}
