//! Walks the user's tree and decides what the copy holds, what it borrows and what it leaves out.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, thread};

use globset::{GlobBuilder, GlobSet};
use rayon::prelude::*;

use super::ignores::Ignores;
use super::kinds::{self, Lending};
use super::snapshot::Lent;
use super::{join, parents};
use crate::config::Settings;
use crate::error::{Code, Context, Error, Result};
use crate::sandbox::{self, Command};
use crate::workspace::{is_secret, is_state};

const MOST_ENTRIES: u64 = 500_000;
const MOST_BYTES: u64 = 2 << 30;
pub const DEEPEST: usize = 64;

pub struct Selection {
    pub project: PathBuf,
    /// The top of the repository that tracks the project, or else the project.
    pub top: PathBuf,
    pub items: Vec<Item>,
}

pub enum Item {
    /// A folder with the files to copy from it. A `support` file is needed by builds but is never part of a diff.
    Folder {
        path: String,
        files: Vec<Chosen>,
    },
    Lent(Lent),
}

pub struct Chosen {
    pub path: String,
    pub is_symlink: bool,
    pub support: bool,
}

/// What a file is to the copy. A folder's standing passes to what it holds, unless git tracks that.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Source,
    Ignored,
    Support,
}

enum Treatment {
    Enter(Standing),
    Lend(Lending),
    LeaveOut,
}

pub fn select(settings: &Settings) -> Result<Selection> {
    let project = settings.root()?;
    let tracked = tracked_files(project);
    let repository = project
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    let top = repository
        .filter(|_| !tracked.is_empty())
        .unwrap_or(project);
    let private = settings
        .home
        .folders()
        .map(Path::to_owned)
        .into_iter()
        .chain(settings.env_file());
    let patterns: Vec<&str> = settings
        .delegate
        .include
        .iter()
        .map(|glob| glob.trim_start_matches("./").trim_matches('/'))
        .collect();
    let walk = Walk {
        project,
        tracked,
        include: globs(&patterns)?,
        patterns,
        private: private
            .filter_map(|path| path.canonicalize().ok())
            .collect(),
        entries: AtomicU64::new(0),
        bytes: AtomicU64::new(0),
    };
    let items = walk.folder("", &Ignores::outside(project, top), Standing::Source, false)?;
    Ok(Selection {
        project: project.to_owned(),
        top: top.to_owned(),
        items,
    })
}

struct Walk<'a> {
    project: &'a Path,
    /// Sorted.
    tracked: Vec<String>,
    patterns: Vec<&'a str>,
    include: GlobSet,
    private: Vec<PathBuf>,
    entries: AtomicU64,
    bytes: AtomicU64,
}

