//! What one run of a role may do besides talking to the model.

use base::error::{Code, Error, Result};
use roles::WorkspaceCall;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Grants {
    pub read: bool,
    pub write: bool,
    /// Commands, and the host's verification.
    pub run: bool,
    /// The members of the job's team.
    pub crew: bool,
    /// Stopping the job until the caller answers.
    pub ask: bool,
}

impl Grants {
    pub const TEXT: Self = Self {
        read: false,
        write: false,
        run: false,
        crew: false,
        ask: false,
    };
    pub const READER: Self = Self {
        read: true,
        ..Self::TEXT
    };
    pub const WORKER: Self = Self {
        read: true,
        write: true,
        run: true,
        crew: false,
        ask: false,
    };

    pub fn check(self, call: &WorkspaceCall) -> Result<()> {
        use WorkspaceCall::{
            Baseline, Delete, Diff, Edit, Grep, ListFiles, Read, Restore, Run, Save, Verify, Write,
        };

        let is_granted = match call {
            Read { .. } | ListFiles { .. } | Grep { .. } | Diff => self.read,
            Write { .. } | Edit { .. } | Delete { .. } | Save | Restore { .. } => self.write,
            Run { .. } | Baseline | Verify => self.run,
        };
        if is_granted {
            return Ok(());
        }
        Err(Self::refusal())
    }

    pub fn refusal() -> Error {
        Code::Forbidden.error("that is granted only in a delegated job")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_needs_its_own_grant() {
        let read = WorkspaceCall::Read { path: "a".into() };
        let delete = WorkspaceCall::Delete { path: "a".into() };
        let calls = [read, delete, WorkspaceCall::Verify];
        for (grants, expected) in [
            (Grants::TEXT, [false, false, false]),
            (
                Grants {
                    read: true,
                    ..Grants::TEXT
                },
                [true, false, false],
            ),
            (
                Grants {
                    write: true,
                    ..Grants::TEXT
                },
                [false, true, false],
            ),
            (
                Grants {
                    run: true,
                    ..Grants::TEXT
                },
                [false, false, true],
            ),
            (Grants::WORKER, [true, true, true]),
        ] {
            assert_eq!(
                calls.each_ref().map(|call| grants.check(call).is_ok()),
                expected,
                "{grants:?}"
            );
        }
    }
}
