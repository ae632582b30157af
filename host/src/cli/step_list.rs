//! A plan's steps as a list, when it has ended and while it is waited for.

use std::convert::Infallible;
use std::time::Duration;

use console::{Term, style};
use serde_json::json;
use tokio::sync::watch;

use super::terminal::{Terminal, inert, table, without_controls};
use base::text;
use jobs::plans::{Order, Phase, Step};
use jobs::{JobId, JobStore};

const REDRAW_EVERY: Duration = Duration::from_millis(300);

pub(super) fn render(steps: &[Step]) -> String {
    let head = ["step", "job", "state", "grade", ""];
    table(head, steps.iter().map(cells))
}

/// A plan that has not been started.
pub(super) fn print_orders(terminal: Terminal, goal: &str, orders: &[Order]) {
    terminal.show(&json!({"task": goal, "steps": orders}), || {
        let mut page = format!("Goal: {}\n", inert(goal));
        for Order {
            id, task, after, ..
        } in orders
        {
            page += &format!("\n{}", style(id).bold());
            if !after.is_empty() {
                page += &format!(", after {}", after.join(", "));
            }
            page += &format!("\n    {}\n", inert(task).replace('\n', "\n    "));
        }
        page
    });
}

fn cells(step: &Step) -> [String; 5] {
    let state = style(step.phase.to_string().replace('_', " "));
    let state = match step.phase {
        Phase::Landed => state.green(),
        Phase::Failed => state.red(),
        Phase::Asking => state.yellow(),
        Phase::Pending | Phase::HeldBack => state.dim(),
        Phase::Working | Phase::Landing | Phase::SentBack => state,
    };
    let detail = match step.detail() {
        detail if detail.is_empty() => text::head(step.title(), 70),
        detail => detail,
    };
    [
        without_controls(&step.name),
        step.job.to_string(),
        state.to_string(),
        step.grade
            .map(|grade| grade.to_string())
            .unwrap_or_default(),
        without_controls(&detail),
    ]
}

/// Passes the status `lines` of a job on to `shown`. Those of a plan get its steps below them.
pub(super) async fn follow(
    jobs: &JobStore,
    id: JobId,
    mut lines: watch::Receiver<String>,
    shown: watch::Sender<String>,
) -> Infallible {
    loop {
        let mut message = lines.borrow_and_update().clone();
        let mut steps = jobs.steps(id).unwrap_or_default();
        if !steps.is_empty() {
            // Where the window is too low for all, those under way matter most.
            let room = usize::from(Term::stderr().size().0).saturating_sub(4);
            if steps.len() > room {
                steps.sort_by_key(|step| (step.has_landed(), step.phase == Phase::Pending));
                steps.truncate(room);
            }
            message += &format!("\n{}", render(&steps));
        }
        shown.send_replace(message);
        if let Ok(Err(_)) = tokio::time::timeout(REDRAW_EVERY, lines.changed()).await {
            return std::future::pending().await;
        }
    }
}
