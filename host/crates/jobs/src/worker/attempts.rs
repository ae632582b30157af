//! A job with a ladder of models or several candidates. Its worker runs each attempt as a job of its
//! own, which takes a place in the queue. The job itself takes none.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::task::{JoinSet, spawn_blocking};

use super::briefing;
use super::edit::{self, TimeUsed};
use crate::attempt::Attempt;
use crate::delegation::copies;
use crate::ladder::{self, Ladder, Step};
use crate::session::{Services, journal};
use crate::spec::{Delegation, Work};
use crate::{Ending, JobId, JobStore, Status};
use base::config::Settings;
use base::error::{Code, Result};
use evidence::assessment::Grade;

/// Does whatever the job still needs. Each step follows from the store alone, so a new worker goes on
/// where a dead one stopped.
pub async fn run(
    services: Services,
    settings: &Arc<Settings>,
    id: JobId,
    edit: &Delegation,
    ladder: &Ladder,
) -> Result<Ending> {
    let jobs = &services.jobs;
    let time_used = Arc::new(TimeUsed::default());
    let mut tasks = JoinSet::new();
    let mut running = HashSet::new();
    loop {
        let attempts = jobs.attempts(id)?;
        match ladder.next_step(&attempts, edit.best_grade()) {
            Step::Climb { rung, after } => {
                let briefing =
                    after.map(|earlier| briefing::of_attempt(jobs, earlier, &edit.grading));
                let briefing = briefing.transpose()?;
                jobs.add_attempts(id, rung, ladder.numbers(rung), briefing.as_deref())?;
            }
            Step::Work => {
                for attempt in &attempts {
                    if !attempt.is_finished() && running.insert(attempt.id) {
                        tasks.spawn(run_attempt(
                            services.clone(),
                            settings.clone(),
                            attempt.id,
                            time_used.clone(),
                        ));
                    }
                }
                let ended = attempts.iter().filter(|attempt| {
                    !running.contains(&attempt.id) && attempt.status != Status::Waiting
                });
                let ended = ended.map(|attempt| attempt.id).collect();
                remove_copies(settings, ended).await?;
                if let Some(joined) = tasks.join_next().await {
                    running.remove(&joined??);
                }
            }
            Step::Wait => {
                return Ok(Ending {
                    question: jobs.open_question(id)?,
                    ..Ending::default()
                });
            }
            Step::Conclude => break,
        }
    }
    tasks.shutdown().await;
    conclude(jobs, id)
}

/// Brings an attempt to its end, and gives its id back.
async fn run_attempt(
    services: Services,
    settings: Arc<Settings>,
    id: JobId,
    time_used: Arc<TimeUsed>,
) -> Result<JobId> {
    let jobs = services.jobs.clone();
    let attempt = jobs.load(id)?;
    let spec = Arc::new(jobs.spec(id)?);
    let Work::Edit(edit) = &spec.work else {
        return Err(Code::Internal.error("only a delegated job has attempts"));
    };
    let ending = edit::run(services, &settings, &attempt, &spec, edit, &time_used).await;
    jobs.set_progress(id, "");
    jobs.end(id, &ending.unwrap_or_else(Ending::from), false)?;
    Ok(id)
}

async fn remove_copies(settings: &Settings, ids: Vec<JobId>) -> Result<()> {
    let home = settings.home.clone();
    let removing = spawn_blocking(move || {
        for id in ids {
            copies::remove(&home, id);
        }
    });
    Ok(removing.await?)
}

/// Keeps the best attempt's work, and gives the ending that goes with it.
fn conclude(jobs: &JobStore, id: JobId) -> Result<Ending> {
    let kept = jobs.keep_best_attempt(id)?;
    let attempts = jobs.attempts(id)?;
    let mut ending = Ending {
        error: ladder::error_of(&attempts).cloned(),
        ..kept.findings()
    };
    if ending.error.is_none() && kept.grade() == Some(Grade::Weak) {
        ending.note(attempts.iter().find_map(why_lost));
    }
    // The code has gone to a fallback, say, whichever attempt sent it there.
    for attempt in attempts.iter().filter(|attempt| attempt.id != kept.id) {
        for note in journal::reply_warnings(jobs.journal(attempt.id)?)? {
            let warning = note.into();
            if !ending.warnings.contains(&warning) {
                ending.warnings.push(warning);
            }
        }
    }
    Ok(ending)
}

/// An attempt that stopped early might have done better.
fn why_lost(attempt: &Attempt) -> Option<String> {
    let (number, error) = (attempt.id.attempt_number()?, attempt.error.as_ref()?);
    Some(format!("attempt {number} stopped early: {error}"))
}
