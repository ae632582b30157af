//! What the role of a follow-up is told of the jobs before it.

use crate::delegation::follow_up;
use crate::session::journal;
use crate::spec::Delegation;
use crate::{Job, JobId, JobStore};
use base::error::Result;
use model::Message;
use roles::{Import, ModelCall, Reply, Task};

/// Gives the task the earlier conversation, or else an account of it. Returns a warning if some is
/// lost.
pub fn recall(
    jobs: &JobStore,
    job: &Job,
    edit: &Delegation,
    task: &mut Task,
) -> Result<Option<String>> {
    let stopped = follow_up::recall(jobs, job, task)?;
    let mut unheard = Vec::new();
    for &id in &stopped {
        unheard.splice(..0, jobs.unheard_notes(id)?);
        // Roles learnt to read this extra in the same version of the WIT as to hear.
        if edit.role.hears
            && let Some(messages) = last_conversation(jobs, id, &edit.role.name)?
        {
            unheard.retain(|note| !messages.iter().any(|it| it.content.contains(&note.text)));
            task.text += &follow_up::added_later(&unheard);
            let conversation = serde_json::to_string(&messages)?;
            task.extras
                .push(("earlier-conversation".into(), conversation));
            return Ok(None);
        }
    }
    let Some(&latest) = stopped.first() else {
        return Ok(None);
    };
    let earlier_task = follow_up::task_with_notes(jobs, latest)?;
    task.extras.push(("earlier-task".into(), earlier_task));
    Ok(Some(format!(
        "{latest} stopped early, so its changes were taken over but not its conversation"
    )))
}

/// A role that stops early hands back no state, but its last request with tools is in the journal.
/// A request that offers `report_finding` belongs to a review, which is a conversation of its own.
fn last_conversation(jobs: &JobStore, id: JobId, role: &str) -> Result<Option<Vec<Message>>> {
    let mut steps = journal::steps(jobs.journal(id)?)?;
    steps.retain(|step| !step.is_exam);
    let last = steps.iter().rposition(|step| match &step.request {
        Import::Model(ModelCall::Chat { tools, .. }) => {
            let is_review = tools.iter().any(|tool| tool.name == "report_finding");
            step.role == role && !tools.is_empty() && !is_review
        }
        _ => false,
    });
    let Some(last) = last else {
        return Ok(None);
    };
    steps.truncate(last + 1);
    let mut conversation = Vec::new();
    for step in steps {
        if let Import::Model(ModelCall::Chat { messages, .. }) = step.request {
            // The reply before is replaced by the form in which the role sent it back.
            conversation.truncate(step.shared as usize);
            conversation.extend(messages);
            if let Ok(Reply::Chat(reply)) = step.answer {
                conversation.push(reply.message);
            }
        }
    }
    Ok(Some(conversation))
}
