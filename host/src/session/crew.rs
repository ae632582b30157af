//! The `crew` import: a lead runs its members, one level deep.

use std::sync::Arc;

use super::Session;
use crate::error::{Code, Result};
use crate::jobs::spec::{PinnedRole, Work};
use crate::roles::{Answer, Description, Import, Kind, Outcome, Task, name};
use crate::session::journal::Next;
use crate::text;

impl Session {
    pub fn members(&self, leads: bool) -> Result<Answer> {
        let described = self.team(leads).iter().cloned().map(
            |PinnedRole {
                 name,
                 description,
                 version,
                 ..
             }| {
                Description {
                    name,
                    description,
                    version,
                    kind: Kind::Worker,
                }
            },
        );
        Ok(Ok(serde_json::to_value(described.collect::<Vec<_>>())?))
    }

    /// On a replay the member runs again, since its own steps are in the journal. This step follows them, for the
    /// transcript alone, and leaves out the bulky state.
    pub async fn run_member(
        self: &Arc<Self>,
        lead: &PinnedRole,
        leads: bool,
        member: String,
        task: Task,
    ) -> Result<Answer> {
        if !leads {
            return Ok(Err(
                Code::Forbidden.error("only a team's lead may run other roles")
            ));
        }
        let team = self.team(leads);
        let Some(role) = team.iter().find(|role| name::same(&role.name, &member)) else {
            let choices = text::suggest(&member, team.iter().map(|role| role.name.as_str()));
            return Ok(Err(
                Code::RoleNotFound.error(format!("the team has no such member. {choices}"))
            ));
        };
        let noted = Import::RunMember {
            member,
            task: Box::new(Task {
                state: None,
                files: Vec::new(),
                ..task.clone()
            }),
        };
        let outcome = match self.run(role, task, false).await {
            Err(error) if error.code == Code::Interrupted || error.code.is_own_fault() => {
                return Err(error);
            }
            outcome => outcome,
        };
        if let Next::Execute(entry) = self.advance(&noted)? {
            let brief = outcome.clone().and_then(|outcome| {
                Ok(serde_json::to_value(Outcome {
                    state: None,
                    ..outcome
                })?)
            });
            self.app
                .db
                .write(|transaction| entry.write(transaction, &lead.name, &brief, false))?;
        }
        Ok(outcome.and_then(|outcome| Ok(serde_json::to_value(outcome)?)))
    }

    fn team(&self, leads: bool) -> &[PinnedRole] {
        match &self.spec.work {
            Work::Edit(edit) if leads => &edit.members,
            _ => &[],
        }
    }
}
