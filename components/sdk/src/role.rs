//! The trait that a role implements, and the macro that exports it.

use crate::{Brief, Failure, Kind, Outcome, Task, answer, edit_loop};

/// A way of working. Three constants make a role that answers text calls and does delegated jobs.
pub trait Role {
    const NAME: &str;
    /// One or two sentences that tell a lead agent when to choose this role.
    const DESCRIPTION: &str;
    /// Who the role is and the standards it works to.
    const PROMPT: &str;
    /// What a reviewer checks the work against.
    const CHECKLIST: &str = include_str!("prompts/checklist.md");
    /// How to lay out the answer to a text call. Delegated jobs do not use it.
    const FORMAT: &str = include_str!("prompts/format.md");
    const KIND: Kind = Kind::Worker;

    fn run(task: Task) -> Result<Outcome, Failure> {
        let brief = Brief {
            prompt: Self::PROMPT,
            checklist: Self::CHECKLIST,
            format: Self::FORMAT,
        };
        brief.work_on(&task)
    }
}

impl Brief<'_> {
    /// Answers a text call, or runs the edit loop of a delegated job.
    pub fn work_on(self, task: &Task) -> Result<Outcome, Failure> {
        if task.delegated {
            edit_loop::run(self, task)
        } else {
            answer::run(self, task)
        }
    }
}

/// Makes a [`Role`] the component's export. Its version is the crate's.
#[macro_export]
macro_rules! export_role {
    ($role:ty) => {
        const _: () = {
            struct Component;

            impl $crate::bindings::Guest for Component {
                fn describe() -> $crate::Description {
                    $crate::Description {
                        name: <$role as $crate::Role>::NAME.into(),
                        description: <$role as $crate::Role>::DESCRIPTION.into(),
                        version: env!("CARGO_PKG_VERSION").into(),
                        kind: <$role as $crate::Role>::KIND,
                    }
                }

                fn run(
                    task: $crate::Task,
                ) -> ::std::result::Result<$crate::Outcome, $crate::Failure> {
                    ::std::panic::set_hook(Box::new(|panic| {
                        $crate::progress::panicking(&panic.to_string())
                    }));
                    <$role as $crate::Role>::run(task)
                }
            }

    $crate::bindings::export!(Component with_types_in $crate::bindings);
        };
    };
}
