//! Stand-ins for mounted folders: a shallow one made of symlinks, and a plain copy.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::disk::{create_like, open_plain};
use super::kinds;
use crate::remove_tree;
use base::workspace::{Place, is_secret_in};

/// Launchers, `.pth` files and editable finders are far smaller.
const LARGEST_REWRITTEN: u64 = 256 << 10;
/// tox empties these in each of its environments.
const TOX_SCRATCH: &[&str] = &["log", "tmp", "dist", ".meta"];

/// Fills `place` with symlinks to what `original` holds. The few levels that name the project, by
/// an absolute path in a file or by a relative symlink, are rebuilt to name `tree` instead.
pub fn link(original: &Path, place: &Path, project: &Path, tree: &Path) -> io::Result<()> {
    fs::create_dir(place)?;
    let own = installed_from(project, original);
    let is_toxs = original.join(".tox-info.json").exists();
    for entry in fs::read_dir(original)? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_secret_file = !metadata.is_dir() && is_secret_in(Place::Packages, Path::new(&name));
        let is_scratch = is_toxs && TOX_SCRATCH.contains(&name.as_str());
        if is_secret_file || is_scratch || kinds::TOOL_CACHES.contains(&name.as_str()) {
            continue;
        }
        let from = entry.path();
        let to = place.join(entry.file_name());
        if metadata.is_symlink() {
            symlink(target_in_copy(&from, project, tree)?, to)?;
        } else if !is_readable(&from, metadata.is_dir()) {
            symlink(from, to)?;
        } else if metadata.is_dir() && own.contains(&name) {
            copy(&from, &to, u64::MAX, |_| false)?;
        } else if metadata.is_dir() && may_name_project(original, &name) {
            link(&from, &to, project, tree)?;
        } else if metadata.is_file() && metadata.len() <= LARGEST_REWRITTEN {
            let mut bytes = fs::read(&from)?;
            if let Ok(text) = str::from_utf8(&bytes) {
                bytes = repoint(text, &project.to_string_lossy(), &tree.to_string_lossy()).into();
            }
            create_like(&to, &metadata)?.write_all(&bytes)?;
        } else {
            symlink(from, to)?;
        }
    }
    Ok(())
}

/// What Python's `packages` have of the project itself. A wrapper such as tox installs that anew.
fn installed_from(project: &Path, packages: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    if !packages.ends_with("site-packages") {
        return names;
    }
    for entry in fs::read_dir(packages).into_iter().flatten().flatten() {
        let read = |name| fs::read_to_string(entry.path().join(name)).unwrap_or_default();
        if read("direct_url.json").contains(&*project.to_string_lossy()) {
            let files = read("RECORD");
            let tops = files.lines().filter_map(|line| line.split_once('/'));
            names.extend(tops.map(|(top, _)| top.to_owned()));
        }
    }
    names
}

/// Where the stand-in for a symlink must lead.
fn target_in_copy(link: &Path, project: &Path, tree: &Path) -> io::Result<PathBuf> {
    let target = fs::read_link(link)?;
    if target.starts_with("..")
        && let Ok(real) = link.canonicalize()
        && !real.starts_with(project)
    {
        return Ok(real);
    }
    match target.strip_prefix(project) {
        Ok(rest) => Ok(tree.join(rest)),
        Err(_) => Ok(target),
    }
}

fn may_name_project(parent: &Path, name: &str) -> bool {
    if parent.ends_with("node_modules") {
        name == ".bin" || name.starts_with('@')
    } else if parent.ends_with("vendor") {
        name == "composer" || name == "bin"
    } else {
        name == "site-packages"
            || kinds::is_python_environment(&parent.join(name))
            || parent.join(name).join("site-packages").is_dir()
            || ["bin", "lib", "lib64"].contains(&name) && kinds::is_python_environment(parent)
    }
}

/// `text` with `tree` wherever it has the whole path `project`, and not a longer path.
fn repoint(text: &str, project: &str, tree: &str) -> String {
    let in_name = |character: char| character.is_alphanumeric() || "._-".contains(character);
    let mut result = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(project) {
        let end = start + project.len();
        if !text[..start].ends_with(in_name) && !text[end..].starts_with(in_name) {
            result.extend([&text[done..start], tree]);
            done = end;
        }
    }
    result + &text[done..]
}

/// Copies build output, less the files named like secrets that are not `is_harmless`. Output of
/// more than `room` bytes is left out whole.
pub fn copy(
    original: &Path,
    place: &Path,
    mut room: u64,
    is_harmless: impl Fn(&Path) -> bool,
) -> io::Result<()> {
    let takes = |file: &Path| {
        let relative = file.strip_prefix(original).unwrap_or(file);
        !is_secret_in(Place::Untracked, relative) || is_harmless(file)
    };
    if !is_readable(original, true) {
        return Ok(());
    }
    match copy_within(original, place, &mut room, &takes) {
        // The user's own build may be replacing it just now.
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::FileTooLarge | io::ErrorKind::NotFound
            ) =>
        {
            remove_tree(place)
        }
        copied => copied,
    }
}

fn is_readable(path: &Path, is_folder: bool) -> bool {
    let access = match is_folder {
        true => Access::READ_OK | Access::EXEC_OK,
        false => Access::READ_OK,
    };
    rustix::fs::access(path, access).is_ok()
}

fn copy_within(
    original: &Path,
    place: &Path,
    room: &mut u64,
    takes: &dyn Fn(&Path) -> bool,
) -> io::Result<()> {
    fs::create_dir(place)?;
    for entry in fs::read_dir(original)? {
        let entry = entry?;
        let from = entry.path();
        let to = place.join(entry.file_name());
        let metadata = entry.metadata()?;
        *room = room
            .checked_sub(metadata.len().max(8192))
            .ok_or(io::ErrorKind::FileTooLarge)?;
        if metadata.is_symlink() {
            symlink(fs::read_link(from)?, to)?;
        } else if !is_readable(&from, metadata.is_dir()) {
            // A container may have left it, and the user's tests cannot read it either.
        } else if metadata.is_dir() {
            copy_within(&from, &to, room, takes)?;
        } else if metadata.is_file() && takes(&from) {
            let mut file = create_like(&to, &metadata)?;
            io::copy(&mut open_plain(&from)?, &mut file)?;
            file.set_modified(metadata.modified()?)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_projects_own_path_is_repointed() {
        let text = "#!/app/.venv/bin/python\n'/app' file:///app/src /app2 /app-old /srv/app/x";
        let expected =
            "#!/copy/.venv/bin/python\n'/copy' file:///copy/src /app2 /app-old /srv/app/x";
        assert_eq!(super::repoint(text, "/app", "/copy"), expected);
    }
}
