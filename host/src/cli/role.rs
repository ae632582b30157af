//! `glm-crew role`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Subcommand;
use serde_json::{Value, json};

use super::role_test;
use super::scaffold::{self, Language};
use super::terminal::{Terminal, table};
use crate::app::App;
use crate::config::{PROJECT_FOLDER, Settings, replace_file};
use crate::error::{Code, Context, Result};
use crate::roles::{kind_name, name};
use crate::text;
use crate::tools::crew::describe_roles;

#[derive(Subcommand)]
pub(super) enum Command {
    /// The roles there are, where each comes from, and files that failed to load
    List,
    /// Write a new role's project, with a passing case
    New {
        name: String,
        #[arg(long, value_enum, default_value_t)]
        lang: Language,
    },
    /// Run a role against scripted cases, with no network or key
    Test(role_test::Args),
    /// Check a role's file, show what it imports, and install it
    Add {
        /// NAME.wasm or NAME.md
        file: PathBuf,
        #[command(flatten)]
        place: Place,
    },
    /// Remove an installed role
    Remove {
        name: String,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(clap::Args)]
pub(super) struct Place {
    /// In this project's .glm-crew/roles, not among your own roles
    #[arg(long)]
    project: bool,
}

pub(super) async fn run(app: Arc<App>, terminal: Terminal, command: Command) -> Result<bool> {
    match command {
        Command::List => {
            app.roles.list_compiled(&(&*app.settings()?).into()).await;
            let listing = describe_roles(&app).await?;
            terminal.show(&listing, || render(&listing));
        }
        Command::New { name, lang } => {
            let steps = scaffold::create(&name, lang, Path::new(""))?;
            terminal.show(&json!({"folder": name, "next_steps": steps}), || &steps);
        }
        Command::Test(arguments) => return role_test::run(&app, terminal, arguments).await,
        Command::Add { file, place } => add(&app, terminal, &file, place).await?,
        Command::Remove { name, place } => {
            let folder = place.folder(&*app.settings()?)?;
            let removed = remove_named(&folder, &name, None)?;
            if removed.is_empty() {
                return Err(Code::RoleNotFound.error(format!(
                    "{} has no role `{name}`. For one of this project, add --project; built-in ones cannot be removed",
                    folder.display()
                )));
            }
            terminal.show(&json!({"removed": removed}), || {
                format!("Removed {}", removed.join(", "))
            });
        }
    }
    Ok(true)
}

impl Place {
    fn folder(&self, settings: &Settings) -> Result<PathBuf> {
        Ok(if self.project {
            settings.root()?.join(PROJECT_FOLDER).join("roles")
        } else {
            settings.home.roles()
        })
    }
}

async fn add(app: &App, terminal: Terminal, file: &Path, place: Place) -> Result<()> {
    let settings = app.settings()?;
    let role = app.roles.open(&settings, file).await?;
    let imports = role.component.imports().await?;
    let folder = place.folder(&settings)?;
    let path = folder
        .join(&role.name)
        .with_extension(file.extension().unwrap_or_default().to_ascii_lowercase());
    let mut replaced = Vec::from_iter(path.exists().then(|| path.display().to_string()));
    replace_file(&path, &fs::read(file).context(file.display())?)?;
    replaced.extend(remove_named(&folder, &role.name, Some(&path))?);
    let installed = json!({
        "name": role.name,
        "version": role.version,
        "kind": kind_name(role.kind),
        "description": role.description,
        "imports": imports,
        "path": path.to_string_lossy(),
        "replaced": replaced,
    });
    terminal.show(&installed, || {
        let (wasi, own): (Vec<_>, Vec<_>) = imports
            .iter()
            .map(String::as_str)
            .partition(|name| name.starts_with("wasi:"));
        let mut lines = vec![format!(
            "{} {} ({}): {}",
            role.name,
            role.version,
            kind_name(role.kind),
            role.description
        )];
        lines.push(format!("Imports {}", own.join(", ")));
        lines.extend((!wasi.is_empty()).then(|| {
            format!(
                "and {} WASI interfaces, through which nothing is granted",
                wasi.len()
            )
        }));
        lines.push(format!("Installed as {}", path.display()));
        lines.extend(replaced.iter().map(|other| format!("Replaced {other}")));
        lines.join("\n")
    });
    if place.project && !settings.project.trusted {
        terminal.note("A project's roles are used once you have run `glm-crew trust` in it.");
    }
    Ok(())
}

/// Removes the files in `folder` that hold the named role, other than `keep`.
fn remove_named(folder: &Path, role: &str, keep: Option<&Path>) -> Result<Vec<String>> {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let named =
        paths.filter(|path| name::of_file(path).is_some_and(|(found, _)| name::same(&found, role)));
    let keep = keep.and_then(crate::config::Stamp::of);
    let others = named.filter(|path| keep.is_none() || crate::config::Stamp::of(path) != keep);
    others
        .map(|path| {
            fs::remove_file(&path)
                .context(path.display())
                .map(|()| path.display().to_string())
        })
        .collect()
}

fn render(listing: &Value) -> String {
    let all = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let rows = all(&listing["roles"]).into_iter().map(|role| {
        let shadows: String = all(&role["shadows"])
            .iter()
            .map(|other| format!(" (shadows {})", word(other)))
            .collect();
        let description = text::head(&word(&role["description"]), 70);
        [
            word(&role["name"]),
            word(&role["kind"]),
            word(&role["version"]),
            word(&role["source"]) + &shadows,
            description,
        ]
    });
    let mut lines = vec![table(
        ["role", "kind", "version", "source", "description"],
        rows,
    )];
    lines.extend(all(&listing["errors"]).iter().map(|error| {
        format!(
            "error: {}: {}",
            word(&error["path"]),
            word(&error["message"])
        )
    }));
    lines.join("\n")
}
