//! Finds the packages that a project uses from above itself or through a link, and its other links
//! that lead out.

use std::fs;
use std::path::{Path, PathBuf};

use super::kinds::{self, MountKind};
use super::snapshot::Snapshot;
use base::workspace::SYMLINK_MODE;
use languages::ecosystems;

/// A command in the real tree can make a link to anywhere, so only what is plainly a folder of
/// packages is opened.
pub fn packages(snapshot: &Snapshot) -> Vec<PathBuf> {
    let project = &snapshot.project;
    let mut candidates: Vec<PathBuf> = links(snapshot).collect();
    for above in project.ancestors().skip(1) {
        if above.starts_with(&snapshot.top) {
            let names = ecosystems::packages().flat_map(|packages| packages.links);
            candidates.extend(names.map(|name| above.join(name)));
        } else {
            candidates.push(above.join("node_modules"));
        }
    }
    let mut found = Vec::new();
    for real in candidates.iter().flat_map(|path| path.canonicalize()) {
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let is_packages = kinds::mount_kind(&real, &name, false) == Some(MountKind::Packages);
        let is_apart = !real.starts_with(project) && !project.starts_with(&real);
        if is_packages && is_apart && real.is_dir() && !found.contains(&real) {
            found.push(real);
        }
    }
    found
}

/// Where the project's links, and those of `npm link` and workspaces, lead out of it.
pub fn link_targets(snapshot: &Snapshot, packages: &[PathBuf]) -> Vec<PathBuf> {
    let mut candidates: Vec<PathBuf> = links(snapshot).collect();
    let mounted = snapshot
        .mounted
        .iter()
        .map(|mount| snapshot.project.join(&mount.path));
    for folder in mounted.chain(packages.to_vec()) {
        if folder.ends_with("node_modules") {
            add_linked_packages(&folder, &mut candidates);
        }
    }
    let mut targets: Vec<PathBuf> = candidates.iter().flat_map(fs::canonicalize).collect();
    let is_shown = |path: &PathBuf| packages.iter().any(|folder| path.starts_with(folder));
    targets.retain(|path| !path.starts_with(&snapshot.project) && !is_shown(path));
    targets.sort();
    targets.dedup();
    targets
}

fn links(snapshot: &Snapshot) -> impl Iterator<Item = PathBuf> {
    let links = snapshot
        .entries
        .iter()
        .filter(|entry| entry.mode == SYMLINK_MODE);
    links.map(|entry| snapshot.project.join(&entry.path))
}

fn add_linked_packages(folder: &Path, links: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.path().is_symlink() {
            links.push(entry.path());
        } else if entry.file_name().as_encoded_bytes().starts_with(b"@") {
            add_linked_packages(&entry.path(), links);
        }
    }
}
