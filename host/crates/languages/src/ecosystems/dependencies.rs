//! Reads the names of the packages that a manifest asks for.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::all::toolchains;
use super::toolchain::ManifestLayout;
use super::tree::split;

impl ManifestLayout {
    pub fn of(path: &str) -> Option<&'static Self> {
        let mut layouts = toolchains().filter_map(|toolchain| toolchain.manifests.layout.as_ref());
        layouts.find(|layout| layout.name == split(path).1)
    }

    pub fn read(&self, text: &str) -> Option<Value> {
        match self.name.ends_with(".json") {
            true => serde_json::from_str(text).ok(),
            false => toml::from_str(text).ok(),
        }
    }
}

/// In lower case, and with `-` for `_`, as indexes compare them. Any other file has none.
pub fn dependencies_in(path: &str, text: &str) -> BTreeSet<String> {
    let mut names = Vec::new();
    if let Some(layout) = ManifestLayout::of(path)
        && let Some(document) = layout.read(text)
    {
        for pointer in layout.dependencies {
            let groups = pointer.strip_suffix("/*");
            match (groups, document.pointer(groups.unwrap_or(pointer))) {
                (Some(_), Some(Value::Object(groups))) => {
                    names.extend(groups.values().flat_map(names_in))
                }
                (None, Some(list)) => names.extend(names_in(list)),
                _ => {}
            }
        }
    }
    for (file, line) in toolchains().flat_map(|toolchain| toolchain.manifests.dependency_lines) {
        if Regex::new(file).is_ok_and(|file| file.is_match(path))
            && let Ok(line) = Regex::new(line)
        {
            names.extend(line.captures_iter(text).map(|found| found[1].to_owned()));
        }
    }
    names
        .iter()
        .map(|name| name.to_lowercase().replace('_', "-"))
        .collect()
}

fn names_in(list: &Value) -> Vec<String> {
    let name = |requirement: &Value| {
        let is_after_name = |letter: char| !letter.is_alphanumeric() && !"._-".contains(letter);
        Some(
            requirement
                .as_str()?
                .trim()
                .split(is_after_name)
                .next()?
                .to_owned(),
        )
    };
    match list {
        Value::Object(table) => table.keys().cloned().collect(),
        Value::Array(items) => items.iter().filter_map(name).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_manifest_gives_its_names() {
        for (path, text, expected) in [
            (
                "requirements.txt",
                "# c\r\nFlask==3\r\n-r b.txt\r\n a_b\r\nhttps://x/y\r\n",
                "a-b flask",
            ),
            (
                "web/package.json",
                r#"{"dependencies": {"@a/b": "1"}, "scripts": {"c": ""}}"#,
                "@a/b",
            ),
            (
                "pyproject.toml",
                "[project]\ndependencies = ['a[x]>=1']\n[project.optional-dependencies]\nt = ['b']",
                "a b",
            ),
            (
                "go.mod",
                "module m\nrequire a/b v1\nrequire (\n\tc v2\n\td v3 // indirect\n)\n",
                "a/b c",
            ),
            ("pom.xml", "<artifactId>a</artifactId>", "a"),
            ("build.gradle", "implementation 'g:a:1'", "g:a"),
            ("Gemfile", "gem 'a', '~> 1'\n", "a"),
            ("a.txt", "a\n", ""),
        ] {
            assert_eq!(
                Vec::from_iter(dependencies_in(path, text)).join(" "),
                expected,
                "{path}"
            );
        }
    }
}
