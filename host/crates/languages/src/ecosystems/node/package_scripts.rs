//! The scripts of a `package.json`, and the commands that call them.

use serde_json::{Map, Value};

use crate::ecosystems::tree::join;

/// The words that show a command to call a script. The last is Node's option.
pub const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun", "--run"];

#[derive(Default)]
pub struct PackageScripts(Map<String, Value>);

impl PackageScripts {
    /// The scripts of the package in `folder`, unless its manifest is missing or is not JSON.
    pub fn read(folder: &str, read: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let manifest = read(&join(folder, "package.json")?)?;
        Some(Self::of(&serde_json::from_str(&manifest).ok()?))
    }

    pub(super) fn of(package: &Value) -> Self {
        Self(package["scripts"].as_object().cloned().unwrap_or_default())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// The script that a package manager runs before the one of this name.
    pub fn before(&self, name: &str) -> Option<&str> {
        self.get(&format!("pre{name}"))
    }

    pub fn after(&self, name: &str) -> Option<&str> {
        self.get(&format!("post{name}"))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        let scripts = self.0.iter();
        scripts.filter_map(|(name, script)| Some((name.as_str(), script.as_str()?)))
    }
}

/// A command such as `npm run test -- --ci`.
pub struct ScriptCall<'a> {
    /// The name of a script, or else of a program that a package has installed.
    pub name: &'a str,
    pub arguments: &'a [&'a str],
}

impl<'a> ScriptCall<'a> {
    /// Whether the `words` after `program` call a script. `bun test` is Bun's own runner.
    pub fn is_made_by(program: &str, words: &[&str]) -> bool {
        matches!(
            (program, words),
            ("npm" | "pnpm" | "yarn", _) | ("bun", ["run", ..]) | ("node", ["--run", ..])
        )
    }

    /// Reads the `words` after the `manager`, unless an option may run the script in other packages.
    pub fn read(manager: &str, words: &'a [&'a str]) -> Option<Self> {
        let is_quiet = |word: &&str| ["-s", "--silent"].contains(word);
        let is_filler =
            |word: &&str| is_quiet(word) || ["run", "run-script", "--run"].contains(word);
        let start = words.iter().position(|word| !is_filler(word))?;
        let (name, arguments) = words[start..].split_first()?;
        // npm takes the options after the name for itself, up to a `--`.
        let first = arguments.iter().find(|word| !is_quiet(word));
        if name.starts_with('-') || (manager == "npm" && first.is_some_and(|word| *word != "--")) {
            return None;
        }
        Some(Self { name, arguments })
    }
}
