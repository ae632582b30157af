//! The kinds of Linux machine that the sandbox has to work on.

use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

/// A kind of machine that users have.
#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    Bubblewrap,
    /// A bubblewrap from before overlays, as Debian 12 and Ubuntu 24.04 shipped.
    OldBubblewrap,
    Landlock,
    /// Landlock where nothing can be mounted, so that a copy runs at its own path.
    WithoutOverlays,
}

/// Makes a test for each machine out of each function that takes one. The attributes before a
/// function's name go to those of its tests that need no bubblewrap.
macro_rules! on_each_machine {
    ($($(#[$attribute:meta])* $test:ident),* $(,)?) => {$(
        mod $test {
            use crate::sandbox::Machine;

            #[test]
            #[ignore = "needs the bubblewrap that scripts/test installs"]
            fn bubblewrap() { super::$test(Machine::Bubblewrap) }
            #[test]
            #[ignore = "needs the bubblewrap that scripts/test installs"]
            fn old_bubblewrap() { super::$test(Machine::OldBubblewrap) }
            #[test]
            $(#[$attribute])*
            fn landlock() { super::$test(Machine::Landlock) }
            #[test]
            $(#[$attribute])*
            fn without_overlays() { super::$test(Machine::WithoutOverlays) }
        }
    )*};
}
pub(crate) use on_each_machine;

impl Machine {
    pub fn project(self) -> Project {
        let mut project = Project::new();
        project.set("GLM_CREW_TOOLSETS", "all");
        self.configure(&project, "");
        if self == Self::OldBubblewrap {
            fake_bwrap_refusing(&mut project, "--overlay-src");
        }
        project
    }

    /// `more` continues the `[sandbox]` table.
    pub fn configure(self, project: &Project, more: &str) {
        let backend = if self.has_landlock() {
            "landlock"
        } else {
            "bubblewrap"
        };
        let overlays = self != Self::WithoutOverlays;
        project.configure(format!(
            "[sandbox]\nbackend = '{backend}'\nlandlock_in_project = true\noverlays = {overlays}\n{more}"
        ));
    }

    pub fn has_landlock(self) -> bool {
        matches!(self, Self::Landlock | Self::WithoutOverlays)
    }
}

/// A bubblewrap that fails if its options match a Perl pattern.
pub fn fake_bwrap_refusing(project: &mut Project, pattern: &str) {
    let refuse = format!(
        "/bin/grep -qaP -e '{pattern}' /proc/self/fd/$2 && echo 'bwrap: refused' >&2 && exit 1"
    );
    fake_bwrap(project, &format!("{refuse}\nexec {:?} \"$@\"", bwrap()));
}

/// The binary, for a user who is not root. Without namespaces, that is how Ubuntu 24.04 runs it.
pub fn as_ordinary_user(project: &Project, has_namespaces: bool) -> Command {
    let mut command = project.program(bwrap());
    command.args("--dev-bind / / --unshare-user --uid 1000 --gid 1000 --cap-drop ALL".split(' '));
    if !has_namespaces {
        command.arg("--disable-userns");
    }
    command.arg(BINARY);
    command
}

pub fn bwrap() -> PathBuf {
    which::which("bwrap").expect("these tests need bubblewrap")
}

pub fn fake_bwrap(project: &mut Project, body: &str) {
    let folder = project.user.join("fakes");
    project.write_script(folder.join("bwrap"), body);
    project.put_on_path(&folder);
}
