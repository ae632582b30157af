//! Tells when a command may pass on programs that were compiled before the change.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::copy::kinds::{self, MountKind};
use crate::copy::plan::Lane;
use crate::copy::private::PrivateCopy;
use crate::copy::snapshot::INDEX;
use crate::copy::stamps::name_of;
use languages::ecosystems::{compiled_files, is_listed};

impl PrivateCopy {
    /// A changed file that needs compiling, if the build folders hold what was compiled before this
    /// job, and no verification has compiled it there since.
    pub fn uncompiled_source(&self) -> Option<String> {
        let mut sources = self.changed.lock().clone();
        sources.retain(|path| is_source(path));
        let first = sources.first()?;
        let copied = fs::metadata(self.folder.join(INDEX))
            .ok()?
            .modified()
            .ok()?;
        let mut own = Vec::new();
        let mut earlier = Vec::new();
        for mount in &self.snapshot.mounted {
            if mount.kind != MountKind::Incremental {
                continue;
            }
            let name = name_of([&mount.path]);
            let lane = self.folder.join(Lane::Verify.folder_name()).join(&name);
            own.extend([super::layer_beside(&lane), lane]);
            earlier.push(self.project().join(&mount.path));
            if let Some(warm) = self.warm() {
                let warm = warm.folder.join("builds").join(&name);
                earlier.extend([super::layer_beside(&warm), warm]);
            }
        }
        let is_rebuilt = |is_wanted: &dyn Fn(&str) -> bool| {
            has_file(&own, |name, metadata| {
                is_wanted(name) && metadata.modified().is_ok_and(|written| written > copied)
            })
        };
        if !is_rebuilt(&is_object) {
            return has_programs(&earlier).then(|| first.clone());
        }
        // A command such as `make; ctest` goes on after one file has failed to compile.
        sources.into_iter().find(|source| {
            let Some(object) = object_of(source) else {
                return false;
            };
            let is_its_object = |name: &str| name == object;
            self.tree().join(source).exists()
                && !is_rebuilt(&is_its_object)
                && has_file(&earlier, |name, _| is_its_object(name))
        })
    }
}

/// Whether `changed` paths may have outdated programs in `folder`, wherever their sources lie.
pub fn has_old_programs(folder: &Path, changed: &[String]) -> bool {
    changed.iter().any(|path| is_source(path)) && has_programs(&[folder.to_owned()])
}

fn is_source(path: &str) -> bool {
    kinds::is_native_source(path) || compiled_files().any(|files| is_listed(path, files.sources))
}

/// The name that CMake gives to what it compiles from a file of C or C++.
fn object_of(source: &str) -> Option<String> {
    let name = source.rsplit('/').next()?;
    let extension = name.rsplit('.').next()?;
    ["c", "cc", "cpp", "cxx"]
        .contains(&extension)
        .then(|| format!("{name}.o"))
}

/// Whether any of `folders` holds a compiler's output or a linked program.
fn has_programs(folders: &[PathBuf]) -> bool {
    has_file(folders, |name, metadata| {
        is_object(name) || (!name.contains('.') && metadata.permissions().mode() & 0o100 != 0)
    })
}

fn is_object(name: &str) -> bool {
    compiled_files().any(|files| is_listed(name, files.objects))
}

fn has_file(folders: &[PathBuf], is_wanted: impl Fn(&str, &fs::Metadata) -> bool) -> bool {
    let walk = |folder| WalkBuilder::new(folder).standard_filters(false).build();
    folders.iter().flat_map(walk).flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry
            .metadata()
            .is_ok_and(|metadata| metadata.is_file() && is_wanted(&name, &metadata))
    })
}
