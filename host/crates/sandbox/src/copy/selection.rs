//! Walks the user's tree and decides what the copy holds, what it mounts and what it leaves out.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use globset::{GlobBuilder, GlobSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::git::{Tracked, tracked_files};
use super::ignores::{self, Ignores, OuterFile};
use super::kinds::{self, MountKind};
use super::paths::{join, parents};
use base::config::{Settings, repository_top};
use base::error::{Code, Context, Error, Result};
use base::workspace::globs::protected_in;
use base::workspace::{Blob, Place, is_secret, is_secret_in, is_state};
use languages::ecosystems;

const MOST_ENTRIES: u64 = 500_000;
const MOST_BYTES: u64 = 2 << 30;
pub const DEEPEST: usize = 64;

pub struct Selection {
    pub project: PathBuf,
    /// The top of the repository that tracks the project, or else the project.
    pub top: PathBuf,
    pub ignore_files: Vec<OuterFile>,
    pub items: Vec<Item>,
    /// The commit that the files are from, if they are not the working tree's.
    pub commit: Option<String>,
}

pub enum Item {
    /// A folder with the files to copy from it.
    Folder {
        path: String,
        files: Vec<Chosen>,
    },
    Mount(Mount),
    Withheld(Withheld),
}

/// A file or a whole folder that the copy lacks. Caches are not worth a mention.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Withheld {
    pub path: String,
    pub why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Why {
    /// It is named like a file of secrets, but git tracks it.
    TrackedSecret,
    Secret,
    /// It is named like a file of credentials, and would be source if git tracked it.
    Credentials,
    Ignored,
    Excluded,
    /// It is another checkout of the repository, such as an agent's.
    Worktree,
}

pub struct Chosen {
    pub path: String,
    pub is_symlink: bool,
    /// Needed by builds, and never part of a diff.
    pub support: bool,
    /// What the copy gets in place of the project's file.
    pub content: Option<Blob>,
}

/// A folder of the project that commands see, although it is not copied.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mount {
    pub path: String,
    pub kind: MountKind,
}

/// What a file is to the copy. A folder's standing passes to what it holds, unless that is tracked.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Source,
    Ignored,
    Support,
}

enum Treatment {
    Enter(Standing),
    Mount(MountKind),
    LeaveOut,
    Withhold(Why),
}

pub fn select(settings: &Settings) -> Result<Selection> {
    let project = settings.root()?;
    let tracked = tracked_files(project);
    let top = match repository_top(project) {
        Some(repository) if !tracked.is_empty() => repository,
        _ => project,
    };
    let mut private = settings.home.folders().map(Path::to_owned).to_vec();
    if let Some(env_file) = settings.env_file() {
        private.push(env_file);
    }
    let patterns = include_patterns(settings);
    let ignore_files = ignores::outer_files(project, || !tracked.is_empty());
    let walk = Walk {
        project,
        tracked: Tracked(tracked),
        include: include_globs(&patterns)?,
        exclude: protected_in(project, &settings.delegate.exclude).map_err(|error| {
            Code::InvalidConfig.error(format!("`[delegate] exclude`: {}", error.message))
        })?,
        patterns,
        private: private
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect(),
        entries: AtomicU64::new(0),
        bytes: AtomicU64::new(0),
    };
    let items = walk.folder(
        "",
        &Ignores::outside(project, &ignore_files),
        Standing::Source,
        false,
    )?;
    Ok(Selection {
        project: project.to_owned(),
        top: top.to_owned(),
        ignore_files,
        items,
        commit: None,
    })
}

/// The project's files that a diff could change, as they are now.
pub fn source_files(settings: &Settings) -> Result<Vec<String>> {
    let mut sources = Vec::new();
    for item in select(settings)?.items {
        if let Item::Folder { files, .. } = item {
            sources.extend(
                files
                    .into_iter()
                    .filter(|file| !file.support)
                    .map(|file| file.path),
            );
        }
    }
    Ok(sources)
}