impl Walk<'_> {
    fn folder(
        &self,
        folder: &str,
        outer: &Ignores,
        standing: Standing,
        in_cargo: bool,
    ) -> Result<Vec<Item>> {
        let absolute = self.project.join(folder);
        if parents(folder).count() >= DEEPEST {
            return Err(too_large(
                format!("nests folders over {DEEPEST} deep"),
                folder,
            ));
        }
        let entries = match fs::read_dir(&absolute)
            .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        {
            Err(error) if !folder.is_empty() && is_out_of_reach(&error) => return Ok(Vec::new()),
            listed => listed.context(format!("cannot list {}", absolute.display()))?,
        };
        let ignores = outer.enter(self.project, folder);
        let (mut files, mut inner, mut items) = (Vec::new(), Vec::new(), Vec::new());
        for entry in &entries {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else {
                continue;
            };
            let path = join(folder, &name);
            if self.private.contains(&entry.path()) {
                continue;
            }
            if is_state(&name) {
                let asked_for =
                    name == ".git" && kind.is_dir() && self.patterns.contains(&path.as_str());
                items.extend(asked_for.then_some(Item::Lent(Lent {
                    path,
                    kind: Lending::Packages,
                })));
                continue;
            }
            let ignored = standing != Standing::Source || ignores.matches(&path, kind.is_dir());
            if kind.is_dir() {
                match self.treat_folder(&path, &name, standing, ignored) {
                    Treatment::Enter(standing) => inner.push((path, standing)),
                    Treatment::Lend(kind) => items.push(Item::Lent(Lent { path, kind })),
                    Treatment::LeaveOut => {}
                }
            } else if kind.is_file() || kind.is_symlink() {
                let standing = self.treat_file(&path, &name, standing, ignored, kind.is_symlink());
                if standing != Standing::Ignored {
                    self.count(&path, Some(entry))?;
                    files.push(Chosen {
                        path,
                        is_symlink: kind.is_symlink(),
                        support: standing == Standing::Support,
                    });
                }
            }
        }
        self.count(folder, None)?;
        let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        let is_cargo = standing == Standing::Source && has("Cargo.toml");
        if is_cargo && !in_cargo && !has("target") {
            items.push(Item::Lent(Lent {
                path: join(folder, "target"),
                kind: Lending::Incremental,
            }));
        }
        items.push(Item::Folder {
            path: folder.to_owned(),
            files,
        });
        let below = inner
            .par_iter()
            .map(|(path, standing)| self.folder(path, &ignores, *standing, in_cargo || is_cargo));
        items.extend(below.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(items)
    }

    fn treat_folder(&self, path: &str, name: &str, outer: Standing, ignored: bool) -> Treatment {
        if is_secret(&Path::new(path).join("any")) {
            return Treatment::LeaveOut;
        }
        let below = format!("{path}/");
        let first_below = self
            .tracked
            .get(self.tracked.partition_point(|file| *file < below));
        let holds_tracked = first_below.is_some_and(|file| file.starts_with(&below));
        let included = ignored
            && (self.include.is_match(path)
                || self.patterns.contains(&format!("{path}/**").as_str()));
        let lending = kinds::lending(&self.project.join(path), name, ignored)
            .or(included.then_some(Lending::Included));
        let generated = kinds::is_package_metadata(name) || ignored && kinds::is_generated(name);
        let may_hold_included = || self.patterns.iter().any(|glob| glob.starts_with(&below));
        match lending {
            Some(Lending::Output) if included && !holds_tracked => {
                Treatment::Lend(Lending::Included)
            }
            Some(kind) if !holds_tracked => Treatment::Lend(kind),
            Some(Lending::Packages | Lending::Included) if ignored => {
                Treatment::Enter(Standing::Support)
            }
            _ if kinds::is_cache(name) && !holds_tracked => Treatment::LeaveOut,
            _ if outer == Standing::Support || generated && !holds_tracked => {
                Treatment::Enter(Standing::Support)
            }
            _ if !ignored => Treatment::Enter(Standing::Source),
            _ if holds_tracked || may_hold_included() => Treatment::Enter(Standing::Ignored),
            _ => Treatment::LeaveOut,
        }
    }

    fn treat_file(
        &self,
        path: &str,
        name: &str,
        outer: Standing,
        ignored: bool,
        is_symlink: bool,
    ) -> Standing {
        let tracked = || {
            self.tracked
                .binary_search_by(|file| file.as_str().cmp(path))
                .is_ok()
        };
        let needed = if is_secret(Path::new(path)) {
            // A committed key is a test's fixture more often than not, but only the user can say so.
            self.include.is_match(path) && tracked()
        } else if !ignored && !kinds::is_cache(name) || tracked() {
            return Standing::Source;
        } else {
            outer == Standing::Support && !kinds::is_cache(name)
                || kinds::is_build_input(name, is_symlink)
                || self.include.is_match(path)
        };
        if needed {
            Standing::Support
        } else {
            Standing::Ignored
        }
    }

    fn count(&self, path: &str, file: Option<&DirEntry>) -> Result<()> {
        let size = file
            .and_then(|file| file.metadata().ok())
            .map_or(0, |metadata| metadata.len());
        if self.entries.fetch_add(1, Ordering::Relaxed) >= MOST_ENTRIES {
            return Err(too_large(
                format!("has over {MOST_ENTRIES} files and folders"),
                path,
            ));
        }
        if self
            .bytes
            .fetch_add(size, Ordering::Relaxed)
            .saturating_add(size)
            > MOST_BYTES
        {
            return Err(too_large(
                format!("has over {} GiB of files", MOST_BYTES >> 30),
                path,
            ));
        }
        Ok(())
    }
}

/// An entry that vanished meanwhile, or that belongs to someone else, as a container's data folder does.
pub fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
    )
}

fn too_large(what: String, path: &str) -> Error {
    Code::InvalidArgument.error(format!(
        "the project {what}, which is too much for a private copy; the limit was passed at `{path}`. Add what tests do \
         not need to .gitignore, or set PROJECT_ROOT to a smaller folder"
    ))
}

fn globs(patterns: &[&str]) -> Result<GlobSet> {
    let globs: Result<Vec<_>, _> = patterns
        .iter()
        .map(|glob| GlobBuilder::new(glob).literal_separator(true).build())
        .collect();
    globs
        .and_then(GlobSet::new)
        .map_err(|error| Code::InvalidConfig.error(format!("`[delegate] include`: {error}")))
}

/// The files in git's index, sorted. There are none without git.
fn tracked_files(project: &Path) -> Vec<String> {
    let Some(git) = sandbox::trusted_program("git", project) else {
        return Vec::new();
    };
    let command = Command {
        cwd: project.to_owned(),
        env: vec![("GIT_NO_LAZY_FETCH".into(), "1".into())],
        output_limit: 256 << 20,
        ..Command::new([
            &git.to_string_lossy(),
            "-c",
            "core.fsmonitor=false",
            "ls-files",
            "-z",
            "--recurse-submodules",
        ])
    };
    // A thread and runtime of its own let this be called from any thread, inside a runtime or not.
    let listing = thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .ok()?
            .block_on(sandbox::run_unconfined(command))
            .ok()
    });
    let listing = listing
        .join()
        .ok()
        .flatten()
        .filter(|finished| finished.succeeded());
    let mut files: Vec<String> = listing
        .iter()
        .flat_map(|git| git.stdout.split_terminator('\0'))
        .map(Into::into)
        .collect();
    files.sort_unstable();
    files
}
