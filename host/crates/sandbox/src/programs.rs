//! What the programs on `PATH` need to be readable.

use std::path::{Path, PathBuf};
use std::{env, fs};

use base::workspace::is_secret;
use languages::ecosystems::installations;

/// What a program in `PREFIX/bin` needs from `PREFIX`.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// These are large, and their links stay within the system's folders.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// A command can make links in `project`, so those are not followed.
pub fn needed_paths(project: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let is_system = SYSTEM_FOLDERS.iter().any(|each| folder == Path::new(each));
        let is_outside = |path: &Path| path.is_absolute() && !path.starts_with(project);
        if !is_system
            && is_outside(&folder)
            && folder.canonicalize().is_ok_and(|real| is_outside(&real))
        {
            for program in linked_programs(&folder, project) {
                paths.extend(needed_by(&program));
                paths.push(program);
            }
        }
        paths.extend(needed_beside(&folder));
        paths.push(folder);
    }
    paths
}

/// The Python that a virtual environment was made from, with its libraries.
pub fn base_interpreter(environment: &Path, project: &Path) -> Vec<PathBuf> {
    let mut programs = linked_programs(&environment.join("bin"), project);
    // A command in the real tree can make such a link to any file.
    let is_python = |path: &PathBuf| {
        let real = path.canonicalize().unwrap_or_default();
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("python") && real.parent().is_some_and(|it| it.ends_with("bin"))
    };
    programs.retain(is_python);
    let libraries: Vec<PathBuf> = programs.iter().flat_map(|it| needed_by(it)).collect();
    [programs, libraries].concat()
}

/// Where the links in `folder` lead. Only the file is opened, since its folder may hold anything.
fn linked_programs(folder: &Path, project: &Path) -> Vec<PathBuf> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink())
            && let Ok(target) = fs::read_link(entry.path())
            && let target = without_dots(&folder.join(target))
            && !target.starts_with(project)
            && let Ok(real) = target.canonicalize()
            && real.is_file()
            && real.parent() != Some(folder)
            && !is_secret(&real)
        {
            programs.extend([target, real]);
        }
    }
    programs.dedup();
    programs
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path {
        if part == ".." {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

fn needed_by(program: &Path) -> Vec<PathBuf> {
    let folders = program.ancestors();
    match folders.filter(|path| path.ends_with("node_modules")).last() {
        Some(packages) => vec![packages.to_owned()],
        None => program.parent().map(needed_beside).unwrap_or_default(),
    }
}

/// What the programs in a folder need from the folder above it.
fn needed_beside(folder: &Path) -> Vec<PathBuf> {
    let Some(prefix) = folder.parent() else {
        return Vec::new();
    };
    if folder.ends_with("bin") {
        let mut names = BESIDE_BIN.to_vec();
        for &(mark, more) in installations().flat_map(|tools| tools.beside_bin) {
            if prefix.join(mark).exists() {
                names.extend(more);
            }
        }
        return names.iter().map(|name| prefix.join(name)).collect();
    }
    if installations()
        .flat_map(|tools| tools.launcher_folders)
        .any(|name| folder.ends_with(name))
    {
        return vec![prefix.to_owned()];
    }
    Vec::new()
}