struct Walk<'a> {
    project: &'a Path,
    tracked: Tracked,
    patterns: Vec<&'a str>,
    include: GlobSet,
    exclude: GlobSet,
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
        let mut files = Vec::new();
        let mut subfolders = Vec::new();
        let mut items = Vec::new();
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
                if asked_for {
                    let kind = MountKind::Packages;
                    items.push(Item::Mount(Mount { path, kind }));
                }
                continue;
            }
            if self.exclude.is_match(&path) {
                items.push(Item::Withheld(Withheld {
                    path,
                    why: Why::Excluded,
                }));
                continue;
            }
            let ignored = standing != Standing::Source || ignores.matches(&path, kind.is_dir());
            if kind.is_dir() {
                match self.treat_folder(&path, &name, standing, ignored) {
                    Treatment::Enter(standing) => subfolders.push((path, standing)),
                    Treatment::Mount(kind) => items.push(Item::Mount(Mount { path, kind })),
                    Treatment::Withhold(why) => {
                        // Programs expect their folder for logs or a database to be there.
                        if matches!(why, Why::Ignored) && standing == Standing::Source {
                            let (path, files) = (path.clone(), Vec::new());
                            items.push(Item::Folder { path, files });
                        }
                        items.push(Item::Withheld(Withheld { path, why }));
                    }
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
                        content: None,
                    });
                } else if !kinds::is_cache(&name) {
                    let why = self.why_withheld(&path);
                    items.push(Item::Withheld(Withheld { path, why }));
                }
            }
        }
        self.count(folder, None)?;
        let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        let is_cargo = standing == Standing::Source && has("Cargo.toml");
        for &(manifest, build) in ecosystems::builds().flat_map(|builds| builds.beside_manifest) {
            // The members of a Cargo workspace share its build folder.
            let is_member = in_cargo && manifest == "Cargo.toml";
            if standing == Standing::Source && has(manifest) && !has(build) && !is_member {
                items.push(Item::Mount(Mount {
                    path: join(folder, build),
                    kind: MountKind::Incremental,
                }));
            }
        }
        items.push(Item::Folder {
            path: folder.to_owned(),
            files,
        });
        let below: Result<Vec<_>> = subfolders
            .par_iter()
            .map(|(path, standing)| self.folder(path, &ignores, *standing, in_cargo || is_cargo))
            .collect();
        items.extend(below?.into_iter().flatten());
        Ok(items)
    }

    fn treat_folder(&self, path: &str, name: &str, outer: Standing, ignored: bool) -> Treatment {
        if is_secret(&Path::new(path).join("any")) {
            return Treatment::Withhold(Why::Secret);
        }
        let below = format!("{path}/");
        let holds_tracked = self.tracked.has_below(path);
        let included = ignored
            && (self.include.is_match(path)
                || self.patterns.contains(&format!("{path}/**").as_str()));
        let known_kind = kinds::mount_kind(&self.project.join(path), name, ignored);
        let mount_kind = match known_kind {
            None | Some(MountKind::Output) if included => Some(MountKind::Included),
            kind => kind,
        };
        if !holds_tracked {
            if !included && is_linked_worktree(&self.project.join(path)) {
                return Treatment::Withhold(Why::Worktree);
            }
            if let Some(kind) = mount_kind {
                return Treatment::Mount(kind);
            }
            if kinds::is_cache(name) {
                return Treatment::LeaveOut;
            }
            if kinds::is_package_metadata(name)
                || (ignored && kinds::is_generated(&self.project.join(path), name))
            {
                return Treatment::Enter(Standing::Support);
            }
        }
        // A folder with tracked files cannot be mounted, so what builds need of it is copied.
        let is_needed = match known_kind {
            Some(MountKind::Packages | MountKind::Included) => ignored,
            Some(_) => false,
            None => included,
        };
        if is_needed || outer == Standing::Support {
            Treatment::Enter(Standing::Support)
        } else if !ignored {
            Treatment::Enter(Standing::Source)
        } else if holds_tracked || self.patterns.iter().any(|glob| glob.starts_with(&below)) {
            Treatment::Enter(Standing::Ignored)
        } else {
            Treatment::Withhold(Why::Ignored)
        }
    }

    fn why_withheld(&self, file: &str) -> Why {
        if !self.is_secret(file) {
            Why::Ignored
        } else if self.tracked.has(file) {
            Why::TrackedSecret
        } else if is_secret_in(Place::Source, Path::new(file)) {
            Why::Secret
        } else {
            Why::Credentials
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
        let needed = if self.is_secret(path) {
            // A committed key is most often a test's fixture, but only the user can say so.
            self.include.is_match(path) && self.tracked.has(path)
        } else if (!ignored && !kinds::is_cache(name)) || self.tracked.has(path) {
            return Standing::Source;
        } else {
            (outer == Standing::Support && !kinds::is_cache(name))
                || kinds::is_build_input(name, is_symlink)
                || self.include.is_match(path)
        };
        if needed {
            Standing::Support
        } else {
            Standing::Ignored
        }
    }

    fn is_secret(&self, file: &str) -> bool {
        is_secret_in(self.tracked.place_of(file, &self.patterns), Path::new(file))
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
        let bytes_before = self.bytes.fetch_add(size, Ordering::Relaxed);
        if bytes_before.saturating_add(size) > MOST_BYTES {
            return Err(too_large(
                format!("has over {} GiB of files", MOST_BYTES >> 30),
                path,
            ));
        }
        Ok(())
    }
}

fn is_linked_worktree(folder: &Path) -> bool {
    let marker = folder.join(".git");
    marker.is_file() && fs::read_to_string(marker).is_ok_and(|line| line.contains("/worktrees/"))
}

/// Whether an entry vanished meanwhile or belongs to someone else, like a container's data folder.
pub fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
    )
}

fn too_large(what: String, path: &str) -> Error {
    Code::InvalidArgument.error(format!(
        "the project {what}, which is too much for a private copy; the limit was passed at \
         `{path}`. Add what tests do not need to `[delegate] exclude` or .gitignore, or set \
         PROJECT_ROOT to a smaller folder"
    ))
}

pub fn include_patterns(settings: &Settings) -> Vec<&str> {
    let written = settings.delegate.include.iter();
    written
        .map(|glob| glob.trim_start_matches("./").trim_matches('/'))
        .collect()
}

pub fn include_globs(patterns: &[&str]) -> Result<GlobSet> {
    let globs: Result<Vec<_>, _> = patterns
        .iter()
        .map(|glob| GlobBuilder::new(glob).literal_separator(true).build())
        .collect();
    globs
        .and_then(GlobSet::new)
        .map_err(|error| Code::InvalidConfig.error(format!("`[delegate] include`: {error}")))
}
