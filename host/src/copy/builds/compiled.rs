//! Tells when a command may pass on programs that were compiled before the change.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use ignore::WalkBuilder;

use crate::copy::kinds::{self, MountKind};
use crate::copy::plan::Lane;
use crate::copy::private::PrivateCopy;
use crate::copy::snapshot::INDEX;
use crate::copy::stamps::name_of;
use crate::ecosystems::is_listed;

impl PrivateCopy {
    /// A changed file that needs compiling, if the build folders hold what was compiled before this
    /// job, and no verification has compiled anything there since.
    pub fn uncompiled_source(&self) -> Option<String> {
        let changed = self.changed.lock().clone();
        let source = changed.into_iter().find(|path| is_source(path))?;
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
        let is_built = own.iter().any(|folder| has_objects_since(folder, copied));
        (!is_built && earlier.iter().any(|folder| has_programs(folder))).then_some(source)
    }
}

/// Whether `changed` paths may have outdated programs in `folder`, wherever their sources lie.
pub fn has_old_programs(folder: &Path, changed: &[String]) -> bool {
    changed.iter().any(|path| is_source(path)) && has_programs(folder)
}

fn is_source(path: &str) -> bool {
    kinds::is_native_source(path) || is_listed(path, |ecosystem| ecosystem.compiled_sources)
}

/// Whether `folder` holds a compiler's output that was written after `time`.
fn has_objects_since(folder: &Path, time: SystemTime) -> bool {
    has_file(folder, |name, metadata| {
        is_object(name) && metadata.modified().is_ok_and(|written| written > time)
    })
}

/// Whether `folder` holds a compiler's output or a linked program.
fn has_programs(folder: &Path) -> bool {
    has_file(folder, |name, metadata| {
        is_object(name) || (!name.contains('.') && metadata.permissions().mode() & 0o100 != 0)
    })
}

fn is_object(name: &str) -> bool {
    is_listed(name, |ecosystem| ecosystem.compiled_files)
}

fn has_file(folder: &Path, is_wanted: impl Fn(&str, &fs::Metadata) -> bool) -> bool {
    let walk = WalkBuilder::new(folder).standard_filters(false).build();
    walk.flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry
            .metadata()
            .is_ok_and(|metadata| metadata.is_file() && is_wanted(&name, &metadata))
    })
}
