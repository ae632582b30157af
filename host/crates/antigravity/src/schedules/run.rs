//! Runs of a schedule. A due time is taken by exactly one process, and never run again after a
//! crash.

use super::timing::Timing;
use crate::tables::run_status::RunStatus;
use crate::tables::schedule_runs::{self, Claim, DueTime};
use crate::tables::schedules::Schedule;
use base::error::Result;
use base::text;
use jobs::db::Db;

const OUTPUT_KEPT: usize = 4000;
/// Counting further would hold up the run.
const MISSES_COUNTED: usize = 10_000;

/// What came of a schedule's command.
pub struct RunOutcome {
    pub succeeded: bool,
    pub output: String,
}

/// Takes the run that is due at `now`, unless another process has, or the one before still goes.
pub fn claim_if_due(
    db: &Db,
    project: &str,
    schedule: &Schedule,
    now: i64,
) -> Result<Option<Claim>> {
    let due_at = match schedule.next_run {
        Some(due_at) if due_at <= now => due_at,
        _ => return Ok(None),
    };
    let timing = Timing::of(schedule);
    let missed = match timing.times_after(due_at) {
        Ok(times) => {
            let passed = times.take_while(|time| *time <= now);
            passed.take(MISSES_COUNTED).count()
        }
        Err(_) => 0,
    };
    let due = DueTime {
        schedule: &schedule.id,
        due_at,
        missed: missed as i64,
        started_at: now,
        // A timing can stop being valid, as when the machine loses its time zone.
        next_run: timing.next_after(now),
    };
    schedule_runs::claim(db, project, &due)
}

pub fn finish(db: &Db, claim: Claim, outcome: &RunOutcome) -> Result<()> {
    let status = if outcome.succeeded {
        RunStatus::Done
    } else {
        RunStatus::Failed
    };
    schedule_runs::finish(db, claim, status, &text::ends(&outcome.output, OUTPUT_KEPT))
}
